"""A Python module that runs a machine and imports only the standard library.

Names appear in it only as string literals: never in a comment, a docstring or an identifier.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.python_module import templates
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.facts import FACT
from rmlearn.model.flat import FlatMachine, NumberedStates
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Tariff
from rmlearn.model.numbering import Numbering, numbered_states
from rmlearn.model.traces import Outcome

_MOST_EDGES_IN_A_TABLE = 5_000
"""A table is the plainest code, but a hierarchy that unfolds to more edges is far shorter as it is."""


def to_python(library: Library) -> str:
    """The default task, or with none every task."""
    root, reading = library.default_task, library.reading
    tasks = {name: numbered_states(library, name) for name in (library.tasks if root is None else [root])}
    tables = {name: states for name, states in tasks.items() if isinstance(states, FlatMachine) and _is_small(states)}
    is_raw = bool(library.definitions or reading.relational or reading.readings or reading.ignore)
    data = [
        _table(tables[name]) if name in tables else _hierarchy(library, name, states) for name, states in tasks.items()
    ]
    pieces = [
        templates.OPENING + templates.LABELLER_IMPORTS * is_raw,
        f"ROOT = {None if root is None else str(root)!r}\nPROPOSITIONS = {_names(library.propositions)}\n",
        templates.RUNNER % (templates.DEFINED_LABEL if is_raw else templates.PLAIN_LABEL),
        templates.TABLE * bool(tables),
        templates.HIERARCHY * (len(tables) < len(tasks)),
        templates.LABELLER % FACT.pattern * is_raw,
        _dictionary("TASKS", data),
        _dictionary("LABELLERS", (_labeller(library, name) for name in tasks)) if is_raw else "",
    ]
    return "\n\n".join(filter(None, pieces))


def _is_small(flat: FlatMachine[Guard]) -> bool:
    return not flat.machine.callees or sum(map(len, flat.transitions)) <= _MOST_EDGES_IN_A_TABLE


def _dictionary(name: str, entries: Iterable[Iterator[str]]) -> str:
    lines, size = [f"{name} = {{"], 0
    for line in chain.from_iterable(entries):
        limits.check_export(size := size + len(line))
        lines.append(f"    {line}")
    return "\n".join([*lines, "}\n"])


def _table(flat: FlatMachine[Guard]) -> Iterator[str]:
    yield f"{str(flat.task)!r}: Table({{"
    for state, transitions in enumerate(flat.transitions):
        if state not in flat.stacks:
            yield f"    {state}: ({flat.outcomes[state].value!r}, 0.0, []),"
            continue
        yield f"    {state}: ('incomplete', {float(flat.machine.idle_reward)!r}, ["
        for _, guard, target, reward, _ in transitions:
            for term in guard.terms:
                yield f"        ({_names(term.present)}, {_names(term.absent)}, {target}, {reward!r}),"
        yield "    ]),"
    yield "}),"


def _hierarchy(library: Library, task: str, states: NumberedStates) -> Iterator[str]:
    """Positions are written in hexadecimal, as Python limits the digits of a decimal number."""
    numbering, tariff = Numbering(library, task), library.machines[task].tariff or Tariff()
    yield f"{str(task)!r}: Hierarchy({str(task)!r}, { {end.value: tariff.pays(end) for end in Outcome}!r}, {{"
    for name, blocks in numbering.blocks.items():
        machine, starts = library.machines[name], numbering.starts[name]
        ids: dict[str | None, int | str] = {state: number for number, state in enumerate(machine.states)}
        ids |= {machine.accepting: Outcome.GOAL.value, machine.rejecting: Outcome.DEAD_END.value}
        yield f"    {str(name)!r}: ({starts[-1]:#x}, ["
        for first, (state, callees) in zip(starts, blocks, strict=False):
            yield f"        ({first:#x}, {ids[state]!r}, {_names(callees)}, ["
            for edge in [] if callees else machine.outgoing[state]:
                effect = f"{ids[edge.target]!r}, {_names(edge.callees)}"
                for term in library.trigger(edge).terms:
                    yield f"            ({_names(term.present)}, {_names(term.absent)}, {effect}),"
            yield "        ]),"
        yield "    ]),"
    yield "}, ["
    for place in states.places if isinstance(states, FlatMachine) else ():
        yield f"    {numbering.number_of(place):#x},"
    yield "]),"


def _labeller(library: Library, task: str) -> Iterator[str]:
    labeller = Labeller.of(library, task)
    arities = {str(name): arity for each in labeller.definitions.values() for name, arity in each.arities.items()}
    yield f"{str(task)!r}: Labeller({_names(labeller.params)}, {_names(labeller.readings)}, {arities!r}, {{"
    for name, definition in labeller.definitions.items():
        yield f"    {str(name)!r}: lambda label, facts, numbers, params: {definition.python()},"
    yield "}),"


def _names(names: Iterable[str]) -> str:
    # Subclasses of str, such as NumPy's, have a repr that is no literal.
    return repr(sorted(map(str, names)))
