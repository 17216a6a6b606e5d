"""Timing whole processes, on Linux."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

FIT = [sys.executable, "-m", "rmlearn", "fit"]


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the largest process."""
    output: str


def timed(command: Sequence[object], exit_codes: Sequence[int] = (0,)) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in exit_codes:
            sys.exit(f"exit {process.returncode} from {command}:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())
