"""What `compare` prints."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from rmlearn.analysis.compare import Comparison, Difference
from rmlearn.cli.reports.wording import LABELS_HINT, counted, listed, trace_text
from rmlearn.model.notation import name_text, printable
from rmlearn.model.stacks import position_text
from rmlearn.model.steps import Label


def comparison_lines(
    comparison: Comparison, files: tuple[str, str], labels: Collection[Label] | None, tolerance: float
) -> Iterator[str]:
    differing = {(difference.a.task, difference.b.task) for difference in comparison.differences}
    if alike := [_pair(*pair) for pair in comparison.tasks if pair not in differing]:
        scope = "" if labels is None else f" made of the {counted(len(labels), 'label')} given"
        rewards = {0: " and rewards", math.inf: ""}.get(tolerance, f", and rewards within {tolerance:g},")
        yield f"{listed(alike)}: equivalent, with the same outcomes{rewards} on every trace{scope}."
    for difference in comparison.differences:
        yield from _difference_lines(difference, files)
    if any(len(each.a.chances) + len(each.b.chances) > 2 for each in comparison.differences):
        yield "To let chances differ a little, add --chance-tolerance 0.05."
    elif any(difference.a.outcome is difference.b.outcome for difference in comparison.differences):
        yield "To compare outcomes only, add --reward-tolerance inf."
    if labels is None and any(len(label) > 1 for difference in comparison.differences for label in difference.trace):
        yield LABELS_HINT


def _difference_lines(difference: Difference, files: tuple[str, str]) -> Iterator[str]:
    steps = counted(len(difference.trace), "step")
    trace = "A shortest trace" if difference.is_shortest else "One trace"
    yield f"{_pair(difference.a.task, difference.b.task)}: different. {trace} that shows it has {steps}:"
    yield f"  {trace_text(difference.trace)}"
    for file, verdict in zip(files, (difference.a, difference.b), strict=True):
        says = f"{verdict.outcome} and pays {verdict.reward:.15g}"
        if len(verdict.chances) > 1:
            says = listed([f"{outcome} with chance {chance:.6g}" for outcome, chance in verdict.chances.items()])
        yield f"  {printable(file)} says {says}, reading the last step in {position_text(verdict.stack)}"


def _pair(a: str, b: str) -> str:
    return name_text(a) if a == b else f"{name_text(a)} against {name_text(b)}"
