"""Finding the main loop in listings such as nvdisasm prints."""

import unittest

from bench import sass
from bench.report import BenchError


def count(program: str, multiplies: int) -> sass.Count:
    """The program is instructions and labels between semicolons, with `to NAME` for a branch's target."""
    lines: list[str] = []
    for item in map(str.strip, program.split(";")):
        text, jumps, target = item.partition(" to ")
        text += f" `(.L_{target})" if jumps else ""
        lines.append(f".L_{item}" if item.endswith(":") else f"        /*{len(lines) * 16:04x}*/   {text} ;")
    return sass.count("\n".join(lines), multiplies)


class MainLoop(unittest.TestCase):
    def test_a_kernel_without_loops_ends_at_its_exit(self) -> None:
        program = "LDG.E R0; NOP; BAR.SYNC 0x0; STG.E R0; EXIT; end:; BRA to end; NOP"
        self.assertEqual(count(program, 0), sass.Count(4, 1, at_least=False))

    def test_a_full_tile_is_counted_and_not_the_edge_or_an_idle_thread(self) -> None:
        edge = "@P1 STG.E R0; ISETP; @P2 STG.E R1; EXIT"
        program = f"@P3 EXIT; @P0 BRA to full; {edge}; full:; STG.E.64 R0; EXIT"
        self.assertEqual(count(program, 0).instructions, 4)

    def test_the_rare_case_of_a_division_is_not_counted(self) -> None:
        program = "@P0 BRA to done; FFMA R0; CALL.REL.NOINC `($slow_path); done:; STG.E R0; EXIT"
        self.assertEqual(count(program, 0).instructions, 3)

    def test_unrolling_is_divided_out(self) -> None:
        trip = "LDG.E R0; BAR.SYNC 0x0; FFMA R1; FFMA R2"
        program = f"MOV R0; top:; {trip}; {trip}; IADD3 R0; @P0 BRA to top; EXIT"
        self.assertEqual(count(program, 2), sass.Count(5, 1, at_least=False))

    def test_an_inner_loop_makes_the_trips_that_the_work_takes(self) -> None:
        inner = "inner:; FFMA R1; FFMA R2; BRA.U !UP0, to inner"
        program = f"outer:; LDG.E R0; BAR.SYNC 0x0; {inner}; @P0 CALL.REL.NOINC to out; BRA to outer; out:; EXIT"
        self.assertEqual(count(program, 8), sass.Count(4 + 4 * 3, 1, at_least=False))

    def test_an_inner_loop_without_multiplications_leaves_a_lower_bound(self) -> None:
        program = "outer:; MOV R0; copy:; LDG.E R0; @P1 BRA to copy; FFMA R1; @P0 BRA to outer; EXIT"
        self.assertEqual(count(program, 1), sass.Count(5, 0, at_least=True))

    def test_the_loop_that_drains_a_pipeline_is_not_the_main_one(self) -> None:
        drain = "drain:; HMMA.16816.F32 R0; HMMA.16816.F32 R0; @P0 BRA to drain"
        program = f"top:; LDGSTS.E.BYPASS.128 R0; HMMA.16816.F32 R0; @P0 BRA to top; {drain}; EXIT"
        self.assertEqual(count(program, 1).instructions, 3)

    def test_a_jump_back_from_code_after_the_exit_is_no_loop(self) -> None:
        program = "BRA.DIV UR4, to apart; SHFL.DOWN R0; joined:; EXIT; apart:; WARPSYNC; SHFL.DOWN R0; BRA to joined"
        self.assertEqual(count(program, 0), sass.Count(3, 0, at_least=False))

    def test_what_cannot_be_counted_is_refused(self) -> None:
        for program, multiplies in [("BRX R0; EXIT", 0), ("MOV R0", 0), ("FADD R0; EXIT", 1)]:
            with self.subTest(program), self.assertRaises(BenchError):
                count(program, multiplies)
