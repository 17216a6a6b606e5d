"""Which edges of a deterministic automaton reach the goal, and which a dead end.

An automaton judges whole words, and a machine ends the episode as soon as it can tell. On finite words the goal is the
first accepted prefix. On infinite words it is the first good prefix, and a dead end the first bad one (Kupferman and
Vardi, 2001). HOA does not say which kind of word is meant, so infinite ones are assumed unless the header does.
Loading warns if finite words would end otherwise, unless a property such as `weak` rules them out. An automaton that
accepts nothing is refused, as is a legend that disagrees with the marks.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from rmlearn.formats.hoa.legend import LEGEND, Legend
from rmlearn.formats.hoa.syntax import FINITE, Automaton, Move
from rmlearn.model.errors import InputError
from rmlearn.model.guards import TRUE, Guard
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import distances_to
from rmlearn.model.work import GUARD_BUDGET

_BUCHI = Guard.of({"0": True})
_ONLY_ON_INFINITE_WORDS = {"weak", "very-weak", "inherently-weak", "terminal"}
"""A translator that reports one of these properties was not given an LTLf formula."""
_STEPS_PER_MOVE = 60
"""What it costs to place one edge in its strongly connected component."""
_IF_LTLF = f"If it was made from an LTLf formula, add the line `{FINITE}` after the first"


class Endings(NamedTuple):
    of: Callable[[Move], Outcome]
    doubt: str | None = None


def endings(automaton: Automaton) -> Endings:
    if (legend := automaton.legend) is not None:
        if disagreement := _disagreement(automaton, legend):
            raise InputError(
                f"the legend and the acceptance disagree, so other tools would read another machine: {disagreement}. "
                f"If the automaton is right, delete the line `{LEGEND}`"
            )
        ends = {legend.accepting: Outcome.GOAL, legend.rejecting: Outcome.DEAD_END}
        return Endings(lambda move: ends.get(move.target, Outcome.INCOMPLETE))
    moves = moves_taken(automaton, Endings(lambda _: Outcome.INCOMPLETE))
    if automaton.is_finite:
        if automaton.acceptance != _BUCHI:
            raise InputError(f"with `{FINITE}`, the acceptance must be `1 Inf(0)`, whose marks say what is final")
        finite = _on_finite_words(automaton, moves)
        if not any(finite.of(move) is Outcome.GOAL for move in moves):
            raise InputError("the automaton accepts no episode")
        return finite
    infinite = _on_infinite_words(automaton, moves)
    if automaton.acceptance == _BUCHI and not automaton.properties & _ONLY_ON_INFINITE_WORDS:
        finite = _on_finite_words(automaton, moves)
        if any(finite.of(move) is not infinite.of(move) for move in moves_taken(automaton, infinite)):
            doubt = f"it is read on infinite words, as for LTL, but on finite ones it would end elsewhere. {_IF_LTLF}"
            return infinite._replace(doubt=doubt)
    return infinite


def _disagreement(automaton: Automaton, legend: Legend) -> str | None:
    """A reader may skip the legend, so the marks alone must accept just the words that reach its goal."""
    if automaton.acceptance != _BUCHI:
        return "the acceptance is not `1 Inf(0)`"
    for role, number in (("goal", legend.accepting), ("dead end", legend.rejecting)):
        if number is not None and number not in automaton.states:
            return f"the legend's {role} is the state {number}, which is not listed"
        if number is not None and any(move.target != number for move in automaton.states[number].moves if move.guard):
            return f"an edge leads out of the state {number}, which is the legend's {role}"
    for number, state in automaton.states.items():
        marked = [0 in state.marks | move.marks for move in state.moves] + [0 in state.marks] * state.stays
        if number != legend.accepting and any(marked):
            return f"the state {number} has an acceptance mark, but is not the legend's goal"
        if number == legend.accepting and not (all(marked) and TRUE.implies(_any_of(state.moves, [number]))):
            return f"the state {number} is the legend's goal, but does not accept all that follows"
    return None


def moves_taken(automaton: Automaton, endings: Endings) -> list[Move]:
    """Those that some episode takes."""
    seen, moves = {automaton.initial}, [move for move in automaton.states[automaton.initial].moves if move.guard]
    for move in moves:
        if move.target not in seen and endings.of(move) is Outcome.INCOMPLETE:
            seen.add(move.target)
            moves += (later for later in automaton.states[move.target].moves if later.guard)
    return moves


def _on_finite_words(automaton: Automaton, moves: list[Move]) -> Endings:
    def accepts(move: Move) -> bool:
        return 0 in move.marks | automaton.states[move.target].marks

    live = _leading_to({move.source for move in moves if accepts(move)}, moves)
    return Endings(lambda move: _outcome(accepts(move), move.target in live))


def _on_infinite_words(automaton: Automaton, moves: list[Move]) -> Endings:
    accepting = _on_cycles(automaton, moves, accepted=True)
    live = _leading_to(accepting, moves)
    if not live:
        raise InputError(f"the automaton accepts no infinite word. {_IF_LTLF}")
    live_moves = [move for move in moves if move.target in live]
    owing = _leading_to(_on_cycles(automaton, live_moves, accepted=False), moves)
    if accepting & owing:
        raise InputError(
            "the automaton has no goal: it states a recurrence, persistence or response property, such as `G F a`, "
            f"`F G a` or `G(a -> F b)`, which a run can satisfy without ever being done. {_IF_LTLF}"
        )
    may_die = {state for state in live if not TRUE.implies(_any_of(automaton.states[state].moves, live))}
    goals, doubt = live - owing - _leading_to(may_die, moves), None
    if owing and accepting - goals:
        # Reach and avoid has no good prefix, but it is the usual way to state a task.
        goals |= accepting
        doubt = (
            "on infinite words no step can settle this property, as with `F a & G !b`. So the goal is read as the step "
            "after which it only remains to avoid dead ends"
        )
    elif not goals:
        doubt = f"this is a safety property, such as `G !a`, so the machine has dead ends but no goal. {_IF_LTLF}"
    return Endings(lambda move: _outcome(move.target in goals, move.target in live), doubt)


def _outcome(is_goal: bool, is_live: bool) -> Outcome:
    return Outcome.GOAL if is_goal else Outcome.INCOMPLETE if is_live else Outcome.DEAD_END


def _any_of(moves: list[Move], targets: Collection[int]) -> Guard:
    return Guard(tuple(term for move in moves if move.target in targets for term in move.guard.terms))


def _leading_to(states: set[int], moves: Iterable[Move]) -> set[int]:
    return set(distances_to(dict.fromkeys(states, 0), ((move.source, move.target) for move in moves)))


def _on_cycles(automaton: Automaton, moves: list[Move], accepted: bool) -> set[int]:
    """The states of the components in which a run can stay for ever and be accepted, or else be rejected."""
    names = automaton.acceptance.propositions
    # A shorter cycle can only do better by leaving out a set that counts against it.
    unwanted = {name for term in automaton.acceptance.terms for name in (term.absent if accepted else term.present)}

    def sets_of(move: Move) -> frozenset[str]:
        marks = move.marks | automaton.states[move.source].marks
        return frozenset(name for name in names if (int(name.lstrip("!")) in marks) != name.startswith("!"))

    def has_cycle(component: list[Move]) -> bool:
        parts = [component]
        while parts:
            sets = list(map(sets_of, part := parts.pop()))
            if automaton.acceptance.holds(recurring := frozenset().union(*sets)) == accepted:
                return True
            for name in sorted(recurring & unwanted):
                rest = [move for move, own in zip(part, sets, strict=True) if name not in own]
                _charge(len(part) * (_STEPS_PER_MOVE + len(names)))
                parts += _components(rest)
        return False

    _charge(len(moves) * len(names))
    return {move.source for component in _components(moves) if has_cycle(component) for move in component}


def _charge(steps: int) -> None:
    if budget := GUARD_BUDGET.get():
        budget.spend(steps)


def _components(moves: list[Move]) -> Iterator[list[Move]]:
    """The moves within each strongly connected component that has any."""
    import networkx as nx

    graph = nx.DiGraph((move.source, move.target) for move in moves)
    component = {state: n for n, states in enumerate(nx.strongly_connected_components(graph)) for state in states}
    inside: dict[int, list[Move]] = {}
    for move in moves:
        if component[move.source] == component[move.target]:
            inside.setdefault(component[move.source], []).append(move)
    return iter(inside.values())
