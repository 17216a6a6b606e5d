"""A whole run: sort the traces by task, and question each task's machine."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model.chances import refuse_chances
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.questions import Question, Suggestions
from rmlearn.model.steps import Step
from rmlearn.model.traces import Trace
from rmlearn.suggestions import edits, solved
from rmlearn.suggestions.asking import Asker, in_turns
from rmlearn.suggestions.subject import Subject
from rmlearn.verdicts.questioning import Questioning

DEFAULT_COUNT = 10


def suggest(
    library: Library,
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    labels: Iterable[Step] = (),
    solver: bool = True,
    noise: float | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
) -> Suggestions:
    """Up to `count` episodes to record for each task that has traces, or for those named.

    Questions use the labels of the task's own traces, and any further `labels`. Without the `solver`, which takes
    most of the time, rivals come only from small edits of the machine. The other options are those of `verify`.

    >>> from rmlearn import Edge, Guard, Machine
    >>> door = Machine(("u0", "accept"), "u0", "accept", None, (Edge("u0", "accept", Guard.of({"door": True})),))
    >>> question = suggest(Library({"door": door}), [Trace(["key", "door"], "goal")])[0]
    >>> question.labels, question.prediction.value, question.reason
    ((frozenset({'door'}),), 'goal', 'rival')
    """
    if count < 1:
        raise InputError(f"the number of questions must be at least 1, not {count}")
    further = set(distinct_labels(labels) if labels else ())
    suggestions = Suggestions()
    for task, own in _by_task(library, traces, tasks, default_task).items():
        refuse_chances(library, [task], "suggest")
        leniency = library.machines[task].leniency.overridden(noise, fixed_horizon, reward_tolerance)
        source: Questioning | _OfATable
        if library.counters_of([task]):
            source = Questioning(library, task, own, leniency, further)
        else:
            source = _OfATable(Subject(library, task, own, leniency, further), seed, solver)
        fit = library.machines[task].fit
        _warn_of_misjudged(task, source.misjudged, len(own), leniency, bool(fit and fit.sensing))
        suggestions += (questions := list(islice(source.about_rivals(), count)))
        if not questions:
            (suggestions.cut_short if source.ran_out_of_work else suggestions.settled).append(task)
    return suggestions


class _OfATable:
    """The questions about a task without counters."""

    def __init__(self, subject: Subject, seed: int, solver: bool) -> None:
        self._subject, self._seed, self._solver = subject, seed, solver
        self._asker, self.misjudged = Asker(subject.task, subject.table, subject.evidence), subject.evidence.misjudged

    @property
    def ran_out_of_work(self) -> bool:
        return self._asker.ran_out_of_work

    def about_rivals(self) -> Iterator[Question]:
        subject, asker = self._subject, self._asker
        table, evidence = subject.table, subject.evidence
        similar = solved.of_similar_size(subject.library, subject.task, table, evidence.fitting)
        sources = [
            asker.about(similar if self._solver else iter(())),
            asker.about(edits.with_memory(table)),
            asker.about(edits.redirected(table, evidence, random.Random(self._seed)), pack=True),
        ]
        far_fetched = asker.about(edits.with_a_hidden_step(table), pack=True)
        return map(subject.marked, chain(in_turns(sources), far_fetched))


def _by_task(
    library: Library, traces: Iterable[Trace], tasks: Sequence[str], default_task: str | None
) -> dict[str, list[Trace]]:
    groups: dict[str, list[Trace]] = {}
    for task, trace in with_tasks(library, traces, tasks, default_task):
        groups.setdefault(task, []).append(trace)
    if not groups:
        raise InputError("there are no traces, so there are no labels to ask about")
    return {task: groups[task] for task in library.starts if task in groups}


def _warn_of_misjudged(
    task: str, wrong: Sequence[Trace], total: int, leniency: Leniency, has_unreliable_labels: bool
) -> None:
    if len(wrong) > leniency.max_wrong_traces(total):
        advice = (
            "It was learned from unreliable detectors, but suggest takes labels as certain"
            if has_unreliable_labels
            else "Fit again before recording, or say how to judge them, with --noise, --fixed-horizon or "
            "--reward-tolerance"
        )
        warnings.warn(
            f"the machine for {task!r} misjudges {len(wrong)} of {total} traces, first {wrong[0].origin}, so the "
            f"questions leave those out. {advice}",
            InputWarning,
            3,
        )
