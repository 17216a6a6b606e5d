"""Moving a finished machine's cuts. A threshold is named after its cut, so the guards must follow."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import SECONDS_OF_GRACE, with_machines
from rmlearn.model.definitions import Definition
from rmlearn.model.renaming import renamed_effects, renamed_machine


def recentred_cuts(result: FitResult, request: Request, given: Collection[str]) -> Mapping[str, Definition]:
    """By their old names. The final machines may leave other gaps than those that the cuts were chosen with."""
    if not any(each.readings for name, each in result.library.definitions.items() if name not in given):
        return {}
    from rmlearn.learn.labelling.gaps import recentred

    machines = {name: task.machine for name, task in result.tasks.items() if task.machine}
    solved = {name: request.tasks[name] for name, machine in machines.items() if not machine.has_chances}
    return recentred(result.library, solved, given, request.clock.extended(SECONDS_OF_GRACE))


def with_definitions_replaced(result: FitResult, moved: Mapping[str, Definition]) -> FitResult:
    """Unless two would become one."""
    library = result.library
    definitions = {name: moved.get(name, each) for name, each in library.definitions.items()}
    names = {old: each.name for old, each in definitions.items()}
    if not moved or len(set(names.values())) < len(names):
        return result
    return with_machines(
        result,
        {name: renamed_machine(machine, names) for name, machine in library.machines.items()},
        definitions={each.name: each for each in definitions.values()},
        counters=renamed_effects(library.counters, names),
        propositions=tuple(names.get(name, name) for name in library.propositions),
        exclusive=tuple(tuple(names.get(name, name) for name in group) for group in library.exclusive),
    )
