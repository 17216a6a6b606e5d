"""A diagnosis in words."""

from __future__ import annotations

from rmlearn.learn.results import Diagnosis, TaskResult
from rmlearn.model.errors import InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.notation import abridged, printable

_SUSPECTS_NAMED = 5


class DiagnosisWarning(InputWarning):
    """The words for a task's `diagnosis` or `refusal`."""


def about_a_refusal(name: str, task: TaskResult, given: Leniency) -> str:
    if task.refusal == "no edges":
        return (
            f"no machine found for {name!r} but one with no edges, which says nothing and is not kept. "
            "Record episodes that end, in a goal or a dead end." + " Or lower --noise." * bool(given.noise)
        )
    if task.refusal == "callee":
        return f"the machine for {name!r} is not kept either, since it calls one that is not."
    if task.refusal == "baseline":
        return f"the machine for {name!r} is not kept, since on held-out traces it does no better than the baseline."
    assert task.diagnosis is not None
    them = "that line" if len(task.diagnosis.suspects) == 1 else "those lines"
    return (
        f"the machine that fits every trace of {name!r} spends states on {them} alone, so it is not kept. "
        f"Use --noise {task.diagnosis.noise:g} to set {them} aside, or --noise 0 to insist on every line."
    )


def in_words(task: str, diagnosis: Diagnosis, traces: int, given: Leniency) -> str:
    small = f"a machine of size {diagnosis.size}"
    count = len(diagnosis.suspects)
    runs_on = diagnosis.fixed_horizon and not given.fixed_horizon
    options = " ".join(
        ["--fixed-horizon"] * runs_on + [f"--noise {diagnosis.noise:g}"] * (diagnosis.noise > given.noise)
    )
    but = f" but {count}: {printable(abridged(diagnosis.suspects, _SUSPECTS_NAMED))}" * bool(count)
    if diagnosis.ignores_rewards:
        return (
            f"the rewards of {task!r} seem to depend on more than its labels, such as the time. "
            f"Without them, {small} fits all {traces} traces{but}.\nTo ignore them, use --reward-tolerance inf."
        )
    if runs_on:
        return (
            f"the logs of {task!r} seem to run on past the end of their episodes. "
            f"Read that way, {small} fits all {traces} traces{but}.\nIf so, use {options}."
        )
    lines, are, them = ("that line", "is", "it") if count == 1 else ("those lines", "are", "them")
    return (
        f"{small} fits all {traces} traces of {task!r}{but}.\n"
        f"If {lines} {are} wrong, correct {them}, or use {options}. If not, record more like {them}."
    )
