"""TVM, in a process that lives on."""

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from differential.generate import Case

PACKAGE = Path(__file__).parent
CRASH = "TVM crashes or hangs"


class SetupError(Exception):
    pass


@dataclass(frozen=True)
class Scheduled:
    accepted: Case  # Without the calls that TVM refuses.
    refused: list[tuple[Case, str]]  # Each of those after the accepted calls before it, and TVM's reason.
    program: str


class Tvm:
    """Answers are kept in `folder`, by the question and the code that answers it."""

    builds_faulty = is_thorough = False

    def __init__(self, python: str, folder: Path, log: Path, worker: str, interpreter: str) -> None:
        """The last two are files of this package: the one that answers, and the one that runs TVM's programs."""
        self.folder, self.log = folder, log
        folder.mkdir(parents=True, exist_ok=True)
        self.python = python
        self.environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent), "TVM_NUM_THREADS": "1"}
        with log.open("w") as errors:
            command, pipe = [python, "-m", f"differential.{worker[:-3].replace(os.sep, '.')}"], subprocess.PIPE
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=errors, env=self.environment, text=True
            )
        self.version: str = self.receive()
        self.stamp = self.version + (PACKAGE / worker).read_text() + (PACKAGE / "trial.py").read_text()
        self.replay_stamp = self.stamp + (PACKAGE / interpreter).read_text()

    def receive(self) -> Any:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return json.loads(line)
        raise SetupError(f"TVM's interpreter stopped:\n{self.log.read_text()[-3000:]}")

    def ask(self, question: str, case: Case, *more: object) -> Any:
        """None if TVM crashes or hangs."""
        request = json.dumps([question, case.preamble, case.calls, *more])
        stamp = self.stamp if question == "schedule" else self.replay_stamp
        kept = self.folder / hashlib.sha256((stamp + request).encode()).hexdigest()
        if not kept.exists():
            print(request, file=self.process.stdin, flush=True)
            partial = kept.with_suffix(f".{self.process.pid}")
            partial.write_text(json.dumps(self.receive()))
            partial.replace(kept)
        return json.loads(kept.read_text())

    def schedule(self, case: Case) -> Scheduled:
        if answer := self.ask("schedule", case):
            calls = answer["accepted"]
            refused = [(case.of([*calls[:count], call]), reason) for count, call, reason in answer["refusals"]]
            return Scheduled(case.of(calls), refused, answer["program"])
        before = self.schedule(case.of(case.calls[:-1]))
        if not any(reason == CRASH for _, reason in before.refused):
            before.refused.append((case.of([*before.accepted.calls, case.calls[-1]]), CRASH))
        return before

    def fault(self, case: Case) -> str:
        """What is wrong with the program that TVM makes of calls that it accepts. Building is slow, so it is last."""
        return self.ask("replay", case) or self.ask("build", case) or ""

    def fault_on_gpu(self, script: str) -> str:
        """This is seldom asked, so it starts an interpreter of its own."""
        path = self.log.with_name("for_cuda.py")
        path.write_text(script)
        command = [self.python, "-m", "differential.cuda_build", str(path)]
        return subprocess.run(command, capture_output=True, env=self.environment, text=True, check=False).stdout.strip()

    def is_lucky(self, case: Case) -> bool:
        return self.builds_faulty and "sch.bind(" not in case.text and self.ask("build", case) == ""

    def blame(self, case: Case) -> int:
        """The call after which the replay stays faulty."""
        counts = reversed(range(1, len(case.calls)))
        return next((count for count in counts if not self.ask("replay", case.of(case.calls[:count]))), 0)
