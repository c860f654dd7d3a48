"""Tables in Markdown, verdicts on targets, and the failures that stop a benchmark."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


class BenchError(Exception):
    """Something could not be measured."""


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> str:
    """What the command prints, if it succeeds."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise BenchError(f"{words} ended with status {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for cells in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def judge(target: str, misses: Sequence[str]) -> bool:
    """Prints whether a target is met, which it is if nothing misses it."""
    print(f"- {target}: {'**missed** by ' + '; '.join(misses) if misses else 'met'}", flush=True)
    return not misses
