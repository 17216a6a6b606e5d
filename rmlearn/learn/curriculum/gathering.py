"""The result of a curriculum, once every machine has been replayed on the raw traces."""

from __future__ import annotations

from dataclasses import asdict, replace

from rmlearn.analysis.verify import verify
from rmlearn.learn.curriculum.claims import claimed_bound, claimed_objective
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.keeping import keep_earlier_machines
from rmlearn.learn.invention.judging import parts_of
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.model.errors import InternalError
from rmlearn.model.library import Library, on_top


def verified_result(hierarchy: Hierarchy) -> FitResult:
    machines, tasks = hierarchy.machines(), hierarchy.standings
    keep_earlier_machines(hierarchy, machines)
    checked = Library(machines, counters=hierarchy.counters)
    solved = [name for name in checked.starts if name in tasks]
    results = {}
    for name in solved:
        data, fit = tasks[name].data, machines[name].fit
        assert fit is not None
        mismatches = verify(checked, data.traces, default_task=name, **asdict(data.leniency)).mismatches
        if len(mismatches) > fit.set_aside:
            raise InternalError(f"the machine learned for {name!r} fails verification: {mismatches[0]}")
        # A reward may turn out to be within the tolerance of a trace that the search had given up.
        value = fit.value - claimed_objective(tasks[name]).price * (fit.set_aside - len(mismatches))
        if value < fit.lower_bound:
            raise InternalError(f"the lower bound for {name!r} is {fit.lower_bound}, but a machine of {value} fits")
        machines[name] = replace(machines[name], fit=replace(fit, value=value, set_aside=len(mismatches)))
        origins = tuple(mismatch.origin for mismatch in mismatches if mismatch.origin)
        claim, parts = (fit.lower_bound, fit.machine_class), () if fit.lower_bound else tuple(parts_of(checked, name))
        results[name] = TaskResult(machines[name], *claim, len(data.traces), set_aside=origins, invented=parts)
        results[name] = replace(results[name], rivals=hierarchy.rivals(name))
    for name, standing in tasks.items():
        if name not in results:
            traces, machine_class = len(standing.data.traces), standing.main_scope.machine_class
            lower_bound = claimed_bound(standing, standing.lower_bound)
            results[name] = TaskResult(None, lower_bound, machine_class, traces, standing.memorised)
    propositions = set(hierarchy.given.library.propositions).union(*(tasks[n].data.sample.propositions for n in solved))
    library = Library(machines, on_top(solved, machines), tuple(propositions), counters=hierarchy.counters)
    objectives = {claimed_objective(standing).name for standing in tasks.values()}
    return FitResult(library, results, objectives.pop() if len(objectives) == 1 else "size")
