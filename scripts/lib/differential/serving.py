"""The loop of a worker in TVM's interpreter: one line of JSON in, one out."""

import json
import os
import signal
import sys
from collections.abc import Callable, Mapping
from typing import Any, TextIO

SECONDS_PER_QUESTION = 60

Questions = Mapping[str, Callable[..., Any]]


def answer_all(questions: Questions, answers: TextIO) -> None:
    for line in sys.stdin:
        question, *arguments = json.loads(line)
        signal.alarm(SECONDS_PER_QUESTION)
        answer = questions[question](*arguments)
        signal.alarm(0)
        print(json.dumps(answer), file=answers, flush=True)


def serve(version: str, questions: Questions) -> int:
    """A child answers, with TVM already loaded. If TVM crashes or hangs, the answer is null and a new one goes on."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # TVM's own handler spends seconds on a backtrace.
    print(json.dumps(version), file=answers, flush=True)
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status >= 0:
            return status
        print("null", file=answers, flush=True)
    answer_all(questions, answers)
    return 0
