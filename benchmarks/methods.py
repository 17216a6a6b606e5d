"""Which method found each machine, and what each method cost, as the log of `rmlearn fit -v` has it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_LINE = re.compile(
    r"^(?P<purpose>\w+)  (?P<task>.+): (?P<method>[^:\n]+): (?P<seconds>[\d.]+) s, "
    r"(?:found (?P<best>\S+), the best so far)?",
    re.MULTILINE,
)


class Entry(NamedTuple):
    """One stage of a task, or one job of a stage."""

    task: str
    method: str
    seconds: float
    best: str | None
    """The value of its machine, if that became the task's best."""


def entries(log: str) -> list[Entry]:
    """A run for a holdout or a diagnosis writes no machine, and its cost is that of the stage that asked for it."""
    lines = (line for line in _LINE.finditer(log) if line["purpose"] == "fit")
    return [Entry(line["task"], line["method"], float(line["seconds"]), line["best"]) for line in lines]


def winners(run: Iterable[Entry]) -> list[Entry]:
    """For each task, the first to reach its final value. Later stages only hand that machine on, or break ties."""
    found: dict[str, Entry] = {}
    for entry in run:
        if entry.best and (entry.task not in found or entry.best != found[entry.task].best):
            found[entry.task] = entry
    return list(found.values())


def summary(runs: Iterable[Sequence[Entry]]) -> str:
    """Such as "turn (3, 0.4 s)", for three machines that took that method so long in all."""
    won = [entry for run in runs for entry in winners(run)]
    counts, seconds = Counter(entry.method for entry in won), _seconds(won)
    return "; ".join(f"{method} ({count}, {seconds[method]:.1f} s)" for method, count in counts.most_common())


def table(runs: Sequence[Sequence[Entry]]) -> str:
    every, won = [entry for run in runs for entry in run], [entry for run in runs for entry in winners(run)]
    tries, wins, winning = Counter(e.method for e in every), Counter(e.method for e in won), _seconds(won)
    rows = (
        f"| {method} | {tries[method]} | {seconds:.1f} | {wins[method]} | {winning[method]:.1f} |"
        for method, seconds in _seconds(every).most_common()
    )
    return "\n".join(["| Method | Runs | Seconds | Machines won | Their seconds |", "|---|--:|--:|--:|--:|", *rows])


def _seconds(some: Iterable[Entry]) -> Counter[str]:
    seconds = Counter[str]()
    for entry in some:
        seconds[entry.method] += entry.seconds
    return seconds
