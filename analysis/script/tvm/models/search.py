"""MetaSchedule's descriptions of a search. No search is run, but a design space that the script writes is checked."""

from .native import IRModule, PrimFunc, Schedule, foreign, is_function, is_number, is_sequence, is_unknown, root_of


class _Described:
    """Keeps what the script gave it. A string names one of MetaSchedule's own."""

    def _keep(self, **members):
        for name, value in members.items():
            if is_unknown(value) or (value is not None and not isinstance(value, str)):
                setattr(self, name, value)

    def __getattr__(self, name):
        return foreign.member()


class PostOrderApply(_Described):
    def __init__(self, f_block_filter=None, sch_rules=None, postprocs=None, mutator_probs=None):
        self._keep(sch_rules=sch_rules, postprocs=postprocs)

    def generate_design_space(self, mod):
        return foreign.generate_design_space(mod)


class ScheduleFn(_Described):
    def __init__(self, sch_fn, sch_rules=None, postprocs=None, mutator_probs=None):
        self._keep(_function=sch_fn, sch_rules=sch_rules, postprocs=postprocs)

    def generate_design_space(self, mod):
        sch = Schedule(mod)
        made = self._function(sch)
        if is_unknown(made):
            return made
        if made is None:
            return [sch]
        return list(made) if is_sequence(made) else [made]


def _blocks_under(sch, block):
    return [each for child in sch.get_child_blocks(block) for each in (child, *_blocks_under(sch, child))]


def _thread_counts(sch, blocks):
    """For each of threadIdx.y and threadIdx.x that is bound, the extents that it has."""
    loops = [sch.get(loop) for block in blocks for loop in sch.get_loops(block)]
    bound = [(loop.thread_binding.thread_tag, loop.extent) for loop in loops if loop.thread_binding is not None]
    counts = {}
    for thread in ("threadIdx.y", "threadIdx.x"):
        extents = {int(extent) if is_number(extent) else 0 for tag, extent in bound if tag == thread}
        if extents:
            counts[thread] = sorted(extents)
    return counts


class RewriteCooperativeFetch(_Described):
    """Shares the innermost loop of each marked copy out among the threads of a block."""

    def apply(self, sch):
        mark = "meta_schedule.cooperative_fetch"
        root = root_of(sch)
        if is_unknown(root):
            return foreign.apply(sch)
        blocks = _blocks_under(sch, root)
        counts = _thread_counts(sch, blocks)
        if any("warp_execution" in sch.get(block).annotations for block in blocks):
            counts["threadIdx.x"] = [32]
        # Where an axis has several extents, TVM goes by the order of the calls.
        if "threadIdx.x" not in counts or any(len(extents) > 1 or extents == [0] for extents in counts.values()):
            return foreign.apply(sch)
        for block in [each for each in blocks if mark in sch.get(each).annotations]:
            copy, loop = sch.get(block), sch.get_loops(block)[-1]
            lanes, length = int(copy.annotations[mark]), sch.get(loop).extent
            if not is_number(length):
                return foreign.apply(sch)
            is_wide = str(copy.writes[0].buffer.dtype).endswith("64")
            vector = [lanes] if lanes > 1 and int(length) % lanes == 0 and not is_wide else []
            sch.unannotate(block, mark)
            _, *parts = sch.split(loop, [None, *[extents[0] for extents in counts.values()], *vector])
            if vector:
                sch.vectorize(parts.pop())
            for part, thread in zip(parts, counts):
                sch.bind(part, thread)
        return True


class InlineConstantScalars(_Described):
    """Inlines a block that reads nothing and writes a scalar, unless that is an output."""

    def apply(self, sch, block):
        root, node = root_of(sch), sch.get(block)
        if is_unknown(root) or is_unknown(node):
            return foreign.apply(sch, block)
        outputs = [sch.get(each).name_hint for each in sch.get_output_blocks(root)]
        is_scalar = len(node.writes) == 1 and len(node.writes[0].buffer.shape) == 0
        if is_scalar and len(node.reads) == 0 and node.name_hint not in outputs:
            sch.compute_inline(block)
        return [sch]


def _generator(space):
    """A bare function stands for its ScheduleFn."""
    return ScheduleFn(space) if is_function(space) else space


class TuneContext(_Described):
    def __init__(self, mod=None, *, target=None, space_generator=None, search_strategy=None, **options):
        if not is_unknown(mod) and isinstance(mod, PrimFunc):
            mod = IRModule({"main": mod})
        self._keep(mod=mod, space_generator=_generator(space_generator), search_strategy=search_strategy)

    def generate_design_space(self):
        return self.space_generator.generate_design_space(self.mod)


def tune_tir(mod, *rest, space=None, **options):
    generator = _generator(space)
    if not is_unknown(generator) and isinstance(generator, ScheduleFn):
        generator.generate_design_space(mod)
    return foreign.tune(mod, *rest)
