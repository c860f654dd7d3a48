"""The families of programs, and the choice of a fault."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from differential.draft import Draft, listed
from differential.generate import Case, random_calls, scheduling
from differential.kernels.dialects import Te, TensorIr
from differential.kernels.handwritten import KERNELS
from differential.kernels.mutations import mutate
from differential.kernels.pipelined import Prefetcher
from differential.kernels.reducers import reducers
from differential.kernels.schedules import Planner
from differential.kernels.tensor_cores import tensor_cores
from differential.pipelines import NEW, OLD, Pipeline, signature
from differential.sizes import Sizes

FAULTY_SHARE = 0.35
SYMBOLIC_SHARE = 0.3
GPU_SHARE = 0.9

# Nearly every program offers these, and they are the easiest to find, so they are chosen less often.
BLUNT_FAULTS = ("stage left unbound", "index off by one", "too many threads", "axis bound twice")

# These keep their meaning at any size, and are what most schedules are made of.
COMMON_PRIMITIVES = (
    *("split", "fuse", "reorder", "bind", "parallel", "vectorize", "unroll", "cache_read", "cache_write", "set_scope"),
    *("compute_at", "reverse_compute_at", "compute_inline", "reverse_compute_inline", "decompose_reduction", "rfactor"),
)


def pipeline_of(draft: Draft, sizes: Sizes) -> Pipeline:
    pipeline = Pipeline(sizes)
    for stage in pipeline.stages.values():
        stage.value = mutate(stage.value, draft)
    return pipeline


def in_tensorir(pipeline: Pipeline, draft: Draft, planner: type[Planner], is_for_gpu: bool) -> Case:
    planner(TensorIr(draft)).plan(pipeline, is_for_gpu)
    draft.write(f'tvm.compile(sch.mod, target="{"cuda" if is_for_gpu else "llvm"}")')
    return Case("", scheduling(pipeline), tuple(draft.lines), pipeline.symbols)


def in_te(pipeline: Pipeline, draft: Draft, planner: type[Planner], is_for_gpu: bool) -> Case:
    spelling = draft.choose(OLD, NEW, NEW)
    planner(Te(draft, spelling)).plan(pipeline, is_for_gpu)
    draft.write(f'tvm.build(s, {pipeline.te_arguments()}, "{"cuda" if is_for_gpu else "llvm"}")')
    return Case("", pipeline.te_text(spelling), tuple(draft.lines), pipeline.symbols)


def tensorir(draft: Draft, sizes: Sizes) -> Case:
    return in_tensorir(pipeline_of(draft, sizes), draft, Planner, draft.chance(GPU_SHARE))


def te(draft: Draft, sizes: Sizes) -> Case:
    return in_te(pipeline_of(draft, sizes), draft, Planner, draft.chance(GPU_SHARE))


def prefetching(draft: Draft, sizes: Sizes) -> Case:
    pipeline = Pipeline(sizes)
    while not any(stage.over for stage in pipeline.stages.values()):
        sizes.named.clear()
        pipeline = Pipeline(sizes)
    return draft.choose(in_tensorir, in_tensorir, in_tensorir, in_te)(pipeline, draft, Prefetcher, True)


def handwritten(draft: Draft, sizes: Sizes) -> Case:
    kernel = draft.choose(*KERNELS)(draft, sizes)
    symbols = sizes.symbols(used_in=repr(kernel.parameters))
    parameters, lines = signature(kernel.tensors, list(dict(symbols)))
    body = "".join(f"    {line}\n" for line in lines + mutate("\n".join(kernel.lines), draft).splitlines())
    head = f"import tvm\nfrom tvm.script import tir as T\n\n{sizes.constants()}\n\n@T.prim_func\n"
    build = f'tvm.build(main, target="{kernel.target}")'
    return Case("", f"{head}def main({listed(parameters)}):\n{body}\n\n", (build,), symbols)


def haphazard(draft: Draft, sizes: Sizes) -> Case:
    """Calls with no plan behind them, which find their own faults."""
    pipeline = Pipeline(sizes)
    preamble = scheduling(pipeline)
    for stage in pipeline.stages.values():
        stage.shape, stage.over = list(map(int, stage.shape)), list(map(int, stage.over))
    for tensor in pipeline.tensors():
        tensor.shape = list(map(int, tensor.shape))
    return Case("", preamble, random_calls(pipeline, draft.random, COMMON_PRIMITIVES), pipeline.symbols)


Families = dict[Callable[[Draft, Sizes], Case], float]
GENERAL: Families = {tensorir: 4, te: 3.5, handwritten: 1.5, haphazard: 1}
SPECIAL: Families = {tensor_cores: 1, prefetching: 1, reducers: 1}
SPECIAL_EVERY = 7


def generate(seed: int, number: int, is_large: bool) -> Case:
    random = Random(f"kernels {seed}/{number}")
    families = SPECIAL if number % SPECIAL_EVERY == SPECIAL_EVERY - 1 else GENERAL
    (family,) = random.choices(list(families), list(families.values()))
    symbolic_share = 0.7 if random.random() < SYMBOLIC_SHARE else 0

    def write(slip: int | None) -> tuple[Case, list[str]]:
        draft = Draft(f"draft {seed}/{number}", slip)
        case = family(draft, Sizes(draft.random, symbolic_share, is_large))
        return replace(case, name=f"{seed}_{number}", family=family.__name__), draft.offered

    case, offered = write(None)
    if not offered or random.random() >= FAULTY_SHARE * (2 if family is handwritten else 1):
        return case
    kinds = sorted(set(offered))
    (fault,) = random.choices(kinds, [0.2 if kind in BLUNT_FAULTS else 1 for kind in kinds])
    case, _ = write(random.choice([slip for slip, name in enumerate(offered) if name == fault]))
    return replace(case, fault=fault)
