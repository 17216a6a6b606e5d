"""Drafts that are written down at once, and not searched for."""

from __future__ import annotations

from itertools import compress

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.candidates import STAY, Candidate, NumberedRule
from rmlearn.learn.search.drafts import bits, replaced, tested
from rmlearn.learn.search.literals.counters import Counters
from rmlearn.learn.search.literals.counters.economies import Change, Economy, Effect, Test, economy
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.kernel import ALL, DEAD_END, GOAL, PAID
from rmlearn.learn.search.vocabulary import Vocabulary


def economies(draft: Candidate, vocabulary: Vocabulary) -> dict[int, Economy]:
    """Those that it tests, by their bits."""
    return {bit: vocabulary.feature(bit)[1] for bit in bits(tested(draft)) if bit > vocabulary.hole}


def followed(draft: Candidate, before: Candidate, vocabulary: Vocabulary) -> Candidate:
    """One feature has given way to another. Those that had its counters now have the new one's."""
    now, then = economies(draft, vocabulary), economies(before, vocabulary)
    for old, new in zip(then.keys() - now.keys(), now.keys() - then.keys(), strict=False):
        effects, maxima = [each for each in now[new].effects if each.changes], dict(now[new].maxima)
        for bit, other in now.items():
            if bit != new and other.is_part_of(then[old]) and dict(other.maxima).keys() <= maxima.keys():
                follower = economy([other.effects[0], *effects], maxima)
                draft = replaced(draft, bit, vocabulary.bit(Counters, follower)) if follower else draft
    return draft


def prize_rules(draft: Candidate, score: Endings) -> list[int]:
    """The places of those that reach the goal, or that pay more than usual in a task without one."""
    verdicts, lanes = score.verdicts(draft)[: len(draft)], score.counting.lanes
    wins = (
        verdicts[:, [GOAL]] if lanes.sample.goals else verdicts[:, PAID + 1 :] & (lanes.amounts[1:] > lanes.amounts[:1])
    )
    return [place for place, own in enumerate(wins) if own.any()]


def capped(draft: Candidate, vocabulary: Vocabulary, most: int) -> Candidate:
    """With counters that count no further."""
    for bit, each in economies(draft, vocabulary).items():
        maxima = tuple((counter, min(own or most, most)) for counter, own in each.maxima)
        draft = replaced(draft, bit, vocabulary.bit(Counters, each._replace(maxima=maxima)))
    return draft


def for_each_event(judge: Endings) -> Candidate:
    """A rule for each proposition, the rarest first, and one for the other steps. It remembers nothing."""
    sample = judge.counting.lanes.sample
    shares = list(zip(sample.masks, sample.frequencies, strict=True))
    masks = sorted(bits(judge.vocabulary.hole - 1), key=lambda bit: sum(share for mask, share in shares if mask & bit))
    return tuple(NumberedRule(0, mask, 0, None, STAY) for mask in (*masks, 0))


def plain_endings(judge: Endings) -> Candidate:
    """The events that always end the episode alike. Without their rules, counters would go after those endings too."""
    steps = judge.steps(draft := for_each_event(judge))
    is_sure = [own[ALL] and own[ALL] in (own[GOAL], own[DEAD_END]) for own in steps]
    return tuple(rule for rule in compress(draft, is_sure) if rule.present)


def first_times(judge: Endings) -> Candidate:
    """For events that are paid otherwise the first time, if there are several. A descent adds only one rule a step."""
    if not judge.counting.lanes.sample.levels:
        return ()
    *plain, _ = for_each_event(judge)
    flags = (Effect(rule.present.bit_length() - 1, (Test(0, 1, False),), (Change(0, 1),)) for rule in plain)
    firsts = [NumberedRule(0, judge.vocabulary.bit(Counters, Economy((f,), ((0, 1),))), 0, None, STAY) for f in flags]
    draft = (*firsts, *plain, NumberedRule(0, 0, 0, None, STAY))
    verdicts, steps = judge.verdicts(draft).tolist(), judge.steps(draft)[:, ALL]
    idle, later = verdicts[len(draft) - 1], dict(zip(plain, verdicts[len(firsts) :], strict=False))
    # An event that never came again is taken to be like the others.
    later = {rule: later[rule] if steps[draft.index(rule)] else idle for rule in plain}
    bonuses = [rule for rule, own, rest in zip(firsts, verdicts, later.values(), strict=False) if own != rest]
    return (*bonuses, *(r for r in plain if later[r] != idle)) if len(bonuses) >= tuning.FEWEST_BONUSES else ()
