"""A flat machine as a complete, deterministic Büchi automaton, which accepts the words that reach the goal."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.hoa.grammar import quoted
from rmlearn.formats.hoa.legend import LEGEND, Legend, staying
from rmlearn.formats.hoa.reader import read_hoa
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library


def to_hoa(flat: Library) -> str:
    task = flat.task()
    machine = flat.machines[task]
    index = {name: n for n, name in enumerate(flat.propositions)}
    number: dict[str | None, int] = {state: n for n, state in enumerate(machine.states)}
    legend = Legend.of(flat, accepting=number.get(machine.accepting), rejecting=number.get(machine.rejecting))
    legend.idle_reward = machine.idle_reward
    body = []
    for state in machine.states:
        edges = [edge for edge in machine.outgoing[state] if edge.guard]
        labels = [_label(edge.guard, index) for edge in edges]
        body.append(f"State: {number[state]} {quoted(state)}" + " {0}" * (state == machine.accepting))
        body += (f"[{label}] {number[edge.target]}" for label, edge in zip(labels, edges, strict=True))
        body.append(staying(labels, number[state]))
        if machine.has_own_rewards and state not in (machine.accepting, machine.rejecting):
            legend.rewards[number[state]] = [*map(machine.reward_of, edges), machine.idle_reward]
    header = [
        "HOA: v1",
        f"name: {quoted(task)}",
        f"States: {len(machine.states)}",
        f"Start: {number[machine.initial]}",
        " ".join(["AP:", str(len(index)), *map(quoted, index)]),
        "acc-name: Buchi",
        "Acceptance: 1 Inf(0)",
        "properties: trans-labels explicit-labels state-acc complete deterministic terminal",
        f"{LEGEND} {quoted(legend.text())}",
    ]
    text = "\n".join([*header, "--BODY--", *body, "--END--", ""])
    return limits.read_back(text, partial(read_hoa, task=task))


def _label(guard: Guard, index: Mapping[str, int]) -> str:
    return " | ".join(
        "&".join(f"{'' if value else '!'}{index[name]}" for name, value in term.literals.items()) or "t"
        for term in guard.terms
    )
