"""Tries a script's calls on TVM, one after another."""

from collections.abc import Callable
from typing import Any

Names = dict[str, Any]
Refusal = tuple[int, str, str]  # How many calls were accepted before it, the call, and TVM's reason.


def try_calls(
    calls: list[str], start: Callable[[list[str]], Names], reason_of: Callable[[Exception], str]
) -> tuple[list[str], list[Refusal]]:
    """Which calls TVM accepts when those that it refuses are left out. `start` makes calls on a new schedule."""
    accepted: list[str] = []
    refusals = []
    names = start([])
    for call in calls:
        try:
            exec(call, names)
            accepted.append(call)
        except (NameError, ZeroDivisionError):
            pass  # The line names a block, stage or loop that there is not, so it never calls TVM.
        except Exception as error:
            refusals.append((len(accepted), call, reason_of(error)))
            names = start(accepted)  # A failed call may leave the schedule half changed.
    return accepted, refusals
