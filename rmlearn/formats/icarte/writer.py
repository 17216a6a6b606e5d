"""Writing the text format of Toro Icarte's `reward_machines`.

Its loader keeps one edge between two states, merges all terminal states, and ends the episode where no edge applies.
So staying is written out, and a second edge to the same place goes to a stand-in: a copy of the state, or for an
ending a state that leads on to the terminal one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.icarte.legend import Legend, letters_for
from rmlearn.formats.icarte.reader import read_icarte
from rmlearn.model.guards import FALSE, TRUE, Guard, GuardTooLarge
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine

_MOST_TERMS_TO_STAY = 16
"""The complement of a state's guards can be exponentially long."""

_Place = tuple[str, int]
"""A state, and 0 for itself or the number of a stand-in."""
_Row = tuple[_Place, Guard, float]


def to_icarte(flat: Library) -> str:
    task = flat.task()
    machine, letters = flat.machines[task], letters_for(flat.propositions)
    finals = [state for state in (machine.accepting, machine.rejecting) if state is not None]
    rows = {state: list(_rows(machine, state)) for state in machine.states if state not in finals}
    stand_ins = dict.fromkeys(place for ways in rows.values() for place, _, _ in ways if place[1])
    number = {place: n for n, place in enumerate([*((state, 0) for state in (*rows, *finals)), *stand_ins])}
    legend = Legend.of(
        flat,
        propositions={letter: name for name, letter in letters.items()},
        states={n: state for (state, _), n in number.items()},
        accepting=machine.accepting,
        rejecting=machine.rejecting,
    )
    lines = [
        f"{number[machine.initial, 0]} # initial state; {legend.comment()}",
        f"{[number[state, 0] for state in finals]} # terminal states",
    ]
    size = 0
    for (state, stand_in), source in number.items():
        for target, guard, reward in rows.get(state, [((state, 0), TRUE, 0.0)] if stand_in else []):
            paid = repr(reward).removesuffix(".0")
            lines.append(f"({source},{number[target]},{_formula(guard, letters)!a},ConstantRewardFunction({paid}))")
            limits.check_export(size := size + len(lines[-1]))
    return limits.read_back("\n".join(lines) + "\n", partial(read_icarte, task=task))


def _rows(machine: Machine, state: str) -> Iterator[_Row]:
    guards: dict[tuple[str, float], Guard] = {}
    for edge in machine.outgoing[state]:
        if edge.guard:
            action = edge.target, machine.reward_of(edge)
            guards[action] = Guard(guards.get(action, FALSE).terms + edge.guard.terms)
    idle = state, float(machine.idle_reward)
    guards.pop(idle, None)
    staying = _otherwise(list(guards.values()))

    # Staying has the first claim on the state itself, and the goal has the first claim on the terminal state.
    claims: Counter[str | None] = Counter({state: int(bool(staying))})
    places: dict[tuple[str, float], _Place] = {}
    for target, reward in sorted(guards, key=lambda action: action[0] != machine.accepting):
        claimed = None if target in (machine.accepting, machine.rejecting) else target
        places[target, reward] = target, claims[claimed]
        claims[claimed] += 1
    yield from ((places[action], guard, action[1]) for action, guard in guards.items())
    if staying:
        yield (state, 0), staying, idle[1]


def _otherwise(guards: list[Guard]) -> Guard:
    """Where none of them holds. If that is long to spell out, true does as well: the first edge that applies wins."""
    rest = TRUE
    with suppress(GuardTooLarge):
        for term in (term for guard in guards for term in guard.terms):
            rest -= Guard((term,))
            if len(rest.terms) > _MOST_TERMS_TO_STAY:
                return TRUE
        return rest.simplified()
    return TRUE


def _formula(guard: Guard, letters: Mapping[str, str]) -> str:
    return "|".join(
        "&".join(("" if value else "!") + letters[name] for name, value in term.literals.items()) or "True"
        for term in guard.terms
    )
