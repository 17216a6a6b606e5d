"""An estimate of accuracy on new episodes: learn without some of the traces, and replay those."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from rmlearn.analysis.verify import Tally, verify
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.model.library import Library
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

_SHARE_OF_THE_TIME = 0.5
"""The run on all the traces is about as hard, and must not be starved."""


class Holdout:
    """Run its `curriculum`, then ask for the `tallies`."""

    def __init__(self, whole: Curriculum, share: float) -> None:
        clock = whole.settings.clock.part(_SHARE_OF_THE_TIME)
        settings = replace(whole.settings, clock=clock)
        self._held_out: dict[str, list[Trace]] = {}
        task_data = {}
        for name, state in whole.tasks.items():
            data = state.data
            kept, self._held_out[name] = split(data.traces, share, random.Random(f"{settings.seed} {name}"))
            task_data[name] = TaskData(kept, data.leniency, whole.settings.clock, data.fatal.names)
        # Machines to start from may have seen the traces that are held out.
        self.curriculum = Curriculum(task_data, whole.given._replace(earlier={}, start=Library({})), settings)

    def tallies(self) -> Mapping[str, Tally]:
        library, tasks = self.curriculum.hierarchy.library, self.curriculum.tasks
        return {
            name: verify(library, traces, default_task=name, **asdict(tasks[name].data.leniency)).tasks[name]
            for name, traces in self._held_out.items()
            if traces and name in library.machines
        }


def split(traces: Sequence[Trace], share: float, rng: random.Random) -> tuple[list[Trace], list[Trace]]:
    """The second part has that share of each outcome. Neither is empty, given two traces."""
    ordered = sorted(rng.sample(in_own_order(traces), len(traces)), key=lambda trace: trace.outcome)
    count = min(max(1, round(share * len(traces))), len(traces) - 1)
    chosen = {(2 * n + 1) * len(traces) // (2 * count) for n in range(count)}
    return [trace for index, trace in enumerate(ordered) if index not in chosen], [ordered[i] for i in sorted(chosen)]
