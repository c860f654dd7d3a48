"""TE calls with no plan behind them. They pick their loops by position, so that they fit any schedule."""

import re
from dataclasses import replace

from differential.draft import Draft
from differential.generate import Case

HELPER = "\n\ndef at(stage, position):\n    return stage.leaf_iter_vars[position % len(stage.leaf_iter_vars)]\n\n\n"
THREADS = ("blockIdx.x", "blockIdx.y", "threadIdx.x", "threadIdx.x", "threadIdx.y", "vthread")
SCOPES = ("local", "local", "shared", "global")


def stray_call(draft: Draft, text: str) -> str:
    """A call on one of the stages that `text` has made."""
    computed = re.findall(r"^(\w+) = (?:te\.compute|s\.cache_|s\.rfactor)", text, re.MULTILINE)
    index, position = draft.random.randrange(len(computed)), draft.random.randint(-3, 2)
    tensor = computed[index]
    later = draft.choose(*computed[index + 1 : index + 3] or computed) if draft.chance(0.9) else draft.choose(*computed)
    stage, scope, factor = f"s[{tensor}]", draft.choose(*SCOPES), draft.choose(1, 2, 3, 4, 8, 64)
    loop, following, other = (f"at({stage}, {position + step})" for step in (0, 1, draft.random.randint(1, 3)))
    new = f"stray{len(computed)}"
    calls = {
        f"{stage}.split({loop}, {draft.choose('factor', 'factor', 'nparts')}={factor})": 4,
        f"{stage}.fuse({loop}, {following})": 3,
        f"{stage}.reorder({other}, {loop})": 3,
        f"{stage}.tile({loop}, {other}, 2, {factor})": 1,
        f"{stage}.{draft.choose('vectorize', 'unroll', 'parallel')}({loop})": 4,
        f'{stage}.bind({loop}, te.thread_axis("{draft.choose(*THREADS)}"))': 3 if '"cuda"' in text else 0.3,
        f"{stage}.compute_at(s[{later}], at(s[{later}], {position}))": 5,
        f"{stage}.{draft.choose('compute_inline', 'compute_inline', 'compute_root', 'double_buffer')}()": 2,
        f'{stage}.set_scope("{scope}")': 1,
        f"{stage}.storage_align({loop}, 8, 1)": 0.5,
        f'{new} = s.cache_read({stage}.op.input_tensors[0], "{scope}", [{tensor}])': 1.5,
        f'{new} = s.cache_write({tensor}, "{scope}")': 1.5,
        f"{new} = s.rfactor({tensor}, at({stage}, -1))": 1,
    }
    return draft.random.choices(list(calls), list(calls.values()))[0]


def with_stray_calls(case: Case, draft: Draft, count: int) -> Case:
    """Among the calls before the last, which is the build."""
    calls = list(case.calls)
    for position in sorted(draft.random.choices(range(len(calls)), k=count)):
        position += len(calls) - len(case.calls)
        calls.insert(position, stray_call(draft, "\n".join([case.preamble, *calls[:position], calls[-1]])))
    return replace(case, preamble=case.preamble + HELPER, calls=tuple(calls), family=f"stray {case.family}")
