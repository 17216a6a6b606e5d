"""One task's verdict: each rival faces the traces, and the odds of those that fit and disagree are added up."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import gt
from typing import NamedTuple

from rmlearn.model.notation import reward_text
from rmlearn.model.questions import Question, Untried
from rmlearn.model.stacks import position_text
from rmlearn.verdicts.changes import Change
from rmlearn.verdicts.counted_episodes import CountedEpisodes
from rmlearn.verdicts.disagreements import Episodes, Labels
from rmlearn.verdicts.places import Node, Place, moves_along
from rmlearn.verdicts.record import Record
from rmlearn.verdicts.rivals import Rival

ODDS_THAT_LEAVE_IT_OPEN = 0.2
"""Of all the rivals together. Their odds are on the high side, so far fewer settled machines than this are wrong."""
MOST_DOUBTS, _DOUBTS_TO_CHOOSE_FROM = 3, 30
_EPISODES_BEFORE_A_SEARCH = 12
"""Many rivals that get past these are the machine itself in another form, which is quicker to show than to replay."""
_ODDS_DESPITE_ONE_MISFIT = 0.25
"""Where some outcomes are known to be wrong, so may be the one that alone speaks against a smaller machine."""
_PER_NEEDLESS_REPEAT, _SUCCESSES_TO_WEIGH = 0.85, 500
"""Only the agent's behaviour speaks against such a rival, so it takes ten episodes or more to outweigh one."""


class Doubt(NamedTuple):
    rival: Rival
    """Its odds are those after the traces."""
    start: Node
    labels: Labels


class Hearing:
    def __init__(self, record: Record, may_misjudge_one: bool) -> None:
        self._record, self._may_misjudge_one = record, may_misjudge_one
        self.episodes = CountedEpisodes(record) if record.places.counters else Episodes(record)
        self.doubts: list[Doubt] = []
        self._shown: list[Labels] = []
        self._upheld: set[Hashable] = set()

    @property
    def is_open(self) -> bool:
        """On thin evidence any rival will do, since it stands for many that were not tried."""
        odds = sum(doubt.rival.odds for doubt in self.doubts)
        return bool(self.doubts) and (odds >= ODDS_THAT_LEAVE_IT_OPEN or self._record.is_thin)

    def hear(self, rivals: Iterable[Rival], until_it_is_plain: bool = False) -> None:
        for rival in rivals:
            if until_it_is_plain and sum(doubt.rival.odds >= 1 for doubt in self.doubts) >= MOST_DOUBTS:
                return
            if rival.claim not in self._upheld and (doubt := self._doubt_from(rival)):
                self.doubts.append(doubt)
                self._upheld.update(filter(None, [rival.claim]))

    def take_as_fitting(self, rivals: Iterable[Rival]) -> None:
        for rival in rivals:
            assert isinstance(rival.change, Node)
            if labels := self.episodes.disagreement(rival.change, None, rival.names):
                self.doubts.append(Doubt(rival, rival.change, labels))

    def _doubt_from(self, rival: Rival) -> Doubt | None:
        record, change = self._record, rival.change if isinstance(rival.change, Change) else None
        start = rival.change if isinstance(rival.change, Node) else rival.change.applied_to(record.places)
        if start.has_ended:
            return None
        odds, labels = rival.odds, None
        for count, episode in enumerate(record.concerned_by(change), 1):
            record.places.budget.check()
            if not record.is_fitted(episode, start):
                if not (self._may_misjudge_one and odds >= 1):
                    return None
                odds, rival = _ODDS_DESPITE_ONE_MISFIT, replace(rival, spares=None)
            if count == _EPISODES_BEFORE_A_SEARCH and not (
                labels := self.episodes.disagreement(start, change, rival.names)
            ):
                return None
        labels = labels or self.episodes.disagreement(start, change, rival.names)
        # A machine that reads on past the end of a word is no rival.
        if not labels or (labels[-1] == record.end_marker and not start.along(labels)[-1].has_ended):
            return None
        odds = self._without_luck(odds, rival) if odds < 1 else _PER_NEEDLESS_REPEAT ** self._needless_repeats(start)
        return Doubt(replace(rival, odds=odds, luck=None), start, labels)

    def _needless_repeats(self, rival: Node) -> int:
        """The successes that, were the rival right, went back to do again what had counted already.

        A needless step that nearly every episode takes does not count, since a habit or the world would explain it.
        """
        successes = [each.labels for each in self._record.episodes[:_SUCCESSES_TO_WEIGH] if each.succeeds]
        self._record.places.budget.charge(4 * sum(map(len, successes)))
        early, spared = 0, []
        for labels in successes:
            ours, theirs = (moves_along(start, labels) for start in (self._record.places.start, rival))
            spared.append(sum(ours) - sum(theirs))
            early += spared[-1] > 0 and any(map(gt, theirs, ours))
        longer, shorter = sum(moves > 0 for moves in spared), sum(moves < 0 for moves in spared)
        return max(0, (early if 2 * longer > len(spared) else longer) - shorter)

    def _without_luck(self, odds: float, rival: Rival) -> float:
        """The less likely a wrong rival was to fit the successes that tested it, the likelier it is to be right."""
        if rival.luck and isinstance(change := rival.change, Change):
            for episode in self._record.concerned_by(change):
                if episode.succeeds and (chances := self._record.chances(change, episode)):
                    if (luck := rival.luck(episode, len(chances))) <= odds:
                        return 1
                    odds /= luck
        return odds

    def questions(self) -> tuple[Question, ...]:
        return tuple(islice(self.further_questions(_DOUBTS_TO_CHOOSE_FROM), MOST_DOUBTS))

    def further_questions(self, among: int | None = None) -> Iterator[Question]:
        """The likeliest first, and none that an earlier episode would settle along the way."""
        ranked = sorted(self.doubts, key=lambda each: (-round(math.log(each.rival.odds)), len(each.labels)))
        for doubt in ranked[:among]:
            if not any(self.episodes.steps_until_they_differ(doubt.start, labels) for labels in self._shown):
                self._shown.append(doubt.labels)
                yield self._question(doubt)

    def _question(self, doubt: Doubt) -> Question:
        record, (rival, start, labels) = self._record, doubt
        ours, theirs = record.places.start.along(labels), start.along(labels)
        rewards = tuple(node.pays[label] for node, label in zip(ours, labels, strict=False))
        outcome, paid = theirs[-1].outcome, theirs[-2].pays[labels[-1]]
        claim = f"pays {reward_text(paid)}" if outcome is ours[-1].outcome else f"says {outcome}"
        steps = record.places.counters.plain(labels)
        untried = tuple(
            Untried(step, steps[step - 1], position_text(place.stack))
            for step, (place, label) in enumerate(zip(ours, labels, strict=False), 1)
            if isinstance(place, Place) and not all(record.tries(frame, label) for frame in place.readers)
        )
        return Question(
            record.task,
            steps,
            ours[-1].outcome,
            rewards if record.has_rewards else None,
            "rival",
            f"another machine that fits {claim}: {rival.describe()}",
            untried,
            record.is_labelled,
        )
