"""An estimate of accuracy on new episodes: learn without some of the traces, and replay those."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from rmlearn.analysis.verify import Tally, verify
from rmlearn.learn.budget import Stopped
from rmlearn.learn.request import Request
from rmlearn.learn.run import Learned
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.renaming import merged
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

_SHARE_FOR_THE_HOLDOUT = 0.5
"""Of the time. The run on all the traces is about as hard, and must not be starved."""

Learner = Callable[[Request], Learned]


def with_a_holdout(learner: Learner, request: Request) -> Learned:
    """All of the learner does without the traces that are held out, or the estimate would flatter it."""
    learner(replace(request, phases=()))  # Faults in the traces are reported before any time is spent.
    tallies = _tallies(learner, request)
    result, remarks = learner(request)
    tasks = {name: replace(task, holdout=tallies.get(name)) for name, task in result.tasks.items()}
    return Learned(replace(result, tasks=tasks), remarks)


def _tallies(learner: Learner, request: Request) -> dict[str, Tally]:
    parts = {
        name: split(traces, request.holdout, random.Random(f"{request.seed} {name}"))
        for name, traces in request.tasks.items()
    }
    kept, clock = {name: part[0] for name, part in parts.items()}, request.clock.part(_SHARE_FOR_THE_HOLDOUT)
    try:
        library = learner(
            replace(_without_the_start(request), tasks=kept, clock=clock, diagnose=False, purpose="holdout")
        ).result.library
    except (Stopped, InputError):  # Fewer traces allow for fewer wrong ones, and so may contradict each other.
        return {}
    tallies = {}
    for name, (_, held_out) in parts.items():
        if held_out and (machine := library.machines.get(name)):
            has_rates = machine.fit and machine.fit.sensing and machine.fit.sensing.kind == "label-noise"
            tallies[name] = verify(library, held_out, default_task=name, label_noise=has_rates or None).tasks[name]
    return tallies


def _without_the_start(request: Request) -> Request:
    """It may have seen the traces that are held out. Its machines for other tasks can still be called."""
    start, library = request.start, request.library or Library({})
    if start is None or start.definitions or start.machines.keys().isdisjoint(request.tasks):
        return replace(request, start=None)
    others = {name: start.machines[name] for name in start.below(set(start.tasks).difference(request.tasks))}
    return replace(request, start=None, library=merged(library, Library(others, counters=start.counters)))


def split(traces: Sequence[Trace], share: float, rng: random.Random) -> tuple[list[Trace], list[Trace]]:
    """The second part has that share of each outcome. Neither is empty, given two traces."""
    ordered = sorted(rng.sample(in_own_order(traces), len(traces)), key=lambda trace: trace.outcome)
    count = min(max(1, round(share * len(traces))), len(traces) - 1)
    chosen = {(2 * n + 1) * len(traces) // (2 * count) for n in range(count)}
    return [trace for index, trace in enumerate(ordered) if index not in chosen], [ordered[i] for i in sorted(chosen)]
