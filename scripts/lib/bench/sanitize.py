"""Runs Heddle's cubins under compute-sanitizer. As a program, it is what runs there: it launches each one once."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from bench import toolkit
from bench.device import Device
from bench.harness import Built, Problem
from bench.report import say

REAL_SIZE_TOOLS = ["memcheck"]
SMALL_SIZE_TOOLS = ["racecheck", "synccheck", "initcheck"]  # The first of these is too slow for more.
FOUND = 99  # The status that it is asked to end with if it finds something.

Job = tuple[str, dict[str, int]]
"""A manifest's path, and the symbolic sizes."""


def finding(tool: str, jobs: list[Job], seconds: float) -> str | None:
    """Why the tool does not pass these kernels, if it does not."""
    program = shutil.which("compute-sanitizer") or toolkit.find("bin/compute-sanitizer")
    if program is None:
        return f"{tool} (not run: there is no compute-sanitizer)"
    say(f"running {tool}")
    command = [program, "--tool", tool, "--error-exitcode", str(FOUND), sys.executable, "-m", "bench.sanitize"]
    with subprocess.Popen(
        [*command, json.dumps(jobs)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=seconds)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return f"{tool} (not finished in {seconds:.0f} seconds)"
    if process.returncode == 0:
        return None
    say(output[:1500])
    if "not supported" in output:
        return f"{tool} (not run: it does not support this device)"
    return f"{tool} ({'it found faults' if process.returncode == FOUND else f'status {process.returncode}'})"


def launch_each(jobs: list[Job]) -> None:
    device = Device()
    with device.context():
        for path, sizes in jobs:
            built = Built.read(Path(path))
            with device.scope():
                problem = Problem(device, built.manifest, sizes, cold=False)
                problem.result(problem.contender(built))


if __name__ == "__main__":
    launch_each(json.loads(sys.argv[1]))
