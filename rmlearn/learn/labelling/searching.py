"""The search for one task's definitions, along with a machine that uses them."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Any, cast

from rmlearn.learn.budget import SECOND, Budget, Stopped
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule, renumbered, size
from rmlearn.learn.request import Request
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import bits, replaced, tested
from rmlearn.learn.search.lanes import Episode, Lanes
from rmlearn.learn.search.literals.defined import Defined
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.restarts import search
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.counting import Counting
from rmlearn.learn.search.vocabulary import Feature, Kind, Vocabulary
from rmlearn.learn.search.working_set import in_turns, on_a_working_set
from rmlearn.model.definitions import Definition
from rmlearn.model.machines import Fit, Machine
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

EPISODES_TO_START_WITH, STEPS_TO_START_WITH = 600, 500_000
"""Whichever comes first. Six facts count as a step."""
MISJUDGED_EPISODES_ADDED = 64
SECONDS_TO_WIND_UP = 0.3
"""So that a search that used up its time still hands over what it has."""
WORK_FOR_DEFINITIONS = 25 * SECOND
"""Without a time limit. A machine that is too large for this search may yet be found by the learner's."""
TASKS_THAT_MAY_FAIL = 2
"""More tasks share that much work. The large ones among them may need only to call the small ones."""
SHARE_WORTH_A_DEFINITION = 0.005
"""Of the loss, for each nat of its price, where nothing fits. One that gains less would only hamper the learner."""


class TaskSearch:
    """`draft` is the best so far, also after the time has run out. The `known` features are other tasks'."""

    def __init__(
        self,
        traces: Sequence[Trace],
        kinds: Sequence[type[Defined]],
        known: Sequence[Feature],
        request: Request,
        budget: Budget,
    ) -> None:
        self._request, self._kinds, self._known, self._budget = request, kinds, known, budget
        self._random = random.Random(request.seed)
        traces = self._random.sample(in_own_order(traces), len(traces))
        plain = [trace.with_labels(trace.labels) for trace in traces]
        data = TaskData(plain, request.leniency, request.clock, request.fatal)
        words = ((trace, word) for trace, word in zip(traces, map(data.word, plain), strict=True) if word)
        self._episodes = in_turns((word.outcome, Episode.of(trace, word)) for trace, word in words if word.letters)
        self._sample = data.sample
        self.draft: Candidate = ()
        self._vocabulary = Vocabulary([Propositions(count := len(self._sample.propositions))], count)
        self._score: Endings | None = None
        """That of the latest working set."""

    def run(self) -> None:
        request, budget = self._request, self._budget
        work = WORK_FOR_DEFINITIONS * min(1, TASKS_THAT_MAY_FAIL / len(request.tasks))
        sizes = (len(each.facts) + sum(map(len, each.facts)) / 6 for each in self._episodes[:EPISODES_TO_START_WITH])
        first = range(len(list(takewhile(lambda size: size < STEPS_TO_START_WITH, accumulate(sizes)))) + 1)
        with suppress(Stopped), budget.allowing(math.inf if request.uses_all_the_time else work):
            first = first[: len(self._episodes)]
            *_, self.draft = (
                (),
                *on_a_working_set(first, self.draft, self._search, self._misjudged, MISJUDGED_EPISODES_ADDED),
            )
        budget.clock = request.clock.extended(SECONDS_TO_WIND_UP)
        if self._score and not self.fits:
            thrift = max(1, SHARE_WORTH_A_DEFINITION * self._score.loss(self.draft))
            self.draft = Descent(Endings(self._score.counting, thrift=thrift)).polished(self.draft)

    @cached_property
    def judge(self) -> Endings:
        """It counts the errors on all the episodes."""
        is_whole = self._score and len(self._score.counting.lanes.episodes) == len(self._episodes)
        counting = self._score.counting if self._score and is_whole else self._counting(self._episodes)
        return Endings(counting, self._allowed(len(self._episodes)), counts_errors=True)

    @property
    def fits(self) -> bool:
        return bool(self.draft) and self.judge.fits(self.draft)

    @property
    def features(self) -> dict[Feature, int]:
        """Those of the draft that need a definition, with their bits."""
        return {self._vocabulary.feature(bit): bit for bit in bits(tested(self.draft)) if bit > self._vocabulary.hole}

    def with_features(self, kind: Kind, new: Mapping[Any, Any]) -> Candidate:
        """The draft, with those of its features replaced."""
        draft = self.draft
        for (its, feature), bit in self.features.items():
            if its is kind and feature in new:
                draft = replaced(draft, bit, self._vocabulary.bit(kind, new[feature]))
        return draft

    def definition(self, kind: Kind, feature: Any) -> Definition:
        return self._searched(kind).definition(feature)

    def heed_the_successes(self, kind: Kind) -> list[Feature]:
        """Narrow the draft's features to what the agent chose. Returns those, and any that every success passes."""
        if self._score is None:
            return []
        literals = tuple(literal for rule in self.draft for literal in self._vocabulary.guard(kind, rule))
        errors = len(self.judge.misjudged(self.draft))
        shown = self._searched(kind).shown_by_successes(
            literals, lambda new: len(self.judge.misjudged(self.with_features(kind, new))) <= errors
        )
        self.draft = self.with_features(kind, shown)
        return [(kind, feature) for feature in shown.values()]

    def machine(self, literals: Mapping[Feature, tuple[str, bool]]) -> Machine:
        """Given each feature as a name, and whether it has to hold. The learner takes only the rules, so none pays."""
        plain, features = self._vocabulary.hole - 1, self.features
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

    def _search(self, numbers: Sequence[int], start: Candidate) -> Iterator[Candidate]:
        counting, allowed = self._counting([self._episodes[number] for number in numbers]), self._allowed(len(numbers))
        self._score = Endings(counting, allowed)
        for draft in search(start, self._score, self._random):
            self.draft = draft
        # Entropy also pays for rules that merely make a wrong outcome less surprising.
        yield Descent(Endings(counting, allowed, counts_errors=True)).polished(self.draft) if allowed else self.draft

    def _misjudged(self, draft: Candidate) -> Sequence[int]:
        """With noise those would mostly be the wrong ones."""
        is_worth_more = self._score and not self._sample.max_wrong_traces and self._score.fits(draft)
        return list(map(int, self.judge.misjudged(draft))) if is_worth_more else []

    def _counting(self, episodes: Sequence[Episode]) -> Counting:
        lanes, budget = Lanes(episodes, self._sample), self._budget
        kinds = (kind(lanes, [each for its, each in self._known if its is kind], budget) for kind in self._kinds)
        return Counting(
            lanes, self._vocabulary.over([Propositions(len(self._sample.propositions), lanes), *kinds]), budget
        )

    def _searched(self, kind: Kind) -> Defined:
        assert self._score is not None
        return cast(Defined, self._score.vocabulary.kinds[kind])

    def _allowed(self, episodes: int) -> int:
        spare = self._sample.max_wrong_traces - self._sample.already_set_aside
        return math.ceil(spare * episodes / len(self._episodes))
