"""Where the recorded episodes are, and how whole processes are timed, on Linux."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

FIT = [sys.executable, "-m", "rmlearn", "fit"]
CORPUS = Path(__file__).parent / "corpus"
REAL = Path(__file__).parent / "real"


def corpus_files(task: str) -> tuple[Path, Path]:
    """The training file and the test file of WORLD/TASK."""
    world, _, name = task.partition("/")
    train, test = (CORPUS / world / part / f"{name}.jsonl.gz" for part in ("train", "test"))
    if not train.exists():
        sys.exit(f"The corpus has no task {task!r}. Give WORLD/TASK, such as craft/book.")
    return train, test


class Run(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the largest process."""
    output: str
    cpu_seconds: float
    """With those of the processes that it started."""
    log: str


def timed(command: Sequence[object], exit_codes: Sequence[int] = (0,), **popen_options: Any) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, **popen_options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in exit_codes:
            sys.exit(f"exit {process.returncode} from {command}:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read(), usage.ru_utime + usage.ru_stime, errors.read())
