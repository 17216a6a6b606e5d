"""A Python module that runs a machine and imports only the standard library.

Names appear in it only as string literals: never in a comment, a docstring or an identifier.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.counters_code import COUNTERS_CLASS, counters_expression
from rmlearn.formats.python_module import templates
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.facts import FACT
from rmlearn.model.flat import FlatMachine
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Tariff
from rmlearn.model.numbering import HEX_PER_ENTRY, MOST_ENTRIES, Listing, Numbering
from rmlearn.model.states import States, numbered_states
from rmlearn.model.traces import Outcome

_MOST_EDGES_IN_A_TABLE = 5_000
"""A table is the plainest code, but a hierarchy that unfolds to more edges is far shorter as it is."""


def to_python(library: Library) -> str:
    """The default task, or with none every task."""
    root, reading = library.default_task, library.reading
    tasks = {name: numbered_states(library, name) for name in (library.tasks if root is None else [root])}
    tables = {name: states.table() for name, states in tasks.items() if _is_small(library, name, states)}
    lists_calls = any(isinstance(tasks[name].numbering, Listing) for name in tasks.keys() - tables)
    is_raw = bool(library.definitions or reading.relational or reading.readings or reading.ignore)
    data = [
        _table(tables[name]) if name in tables else _hierarchy(library, name, states) for name, states in tasks.items()
    ]
    label, counts = templates.DEFINED_LABEL if is_raw else templates.PLAIN_LABEL, bool(library.counters)
    pieces = [
        templates.OPENING + templates.LABELLER_IMPORTS * is_raw,
        f"ROOT = {None if root is None else str(root)!r}\nPROPOSITIONS = {_names(library.propositions)}\n",
        templates.RUNNER % ("MachineRunner" if counts else "Runner", label),
        templates.COUNTING_RUNNER % {"label": label} * counts,
        COUNTERS_CLASS * counts,
        templates.TABLE * bool(tables),
        templates.HIERARCHY * (len(tables) < len(tasks)),
        templates.LISTING % (HEX_PER_ENTRY, MOST_ENTRIES) * lists_calls,
        templates.LABELLER % FACT.pattern * is_raw,
        _dictionary("TASKS", data),
        _dictionary("COUNTERS", (_counters(library, name) for name in tasks)) if counts else "",
        _dictionary("LABELLERS", (_labeller(library, name) for name in tasks)) if is_raw else "",
    ]
    return "\n\n".join(filter(None, pieces))


def _is_small(library: Library, task: str, states: States) -> bool:
    edges = states.n_edges
    return edges is not None and (not library.machines[task].callees or edges <= _MOST_EDGES_IN_A_TABLE)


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


def _hierarchy(library: Library, task: str, states: States) -> Iterator[str]:
    """Positions are written in hexadecimal, as Python limits the digits of a decimal number."""
    numbering, tariff = states.numbering, library.machines[task].tariff or Tariff()
    kind = "Hierarchy" if isinstance(numbering, Numbering) else "Listing"
    yield f"{str(task)!r}: {kind}({str(task)!r}, { {end.value: tariff.pays(end) for end in Outcome}!r}, {{"
    for name, blocks in numbering.blocks.of.items():
        machine = library.machines[name]
        size = numbering.starts[name][-1] if isinstance(numbering, Numbering) else 0
        ids: dict[str | None, int | str] = {state: number for number, state in enumerate(machine.states)}
        ids |= {machine.accepting: Outcome.GOAL.value, machine.rejecting: Outcome.DEAD_END.value}
        yield f"    {str(name)!r}: ({size:#x}, ["
        for block in blocks:
            _, state, callees = block
            yield f"        ({numbering.first[block]:#x}, {ids[state]!r}, {_names(callees)}, ["
            for edge in [] if callees else machine.outgoing[state]:
                effect = f"{ids[edge.target]!r}, {_names(edge.callees)}"
                for term in library.trigger(edge).terms:
                    yield f"            ({_names(term.present)}, {_names(term.absent)}, {effect}),"
            yield "        ]),"
        yield "    ]),"
    yield "}, ["
    for place in states.listed:
        yield f"    {numbering.number_of(place):#x},"
    yield f"], {states.is_flat}),"


def _counters(library: Library, task: str) -> Iterator[str]:
    first, *middle, last = counters_expression(library.counters_of([task]))
    yield from (f"{str(task)!r}: {first}", *middle, f"{last},")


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
