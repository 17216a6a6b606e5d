"""Machines as plain text, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.formats.abridging import (
    ABOUT_ASSUMED,
    ABOUT_CHANCES,
    SHORTENED,
    callees_first,
    has_assumed_steps,
    mark_of,
    steps_of,
    with_short_guards,
    without_common_dead_end,
)
from rmlearn.model.chances import chance_text
from rmlearn.model.counters import Counters
from rmlearn.model.guards import FALSE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import counters_text, effect_text, name_text, printable, reward_text, term_text

_WIDEST_COLUMN = 60


def to_text(library: Library, every_edge: bool = False) -> str:
    """One block per machine, callees first, with a line per edge. An invented machine may take just one line.

    With `every_edge`, the edges are as the file has them.
    """
    machines, fatal = callees_first(library), FALSE
    if not every_edge and any(machine.invented for machine in machines.values()):
        machines, fatal = without_common_dead_end(machines)
    shown = machines if every_edge else with_short_guards(machines, library)
    parts = {} if every_edge else {name: steps for name, machine in shown.items() if (steps := steps_of(machine))}
    blocks = [
        f"{printable(name)}{' (invented)' * machine.invented}\n{listing(machine)}"
        for name, machine in shown.items()
        if name not in parts
    ]
    if parts:
        rows = [(f"{name_text(name)}:", _one_after_another(steps)) for name, steps in parts.items()]
        blocks.insert(0, "Invented machines\n" + _indented(_aligned(rows)))
    blocks = [counters_listing(library.counters), *blocks] if library.counters else blocks
    notes = [f"In every state of every machine, {_formula(fatal)} leads to the dead end, and is checked first.\n"]
    notes = notes * bool(fatal) + [f"{SHORTENED} For the exact ones, export with --every-edge.\n"] * (shown != machines)
    notes += [f"{ABOUT_ASSUMED}\n"] * has_assumed_steps(shown)
    notes += [f"{ABOUT_CHANCES}\n"] * any(machine.has_chances for machine in shown.values())
    return "\n".join([*blocks, "".join(notes)] if notes else blocks)


def listing(machine: Machine) -> str:
    rows = [(f"{name_text(edge.source)} -> {name_text(edge.target)}", _action(machine, edge)) for edge in machine.edges]
    if machine.idle_reward and machine.tariff is None:
        rows.append(("otherwise", f"stay, pays {reward_text(machine.idle_reward)}"))
    about = [", ".join(_unusual_roles(machine)), tariff_text(machine)]
    return _indented([*filter(None, about), *(_aligned(rows) or ["no edges"])])


def counters_listing(counters: Counters) -> str:
    rows = _aligned(list(map(effect_text, counters.effects)))
    return f"Counters: {', '.join(counters_text(counters))}\n{_indented(rows)}"


def tariff_text(machine: Machine) -> str:
    if machine.tariff is None:
        return ""
    step, prize, penalty = map(reward_text, machine.tariff)
    return f"pays {step} a step, {prize} at the goal" + f", {penalty} at a dead end" * (penalty != "0")


def _aligned(rows: list[tuple[str, str]]) -> list[str]:
    width = min(_WIDEST_COLUMN, max((len(left) for left, _ in rows), default=0))
    return [f"{left:{width}}  {right}" for left, right in rows]


def _indented(lines: list[str]) -> str:
    return "".join(f"  {line}\n" for line in lines)


def _formula(guard: Guard) -> str:
    return " | ".join(map(term_text, guard.terms)) or "false"


def _step(edge: Edge) -> str:
    text = _formula(edge.guard)
    if edge.call is None:
        return text
    *others, last = map(name_text, edge.callees)
    call = f"call {', '.join(others)} and {last} in parallel" if others else f"call {last}"
    return call if text == "true" else f"{call} if {text}"


def _action(machine: Machine, edge: Edge) -> str:
    pays = machine.has_own_rewards and machine.tariff is None
    return (
        _step(edge)
        + f", pays {reward_text(machine.reward_of(edge))}" * pays
        + f", {chance_text(edge)}" * bool(edge.chance)
        + mark_of(edge)
    )


def _one_after_another(steps: list[Edge]) -> str:
    return ", then ".join(_step(step) + mark_of(step) for step in steps)


def _unusual_roles(machine: Machine) -> Iterator[str]:
    """In learned machines the names of the states say it all."""
    roles = [
        ("start", machine.initial, "u0"),
        ("goal", machine.accepting, "accept"),
        ("dead end", machine.rejecting, "reject"),
    ]
    return (f"{role}: {name_text(state)}" for role, state, usual in roles if state is not None and state != usual)
