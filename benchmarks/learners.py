"""One task given to rmlearn or to another learner, as a whole process, and judged on test traces."""

from __future__ import annotations

import importlib.util
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import peer
from measure import FIT, timed

import rmlearn


class Result(NamedTuple):
    seconds: float
    states: int = 0
    accuracy: float = 0
    remark: str = ""
    machines: int = 1
    """With more than one, `states` is that of the largest."""

    @property
    def shape(self) -> str:
        return str(self.states) if self.machines == 1 else f"{self.machines} machines of up to {self.states}"

    def __str__(self) -> str:
        figures = [f"{self.seconds:.1f} s", self.shape, f"{self.accuracy:.1%}"] if self.states else []
        return ", ".join([*figures, *filter(None, [self.remark])])


def with_rmlearn(train: Path, test: list[rmlearn.Trace], *options: object) -> Result:
    run = timed([*FIT, train, "--json", *options], exit_codes=(0, 3))
    if (document := json.loads(run.output)["library"]) is None:
        return Result(run.seconds, remark="none found")
    library = rmlearn.from_json(json.dumps(document))
    machine, states = library.machines[library.task()], max(len(each.states) for each in library.machines.values())
    accuracy = 1 - len(rmlearn.verify(library, test).mismatches) / len(test)
    return Result(run.seconds, states, accuracy, "proved" * machine.fit.proved, len(library.machines))


def with_peer(name: str, train: Path, test: list[rmlearn.Trace], timeout: float) -> Result:
    if importlib.util.find_spec(name.lower().replace("-", "_")) is None:
        return Result(0, remark="not installed")
    started = time.perf_counter()
    try:
        run = subprocess.run([sys.executable, peer.__file__, name, train], capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return Result(timeout, remark=f"over {timeout:g} s")
    seconds = time.perf_counter() - started
    if run.returncode:
        return Result(seconds, remark="fails")
    automaton = json.loads(run.stdout)
    return Result(seconds, len(automaton), statistics.fmean(peer.fits(automaton, t, name == "AALpy") for t in test))
