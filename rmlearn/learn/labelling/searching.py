"""The search for one task's definitions, along with a machine that uses them."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Any, cast

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Stopped
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule, renumbered, size
from rmlearn.learn.request import Request
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import bits, replaced, tested
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.defined import Defined
from rmlearn.learn.search.scores.chance import Chance
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.scores.endings.fitting import Fitting
from rmlearn.learn.search.vocabulary import Feature, Kind
from rmlearn.learn.search.working_set import in_turns
from rmlearn.model.definitions import Definition
from rmlearn.model.machines import Fit, Machine
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

SECONDS_TO_WIND_UP = 0.3
"""So that a search that used up its time still hands over what it has."""


class TaskSearch(Fitting):
    """The `known` features are other tasks'."""

    def __init__(
        self,
        traces: Sequence[Trace],
        kinds: Sequence[type[Defined]],
        known: Sequence[Feature],
        request: Request,
        budget: Budget,
    ) -> None:
        self._request, self._kinds, self._known, rng = request, kinds, known, random.Random(request.seed)
        traces = rng.sample(in_own_order(traces), len(traces))
        plain = [trace.with_labels(trace.labels) for trace in traces]
        data = TaskData(plain, request.leniency, request.clock, request.fatal)
        words = ((trace, word) for trace, word in zip(traces, map(data.word, plain), strict=True) if word)
        episodes = in_turns((word.outcome, Episode.of(trace, word)) for trace, word in words if word.letters)
        super().__init__(episodes, data.sample, budget, rng)
        sizes = (len(each.facts) + sum(map(len, each.facts)) / 6 for each in episodes[: tuning.EPISODES_TO_START_WITH])
        enough = len(list(takewhile(lambda size: size < tuning.STEPS_TO_START_WITH, accumulate(sizes))))
        self.working_set = range(min(len(episodes), enough + 1))
        self._needs_chance = request.chance

    def literals(self, lanes: Lanes) -> Sequence[Defined]:
        return [kind(lanes, [each for its, each in self._known if its is kind], self._budget) for kind in self._kinds]

    def new_score(self, counting: Counting, allowed: int) -> Endings:
        return Chance(counting) if self._needs_chance else Endings(counting, allowed)

    @cached_property
    def judge(self) -> Endings:
        return self.score if self.score and self._needs_chance else super().judge

    def run(self) -> None:
        request, budget = self._request, self._budget
        work = tuning.WORK_FOR_DEFINITIONS * min(1, tuning.TASKS_THAT_MAY_FAIL / len(request.tasks))
        with suppress(Stopped), budget.allowing(math.inf if request.uses_all_the_time else work):
            self.search()
            if isinstance(self.score, Chance) and self.score.is_nearly_certain(self.draft):
                self._needs_chance = False
                self.search()
        budget.clock = request.clock.extended(SECONDS_TO_WIND_UP)
        if self.score and not (self._needs_chance or self.fits):
            thrift = max(1, tuning.SHARE_WORTH_A_DEFINITION * self.score.loss(self.draft))
            self.draft = Descent(Endings(self.score.counting, thrift=thrift)).polished(self.draft)

    @property
    def features(self) -> dict[Feature, int]:
        """Those of the draft that need a definition, with their bits."""
        return {self.vocabulary.feature(bit): bit for bit in bits(tested(self.draft)) if bit > self.vocabulary.hole}

    def with_features(self, kind: Kind, new: Mapping[Any, Any]) -> Candidate:
        """The draft, with those of its features replaced."""
        draft = self.draft
        for (its, feature), bit in self.features.items():
            if its is kind and feature in new:
                draft = replaced(draft, bit, self.vocabulary.bit(kind, new[feature]))
        return draft

    def definition(self, kind: Kind, feature: Any) -> Definition:
        return self._searched(kind).definition(feature)

    def heed_the_successes(self, kind: Kind) -> list[Feature]:
        """Narrow the draft's features to what the agent chose. Returns those, and any that every success passes."""
        if self.score is None or self._needs_chance:
            return []
        literals = tuple(literal for rule in self.draft for literal in self.vocabulary.guard(kind, rule))
        errors = len(self.judge.misjudged(self.draft))
        shown = self._searched(kind).shown_by_successes(
            literals, lambda new: len(self.judge.misjudged(self.with_features(kind, new))) <= errors
        )
        self.draft = self.with_features(kind, shown)
        return [(kind, feature) for feature in shown.values()]

    def machine(self, literals: Mapping[Feature, tuple[str, bool]]) -> Machine:
        """Given each feature as a name, and whether it has to hold. The learner takes only the rules, so none pays."""
        plain, features = self.vocabulary.hole - 1, self.features
        names = list(dict.fromkeys([*self._sample.propositions, *(literals[each][0] for each in features)]))

        def renamed(rule: NumberedRule) -> NumberedRule:
            masks = {True: rule.present & plain, False: rule.absent & plain}
            for feature, bit in features.items():
                if bit & (rule.present | rule.absent):
                    name, holds = literals[feature]
                    masks[holds == bool(bit & rule.present)] |= 1 << names.index(name)
            return rule._replace(present=masks[True], absent=masks[False])

        rules = named_rules(candidate := renumbered(tuple(map(renamed, self.judge.with_endings(self.draft)))), names)
        return replace(assemble(rules, {}), fit=Fit("size", size(candidate), 0, "all", (), rules))

    def _searched(self, kind: Kind) -> Defined:
        assert self.score is not None
        return cast(Defined, self.score.vocabulary.kinds[kind])
