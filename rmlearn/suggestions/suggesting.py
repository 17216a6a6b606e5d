"""A whole run: sort the traces by task, and question each task's machine."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model.chances import refuse_chances
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.questions import Suggestions
from rmlearn.model.steps import Step
from rmlearn.model.traces import Trace
from rmlearn.suggestions import edits, solved
from rmlearn.suggestions.asking import Asker, in_turns
from rmlearn.suggestions.evidence import Evidence
from rmlearn.suggestions.subject import Subject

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
        subject, fit = Subject(library, task, own, leniency, further), library.machines[task].fit
        table, evidence = subject.table, subject.evidence
        _warn_of_misjudged(task, evidence, leniency, bool(fit and fit.sensing))
        asker = Asker(task, table, evidence)
        sources = [
            asker.about(solved.of_similar_size(library, task, table, evidence.fitting) if solver else iter(())),
            asker.about(edits.with_memory(table)),
            asker.about(edits.redirected(table, evidence, random.Random(seed)), pack=True),
        ]
        far_fetched = asker.about(edits.with_a_hidden_step(table), pack=True)
        questions = list(islice(chain(in_turns(sources), far_fetched), count))
        suggestions += map(subject.marked, questions)
        if not questions:
            (suggestions.cut_short if asker.ran_out_of_work else suggestions.settled).append(task)
    return suggestions


def _by_task(
    library: Library, traces: Iterable[Trace], tasks: Sequence[str], default_task: str | None
) -> dict[str, list[Trace]]:
    groups: dict[str, list[Trace]] = {}
    for task, trace in with_tasks(library, traces, tasks, default_task):
        groups.setdefault(task, []).append(trace)
    if not groups:
        raise InputError("there are no traces, so there are no labels to ask about")
    return {task: groups[task] for task in library.starts if task in groups}


def _warn_of_misjudged(task: str, evidence: Evidence, leniency: Leniency, has_unreliable_labels: bool) -> None:
    wrong, total = evidence.misjudged, len(evidence.misjudged) + len(evidence.fitting)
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
