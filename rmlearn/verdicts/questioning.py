"""Questions about a task with counters, whose states may be too many for a table: one for each rival that fits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from random import Random

from rmlearn.analysis.counted_walks import CountingWalker
from rmlearn.analysis.verify import Judge
from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace
from rmlearn.verdicts.hearing import Hearing
from rmlearn.verdicts.places import Places
from rmlearn.verdicts.record import Record
from rmlearn.verdicts.rivals import Rivals

_WORK_PER_KIND_OF_RIVAL = 5 * SECOND


class Questioning:
    """The traces have the machine's labels, and those that it has `misjudged` rule out no rival.

    Each question takes it that those before it turn out as predicted. Raises Stopped when the clock does.
    """

    def __init__(
        self,
        library: Library,
        task: str,
        traces: Sequence[Trace],
        leniency: Leniency,
        further: Iterable[Label] = (),
        clock: Clock | None = None,
    ) -> None:
        self._library, self._task, self._budget = library, task, Budget(clock or Clock())
        judge, machine = Judge(library, task, leniency, traces), library.machines[task]
        self.misjudged = [trace for trace in traces if judge.mismatch(trace)]
        fit = replace(machine.fit or Fit("size", 0, 0, "all", (), ()), leniency=leniency, set_aside=len(self.misjudged))
        judged = replace(library, machines={**library.machines, task: replace(machine, fit=fit)})
        parts = [name for name in library.below([task]) if library.machines[name].invented]
        self._record = Record(Places(judged, task, self._budget), task, parts, traces, further)
        if not self._record.alphabet:
            raise InputError(f"the traces of {task!r} have no steps, so there are no labels to ask about")
        self.ran_out_of_work = False

    def about_rivals(self) -> Iterator[Question]:
        """The likeliest first."""
        self._record.replay()
        hearing, rivals = Hearing(self._record, may_misjudge_one=False), Rivals(self._record)
        for kind in (
            chain(rivals.without_a_step(), rivals.others()),
            rivals.with_a_further_effect(),
            rivals.far_fetched(),
        ):
            is_complete = False
            with self._budget.allowing(_WORK_PER_KIND_OF_RIVAL):
                hearing.hear(kind)
                is_complete = True
            self.ran_out_of_work |= not is_complete
            yield from hearing.further_questions()

    def walks(self, count: int, seed: int) -> Iterator[Question]:
        """Long episodes with near misses, for the faults that no rival stands for."""
        record, explanation = self._record, "it takes the counters through many values"
        labels = max(record.labels_of_one_episode(frozenset().union(*record.steps_seen)), key=len)
        for walk in islice(CountingWalker(self._library, self._task, labels, Random(seed)).traces(), count):
            rewards = walk.rewards if record.has_rewards else None
            yield Question(
                self._task, walk.labels, walk.outcome, rewards, "untried", explanation, (), record.is_labelled
            )
