"""What a draft has to gain in likelihood to be worth its rules."""

from __future__ import annotations

from rmlearn.learn.hypothesis.candidates import ACCEPT, Candidate
from rmlearn.learn.search.scores.belief.graph import graph_of

PRICE_OF_A_RULE, PRICE_OF_A_LITERAL, PRICE_OF_A_PROPOSITION = 5.5, 6.0, 2.0
"""In nats. A rule comes with one literal or call. The best of hundreds that could be added seldom gains it by luck."""
PRICE_OF_A_QUIRK = 40.0
"""For a state that is a trap, and for a rule that acts on an echo or on an empty step. They gain this much just from
quirks of the agent: the first takes in its less eager episodes, and the others time its way to the next object.
A relapse is no quirk: it falls back once a condition is over that held beside the event that led into the state."""
PRICE_OF_A_REPEAT = 8.0
"""On top, for a step onward on the very event that led into its state. A second detection filters out false alarms."""


def price_of(draft: Candidate, lasting: int) -> float:
    """`lasting` has the propositions that tend to hold for several steps. One that led into a state echoes there."""
    (entering, _, traps), tested = graph_of(draft), 0
    price = PRICE_OF_A_RULE * len(draft) + PRICE_OF_A_QUIRK * traps
    for state, present, absent, call, target in draft:
        tested |= (literals := present | absent)
        if literals & (literals - 1) or call:
            price += PRICE_OF_A_LITERAL * (literals.bit_count() - (call is None))
        if repeated := present & entering.get(state, 0):
            is_onward = target > state or target == ACCEPT
            price += PRICE_OF_A_QUIRK if repeated & lasting else PRICE_OF_A_REPEAT * is_onward
        elif not (present or call):
            is_a_relapse = ACCEPT != target < state and any(
                rule.target == state and rule.present.bit_count() > 1 and rule.present & absent & lasting
                for rule in draft
            )
            price += 0 if is_a_relapse else PRICE_OF_A_QUIRK
    return price + PRICE_OF_A_PROPOSITION * tested.bit_count()
