"""A flat machine file that also holds the value of each state, for reward shaping in other programs."""

from __future__ import annotations

from rmlearn.analysis.values import state_values
from rmlearn.formats.machine_json import document_text, to_document
from rmlearn.model.library import Library
from rmlearn.model.states import numbered_states
from rmlearn.model.traces import Outcome


def to_json_with_shaping(flat: Library, discount: float, temperature: float) -> str:
    """The key is at the top level, where readers ignore what they do not know."""
    values = {task: _values_by_name(flat, task, discount, temperature) for task in flat.starts}
    shaping = {"discount": discount, "temperature": temperature, "potentials": values}
    return document_text(to_document(flat) | {"shaping": shaping})


def _values_by_name(flat: Library, task: str, discount: float, temperature: float) -> dict[str, float]:
    machine = flat.machines[task]
    finals = {Outcome.GOAL: machine.accepting, Outcome.DEAD_END: machine.rejecting}
    places = numbered_states(flat, task).listed
    names = (finals[place] if isinstance(place, Outcome) else place[-1].state for place in places)
    values = dict(zip(names, state_values(flat, task, discount=discount, temperature=temperature), strict=True))
    return {state: values[state] for state in machine.states}
