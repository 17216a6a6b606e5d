"""The safe side, for counters: no prize without the steps that every success took, though no outcome says so."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from rmlearn.learn.counting.drafts import economies, prize_rules
from rmlearn.learn.hypothesis.candidates import STAY, Candidate, NumberedRule
from rmlearn.learn.hypothesis.description.length import description_of
from rmlearn.learn.hypothesis.description.successes import Successes
from rmlearn.learn.search.drafts import replaced
from rmlearn.learn.search.literals.counters import Counters
from rmlearn.learn.search.literals.counters.economies import EVERY_STEP, NEVER, Change, Economy, Effect, Test, economy
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.learn.search.scores.endings.kernel import GOAL, PAID
from rmlearn.learn.search.vocabulary import Vocabulary

_NEVER_TRUE = Economy((Effect(NEVER),), ((0, 1),))


def made_safe(draft: Candidate, judge: Endings) -> Candidate:
    """It misjudges no more episodes than before."""
    errors = len(judge.misjudged(draft))
    draft = _without_last_changes(draft, judge, errors)
    landmarks = Successes(description_of(judge.counting.lanes.sample)).landmarks()
    for event, place in product(landmarks, prize_rules(draft, judge)):
        own = economies(draft[place : place + 1], judge.vocabulary)
        # An event that fills a stock is in every success for that reason, even if others could fill it too.
        is_explained = any(_fills(event, each) for feature in own.values() for each in feature.effects)
        if not is_explained and _wins_without(event, draft, place, judge):
            rules = _requiring(event, draft[place], judge.vocabulary)
            options = ((*draft[:place], rule, *draft[place + 1 :]) for rule in rules)
            draft = next((each for each in options if len(judge.misjudged(each)) <= errors), draft)
    return draft


def _without_last_changes(draft: Candidate, judge: Endings, errors: int) -> Candidate:
    """No episode shows what becomes of the counters on the step that ends it."""
    for bit, ((first, *others), maxima) in economies(draft, judge.vocabulary).items():
        if all(rule.target < STAY for rule in judge.with_endings(draft) if rule.present & bit):
            testing = Economy((first.question, *others), maxima)
            plainer = replaced(draft, bit, judge.vocabulary.bit(Counters, testing))
            draft = plainer if len(judge.misjudged(plainer)) <= errors else draft
    return draft


def _fills(event: int, effect: Effect) -> bool:
    return effect.event == event and any(amount > 0 for _, amount in effect.changes)


def _wins_without(event: int, draft: Candidate, place: int, judge: Endings) -> bool:
    """Whether that rule would still win some recorded prize, had the event never come."""
    vocabulary = judge.vocabulary
    for bit, (effects, maxima) in economies(draft, vocabulary).items():
        others = tuple(each._replace(event=NEVER) if each.event == event else each for each in effects)
        draft = replaced(draft, bit, vocabulary.bit(Counters, Economy(others, maxima)))
    steps = judge.steps(replaced(draft, 1 << event, vocabulary.bit(Counters, _NEVER_TRUE)))[place]
    return bool(steps[GOAL] or steps[PAID + 1 :].any())


def _requiring(event: int, rule: NumberedRule, vocabulary: Vocabulary) -> Iterator[NumberedRule]:
    """With a flag for an attempt that could be paid for, or else for any."""
    for bit, (effects, maxima) in economies((rule,), vocabulary).items():
        flag = 1 + max(dict(maxima))
        first, *others = (each.changing(flag, 1) if each.event == event and each.needs else each for each in effects)
        if new := economy([first.testing(Test(flag, 1)), *others], {**dict(maxima), flag: 1}):
            yield from replaced((rule,), bit, vocabulary.bit(Counters, new))
    had = Economy((Effect(EVERY_STEP, (Test(0, 1),)), Effect(event, (), (Change(0, 1),))), ((0, 1),))
    yield rule._replace(present=rule.present | vocabulary.bit(Counters, had))
