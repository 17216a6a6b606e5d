"""What each learned machine asks for, and what is still in doubt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from rmlearn.cli.reports.wording import listed
from rmlearn.learn.results import FitResult, TaskResult, Way
from rmlearn.model import chances, running
from rmlearn.model.library import Library
from rmlearn.model.notation import label_text, name_text, reward_text
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_STEPS_SHOWN, _REPEATS_SPELLED_OUT, _NAMES_IN_A_STEP = 40, 3, 3
_WAYS_SHOWN = _TASKS_NAMED = 5


def lines(result: FitResult) -> Iterator[str]:
    for name, task in result.tasks.items():
        for way in task.ways[:_WAYS_SHOWN]:
            yield f"{name_text(name)}: {_way_text(way)}{_chance_text(result.library, name, way)}."
        if more := len(task.ways[_WAYS_SHOWN:]):
            yield f"{name_text(name)}: it pays {more} other amount{'s' * (more > 1)} too."
    doubted = {name: task for name, task in result.tasks.items() if _doubts(task)}
    for name, task in doubted.items():
        yield f"\n{name_text(name)} is open. The traces do not decide these episodes:"
        for doubt in _doubts(task):
            yield f"  {_steps_text(doubt.labels, _at_issue(doubt, result.library))}"
            yield f"    This machine {_prediction(doubt)}, but {doubt.explanation}."
    if doubted:
        has_more = any(task.machine and not task.machine.has_chances for task in doubted.values())
        yield "Record or judge such episodes, and fit again." + " `rmlearn suggest` lists more." * has_more
    if unchecked := [name_text(name) for name, task in result.tasks.items() if _is_unchecked(task)]:
        names, verb = listed(unchecked, most=_TASKS_NAMED), "are" if len(unchecked) > 1 else "is"
        yield f"\n{names} {verb} open only because the check for other machines that fit was cut short."


def _doubts(task: TaskResult) -> tuple[Question, ...]:
    return task.machine.fit.doubts if task.machine and task.machine.fit else ()


def _at_issue(doubt: Question, library: Library) -> frozenset[str]:
    """The propositions that the machine tests, and any with which the explanation ends."""
    names = (name for label in doubt.labels for name in label)
    named = (name for name in names if doubt.explanation.replace("!", "").endswith(f" {name_text(name)}"))
    return library.read_by([doubt.task]).union(named)


def _is_unchecked(task: TaskResult) -> bool:
    is_open = bool(task.machine and task.machine.fit and task.machine.fit.verdict == "open")
    return is_open and not task.is_fully_checked and not _doubts(task)


def _prediction(doubt: Question) -> str:
    paid = f" and pays {reward_text(doubt.predicted_rewards[-1])}" if doubt.predicted_rewards else ""
    return f"says {doubt.prediction}{paid}"


def _way_text(way: Way) -> str:
    aim = "" if way.reward is None else f" to a reward of {reward_text(way.reward)}"
    return f"{'the shortest' if way.is_shortest else 'one'} way{aim} is {_steps_text(way.labels)}"


def _chance_text(library: Library, task: str, way: Way) -> str:
    """The shortest way may be one that seldom works."""
    if not library.machines[task].has_chances:
        return ""
    chance, stack = 1.0, running.start(library, task)
    for number, label in enumerate(way.labels, 1):
        move = chances.step(library, stack, label, Outcome.GOAL if number == len(way.labels) else None)
        chance *= chances.chances(library, stack, label)[move.outcome]
        stack = move.stack
    return f", with chance {chance:.3g}" * (chance < 1)


def _steps_text(labels: Sequence[Label], tested: frozenset[str] | None = None) -> str:
    """
    >>> _steps_text([frozenset(["coin"])] * 30 + [frozenset(), frozenset(["shop", "day"])])
    'coin 30 times, {}, {day, shop}'
    """
    steps: list[str] = []
    for text, alike in groupby(_step_text(label, label if tested is None else tested) for label in labels):
        count = len(list(alike))
        steps += [text] * count if count <= _REPEATS_SPELLED_OUT else [f"{text} {count} times"]
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = [f"... ({len(labels)} steps in all) ..."]
    return ", ".join(steps)


def _step_text(label: Label, tested: frozenset[str]) -> str:
    if len(label) > _NAMES_IN_A_STEP and not label <= tested:
        return "{" + ", ".join([*map(name_text, sorted(label & tested)), "..."]) + "}"
    return name_text(*label) if len(label) == 1 else label_text(label)
