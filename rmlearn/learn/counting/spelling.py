"""From a draft's economies to one set of counters, each named after what it counts, and to rules that compare them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from rmlearn.learn.counting.drafts import economies
from rmlearn.learn.hypothesis.assembly import named_rules
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule
from rmlearn.learn.search.drafts import bits
from rmlearn.learn.search.literals.counters.economies import EVERY_STEP, Economy, Effect
from rmlearn.learn.search.scores.endings import Endings
from rmlearn.model import counters as model
from rmlearn.model.ceilings import tight
from rmlearn.model.guards import Term
from rmlearn.model.machines import Rule
from rmlearn.model.renaming import free_name

_EVENTS_IN_A_NAME = 2


def spelt(draft: Candidate, score: Endings) -> tuple[model.Counters, tuple[Rule, ...]]:
    vocabulary, events = score.vocabulary, score.counting.lanes.sample.propositions
    maxima, effects = dict[str, int | None](), list[model.Effect]()
    names: dict[Economy, dict[int, str]] = {}
    features = economies(draft, vocabulary)
    for feature in sorted(features.values(), key=lambda each: -len(each.maxima)):
        if whole := next(filter(feature.is_part_of, names), None):
            names[feature] = names[whole]
            continue
        names[feature] = own = {}
        for counter, most in feature.maxima:
            own[counter] = free_name(_name(counter, feature, events), {*maxima, *events})
            maxima[own[counter]] = most or None
        for effect in (each for each in feature.in_order if each.changes):
            changes = {own[counter]: amount or None for counter, amount in effect.changes}
            effects.append(model.Effect.of(_term(effect, own, events).literals, changes))

    def named(rule: NumberedRule) -> Rule:
        [plain] = named_rules((rule._replace(present=rule.present & vocabulary.hole - 1),), events)
        when = plain.when
        for feature in (features[bit] for bit in bits(rule.present) if bit in features):
            when = when.both(_term(feature.effects[0].question, names[feature], events))
        return replace(plain, when=when)

    rules = list(map(named, draft))
    for place, rule in enumerate(rules):
        earlier = (each.when for each in rules[:place] if each.source in (None, rule.source))
        rules[place] = replace(rule, when=reduce(_apart_from, earlier, rule.when))
    counters = model.Counters(maxima, tuple(effects)).behind(name for rule in rules for name in rule.when.literals)
    flags = {name: 1 for name, most in tight(counters).maxima.items() if most == 1}
    return replace(counters, maxima={**counters.maxima, **flags}), tuple(rules)


def _apart_from(own: Term, earlier: Term) -> Term:
    """Edges would be told apart by comparisons that cannot both hold, since to a guard those are unrelated names."""
    compared = [(found, holds) for name, holds in own.literals.items() if (found := model.Comparison.spelt_by(name))]

    def follows(name: str, holds: bool) -> bool:
        if (other := model.Comparison.spelt_by(name)) is None:
            return own.literals.get(name) == holds
        return any(
            it[0] == other[0] and sign == holds and (it >= other if holds else it <= other) for it, sign in compared
        )

    left = [(name, holds) for name, holds in earlier.literals.items() if not follows(name, holds)]
    is_needed = len(left) == 1 and own.meets(earlier) and len(earlier.literals.items() - own.literals.items()) > 1
    return own.both(Term.of({left[0][0]: not left[0][1]})) if is_needed else own


def _term(effect: Effect, names: dict[int, str], events: Sequence[str]) -> Term:
    compared = {model.Comparison(names[counter], least).name: holds for counter, least, holds in effect.tests}
    literals = [(effect.event, True), *effect.setting]
    return Term.of({events[event]: holds for event, holds in literals if event != EVERY_STEP} | compared)


def _is_a_flag(counter: int, feature: Economy) -> bool:
    """It holds 1 at most, or nothing would tell that from more."""
    is_spent = any(cost.counter == counter for each in feature.effects for cost in each.costs)
    highest = max(test.least for each in feature.effects for test in each.needs if test.counter == counter)
    return dict(feature.maxima)[counter] == 1 or (highest == 1 and not is_spent)


def _name(counter: int, feature: Economy, events: Sequence[str]) -> str:
    """Such as `chop_count`, `had_key` and `steps_since_dock`. Where one event fills several, `pot_with_onion_count`."""

    def fillers(counter: int) -> str:
        return _either(feature.sources(counter), events)

    sources = feature.sources(counter)
    if any(each.event == EVERY_STEP for each in sources):
        since = _either(feature.starts_of_a_timer(counter), events)
        return f"steps_since_{since}" if since else "steps"
    what, needs = fillers(counter), (fillers(each.counter) for each in sources[0].needs if each.holds)
    if sum(fillers(other) == what for other, _ in feature.maxima) > 1:
        what += next((f"_with_{each}" for each in needs if each not in ("", what)), "")
    return f"had_{what}" if _is_a_flag(counter, feature) else f"{what}_count"


def _either(effects: Sequence[Effect], events: Sequence[str]) -> str:
    named = sorted({events[each.event] for each in effects if each.event != EVERY_STEP})
    return "_or_".join(named) if len(named) <= _EVENTS_IN_A_NAME else f"{named[0]}_etc"
