"""Another learner on one trace file: `python benchmarks/peer.py NAME TRACES`. Prints its automaton as JSON.

Each gets its fair best: empty steps are dropped, every proper prefix is given as incomplete, and missing transitions
stay where they are.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import rmlearn

Examples = dict[tuple[str, ...], str]
Automaton = list[dict[str, Any]]
"""For each state, the initial one first: its `outcome`, and the `next` state on each symbol."""

NAMES = ("AALpy", "dfa-identify")
_WORDS_AT_A_TIME = 10


def symbols(trace: rmlearn.Trace) -> tuple[str, ...]:
    return tuple(json.dumps(sorted(label)) for label in trace.labels if label)


def fits(automaton: Automaton, trace: rmlearn.Trace, knows_dead_ends: bool) -> bool:
    state, outcomes = 0, ["incomplete"]
    for symbol in symbols(trace):
        state = automaton[state]["next"].get(symbol, state)
        outcomes.append(automaton[state]["outcome"])
    expected = trace.outcome if knows_dead_ends or trace.outcome == "goal" else "incomplete"
    return outcomes[-1] == expected and set(outcomes[:-1]) <= {"incomplete"}


def with_aalpy(examples: Examples) -> Automaton:
    from aalpy.learning_algs import run_EDSM

    model = run_EDSM(list(examples.items()), "moore", input_completeness="self_loop", print_info=False)
    states = list(dict.fromkeys([model.initial_state, *model.states]))
    return [
        {"outcome": state.output, "next": {symbol: states.index(to) for symbol, to in state.transitions.items()}}
        for state in states
    ]


def with_dfa_identify(examples: Examples) -> Automaton:
    from dfa import dfa2dict
    from dfa_identify import find_dfa

    # It is far faster when given only the words that it gets wrong, a few at a time, than all at once.
    words = sorted(examples, key=len)
    alphabet = frozenset(symbol for word in words for symbol in word)
    given: dict[bool, list[tuple[str, ...]]] = {True: [], False: []}
    wrong, size = [word for word in words if examples[word] == "goal"], 1
    while wrong:
        for word in wrong[:_WORDS_AT_A_TIME]:
            given[examples[word] == "goal"].append(word)
        found = find_dfa(given[True], given[False], bounds=(size, None), order_by_stutter=True, alphabet=alphabet)
        size = len(found.states())
        wrong = [word for word in words if found.label(word) != (examples[word] == "goal")]
    table, start = dfa2dict(found)
    states = list(dict.fromkeys([start, *table]))
    return [
        {"outcome": "goal" if accepts else "incomplete", "next": {s: states.index(to) for s, to in moves.items()}}
        for accepts, moves in map(table.get, states)
    ]


def main(name: str, path: str) -> None:
    examples: Examples = {}
    for trace in rmlearn.read_traces(path):
        word = symbols(trace)
        examples |= {word[:length]: "incomplete" for length in range(len(word))} | {word: str(trace.outcome)}
    sys.setrecursionlimit(100_000)
    print(json.dumps(dict(zip(NAMES, (with_aalpy, with_dfa_identify), strict=True))[name](examples)))


if __name__ == "__main__":
    main(*sys.argv[1:])
