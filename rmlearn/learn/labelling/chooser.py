"""Choosing the definitions of a run: a search for each task, and then one set of definitions for them all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import fmean

from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.labelling import Choice, is_about_objects
from rmlearn.learn.labelling.centring import centred
from rmlearn.learn.labelling.choosing import relabelled
from rmlearn.learn.labelling.searching import TaskSearch
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import Phase, Plan, Stage, Task
from rmlearn.learn.search.literals.cuts import Cuts
from rmlearn.learn.search.literals.defined import Defined
from rmlearn.learn.search.literals.relations import Relations
from rmlearn.learn.search.vocabulary import Feature
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.traces import Trace

KINDS = {Cuts: lambda traces: any(trace.numbers for trace in traces), Relations: is_about_objects}
"""Each kind of literal, with whether it suits a task's traces."""

MOST_STEPS = 50_000
"""Of one trace with readings. The search takes as much time and memory for one long trace as for 64 of them."""


class Chooser:
    """Call `search` for each of its `tasks`, and then ask for the `choice`. The `given` definitions are part of it."""

    def __init__(self, request: Request, given: Mapping[str, Definition]) -> None:
        self._request, self._given = request, given
        self._traces = relabelled(request, given, Labeller.folded_into)
        for traces in self._traces.values():
            _check_lengths(traces)
        # Tasks with short episodes are likely to be the easy ones, and their definitions help the others.
        lengths = {name: fmean(len(trace.labels) for trace in traces) for name, traces in self._traces.items()}
        self.tasks = [name for name in sorted(lengths, key=lambda name: (lengths[name], name)) if self._kinds(name)]
        self._searches: dict[str, TaskSearch] = {}
        self._definitions: dict[Feature, Definition] = {}

    def search(self, task: str, budget: Budget) -> Candidate | None:
        """Returns its draft, if that fits."""
        request, kinds, shown = self._request, self._kinds(task), list[Feature]()
        self._searches[task] = search = TaskSearch(self._traces[task], kinds, list(self._definitions), request, budget)
        with suppress(Stopped):
            search.run()
            if request.minimize in (None, "description"):
                shown = [feature for kind in kinds for feature in search.heed_the_successes(kind)]
        with suppress(Stopped):
            for feature in (*search.features, *shown):
                self._definitions.setdefault(feature, search.definition(*feature))
            return search.draft if search.fits else None
        return None

    def choice(self) -> Choice:
        """A task whose draft does not fit has no machine to start from, but its definitions are among those chosen."""
        searches = {name: search for name, search in self._searches.items() if search.draft}
        definitions = {feature: each for feature, each in self._definitions.items() if feature[0] is not Cuts}
        literals = {feature: (each.name, True) for feature, each in definitions.items()}
        for cut, threshold in centred(list(searches.values())).items():
            definitions[Cuts, cut], literals[Cuts, cut] = threshold, (threshold.name, threshold.above)
        machines = {name: search.machine(literals) for name, search in searches.items() if search.fits}
        chosen = dict.fromkeys([*self._given.values(), *definitions.values()])
        return Choice(list(chosen), Library(machines) if machines else None)

    def _kinds(self, task: str) -> list[type[Defined]]:
        return [kind for kind, suits in KINDS.items() if suits(self._traces[task])]


class _RawTask(Task):
    def __init__(self, name: str, clock: Clock, chooser: Chooser) -> None:
        super().__init__(name, clock)
        self._chooser = chooser
        self._size: int | None = None

    @property
    def bounds(self) -> tuple[int, int | None]:
        return 0, self._size

    def search(self) -> None:
        if (draft := self._chooser.search(self.name, Budget(self.clock))) is not None:
            self.found = self._size = size(draft)
            self.improvements += 1


CHOOSING: Plan[_RawTask] = {Phase.TURN: [Stage("definitions", _RawTask.search, shares_time=True)]}


def choose(request: Request, given: Mapping[str, Definition]) -> tuple[Choice, bool]:
    """The choice, and whether the clock cut a search short."""
    chooser = Chooser(request, given)
    tasks = [_RawTask(name, request.clock, chooser) for name in chooser.tasks]
    has_ended = request.follow(CHOOSING, tasks)
    return chooser.choice(), not has_ended or any(task.was_cut_short for task in tasks)


def _check_lengths(traces: Sequence[Trace]) -> None:
    if longest := next((trace for trace in traces if trace.numbers and len(trace.labels) > MOST_STEPS), None):
        raise InputError(
            f"{longest.origin}: the trace has {len(longest.labels):,} steps, but thresholds are learned from "
            f"traces of up to {MOST_STEPS:,}"
        )
