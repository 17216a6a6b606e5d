"""For which machines a witness is sought, and what it lets a result claim."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rmlearn.analysis.verify import Judge
from rmlearn.analysis.witness_check import check_witness
from rmlearn.formats.machine_limits import LIMITS
from rmlearn.formats.witness_json import MAX_STEPS
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import with_machines
from rmlearn.model.library import Library
from rmlearn.model.witness import Witness
from rmlearn.suggestions.subject import Subject

_MOST_STATES = 2_000
"""The witness of a larger flat form would seldom fit in a machine file, and takes tens of thousands of questions."""
_SHARE_OF_A_FILE = 0.5
_SIGNS_PER_EXPERIMENT = 7


def can_have_a_witness(subject: Subject) -> bool:
    """With noise any answer may be wrong."""
    return not subject.table.leniency.noise and len(subject.table.rows) <= _MOST_STATES


def with_witnesses(result: FitResult, witnesses: Mapping[str, tuple[Library, Witness]]) -> FitResult:
    """Each comes with the library that it was made for, and is checked on the machine that is written."""
    library, room = result.library, LIMITS["brackets and commas"] * _SHARE_OF_A_FILE
    for task, (made_for, witness) in sorted(witnesses.items()):
        machine = result.tasks[task].machine if task in result.tasks else None
        if machine is None or (fit := machine.fit) is None:
            continue
        if made_for.definitions != library.definitions or library.counters_of([task]):
            continue
        steps = sum(len(witness.prefixes[prefix]) + seen.steps for prefix, _, seen in witness.experiments)
        if steps > MAX_STEPS or _signs(witness) > room:
            continue
        if check_witness(witness, fit.leniency, Judge(library, task, fit.leniency, ()).mismatch, (), ()).fault:
            continue
        fit, room = replace(fit, witness=witness), room - _signs(witness)
        if fit.objective == "states" and not machine.callees and witness.states > fit.lower_bound:
            fit = replace(fit, lower_bound=witness.states, machine_class=witness.machine_class, callable=())
            own = replace(result.tasks[task], lower_bound=fit.lower_bound, machine_class=fit.machine_class)
            result = replace(result, tasks={**result.tasks, task: own})
        result = with_machines(result, {task: replace(machine, fit=fit)})
    return result


def _signs(witness: Witness) -> int:
    """The brackets and commas that it takes in a file, at most."""
    spelled = sum(3 + sum(2 + len(label) for label in steps) for steps in witness.prefixes + witness.continuations)
    return spelled + sum(_SIGNS_PER_EXPERIMENT + len(seen.rewards or ()) for _, _, seen in witness.experiments)
