"""Timing whole processes."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

FIT = [sys.executable, "-m", "rmlearn", "fit"]


class Run(NamedTuple):
    seconds: float
    output: str


def timed(command: Sequence[object], exit_codes: Sequence[int] = (0,)) -> Run:
    started = time.perf_counter()
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode not in exit_codes:
        sys.exit(f"exit {process.returncode} from {command}:\n{process.stderr}")
    return Run(time.perf_counter() - started, process.stdout)
