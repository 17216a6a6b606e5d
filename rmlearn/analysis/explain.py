"""What a machine says: how its goal is reached, what each state is worth, and how much evidence each edge has."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from rmlearn.analysis.assumptions import assumed_edges
from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.charts import single_steps, steps_among
from rmlearn.analysis.hazards import Hazards, hazards_at
from rmlearn.analysis.landmarks import Landmark, Landmarks
from rmlearn.analysis.outlooks import Outlook, outlooks
from rmlearn.analysis.prospects import Prospects
from rmlearn.analysis.returns import LONGEST_WAY, Play, Returns
from rmlearn.analysis.routes import Routes, along_routes
from rmlearn.analysis.support import EdgeKey, edge_support
from rmlearn.analysis.values import DEFAULT_DISCOUNT, check_discount
from rmlearn.analysis.verify import Verification, verify
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model import running
from rmlearn.model.chances import with_draws_settled
from rmlearn.model.errors import InputError
from rmlearn.model.flat import Place
from rmlearn.model.guards import FALSE
from rmlearn.model.leniency import STRICT
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Edge, VerdictName
from rmlearn.model.questions import Question
from rmlearn.model.stacks import Frame, running_frames
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import Origin, Outcome, Trace

MOST_WAYS = 6
"""Shortest ways can be exponentially many, and a reader wants only a few examples."""


@dataclass(frozen=True)
class StateSummary:
    """`steps` and `value` take the state's machine as the task, whoever calls it. `best` are labels that attain them.

    For a task with its own rewards `best` goes by value. A state is `reachable` if a task can read a label in it.
    """

    reachable: bool
    steps: int | None
    value: float
    best: tuple[Label, ...]
    hazards: Hazards
    counters: Mapping[str, int] = field(default_factory=dict)
    """The values that the rest is about: those with which the state is reached soonest."""


@dataclass(frozen=True)
class TaskSummary:
    """`steps` is None if the goal cannot be reached. `best_play` is only for a machine with its own rewards."""

    steps: int | None
    value: float
    landmarks: Sequence[Landmark]
    shortest_ways: Sequence[tuple[Label, ...]]
    has_more_ways: bool
    best_play: Play | None
    verdict: VerdictName | None
    """As `fit` recorded it, with the episodes that left it open."""
    doubts: Sequence[Question]
    exhaustive_to: int | None = None
    """If counters can take too many values to go through them all: every episode of up to so many steps was tried."""


@dataclass(frozen=True)
class Evidence:
    support: Mapping[EdgeKey, Sequence[Origin]]
    """The traces that take each edge, given as its machine and its index there. A caller's traces count too."""
    verification: Verification
    outlooks: Mapping[Frame, Outlook]
    """How the task's traces fared from each state on. Among several tasks, a machine's own traces speak for it."""


@dataclass(frozen=True)
class Explanation:
    tasks: Mapping[str, TaskSummary]
    states: Mapping[Frame, StateSummary]
    """By machine and state, for the tasks and all that they call, callers first. Final states are left out."""
    discount: float
    evidence: Evidence | None
    parts: Mapping[str, Sequence[Landmark]]
    """The landmarks of each machine that is only called."""
    one_at_a_time: bool
    """In parallel calls and with counters, only the least label of each edge and effect was counted on."""
    assumed: Sequence[tuple[str, Edge]]
    """The edges that only the agent's behaviour suggests, each with its machine's name."""


def explain(
    library: Library,
    traces: Iterable[Trace] | None = None,
    *,
    task: str | None = None,
    labels: Iterable[Step] | None = None,
    discount: float = DEFAULT_DISCOUNT,
    default_task: str | None = None,
    noise: float | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
) -> Explanation:
    """Explain a task, by default the root or else every task, for an agent that can choose any label, or any `labels`.

    Traces belong to tasks, and are judged, as in `verify`. If a `task` is named, only its own count. Where an
    ending is left to chance, the agent is taken to be lucky.
    """
    require_library(library)
    check_discount(discount)
    STRICT.overridden(noise, fixed_horizon, reward_tolerance)  # Bad values are refused even with no traces.
    covers_all = task is None and library.default_task is None and library.tasks
    tasks = library.tasks if covers_all else [library.task(task)]
    names = library.below(tasks) if covers_all else library.below(tasks)[::-1]
    given, explained = None if labels is None else distinct_labels(labels), partial(_explained, tasks, names, discount)
    # No label that a user gives holds a comparison, so what follows from the guards alone is found over all labels.
    lucky = with_draws_settled(library)
    explanation = along_routes(lucky, tasks, None if library.counters_of(tasks) else given, explained)
    for name in names if library.counters_of(tasks) else ():
        if given is not None or library.counters_of([name]):
            explanation = _with_counters(explanation, lucky, name, given)
    evidence = None
    if traces is not None:
        if not (own := list(with_tasks(library, traces, [] if task is None else [task], default_task))):
            raise InputError("there are no traces to count")
        support, named = edge_support(library, own), (replace(trace, task=name) for name, trace in own)
        keys = ((name, index) for name in names for index in range(len(library.machines[name].edges)))
        judged = verify(library, named, noise=noise, fixed_horizon=fixed_horizon, reward_tolerance=reward_tolerance)
        evidence = Evidence({key: support[key] for key in keys}, judged, _outlooks(library, tasks, own))
    return replace(explanation, evidence=evidence)


def _outlooks(library: Library, tasks: list[str], traces: Sequence[tuple[str, Trace]]) -> dict[Frame, Outlook]:
    def frames(place: Place) -> Iterable[Frame]:
        return () if isinstance(place, Outcome) else running_frames(place[-1])

    return {
        frame: outlook
        for task in tasks
        for frame, outlook in outlooks(library, task, (own for name, own in traces if name == task), frames).items()
        if frame.machine == task or len(tasks) == 1
    }


def _explained(tasks: list[str], names: list[str], discount: float, routes: Routes, is_narrowed: bool) -> Explanation:
    library = routes.library
    returns, landmarks, reachable = Returns(routes, tasks, discount), Landmarks(routes), routes.reachable(tasks)
    frames = (Frame(name, state) for name in names for state in library.machines[name].states)
    states = {
        frame: StateSummary(
            frame in reachable,
            routes.distance.get(frame),
            returns.of((frame,)),
            tuple(returns.best(frame)),
            hazards_at(routes, frame),
        )
        for frame in frames
        if frame in routes.legs
    }
    summaries = {name: _summary(routes, returns, landmarks, name) for name in tasks}
    parts = {name: landmarks.of(running.initial_frame(library, name)) for name in names if name not in summaries}
    return Explanation(summaries, states, discount, None, parts, is_narrowed, assumed_edges(library, names))


def _summary(routes: Routes, returns: Returns, landmarks: Landmarks, task: str) -> TaskSummary:
    start = running.start(routes.library, task)
    steps, fit = routes.steps_left(start), routes.library.machines[task].fit
    ways = list(islice(routes.shortest_ways(start), MOST_WAYS + 1)) if steps and steps <= LONGEST_WAY else []
    return TaskSummary(
        steps,
        returns.of(start),
        landmarks.of(running.initial_frame(routes.library, task)),
        ways[:MOST_WAYS],
        has_more_ways=steps is not None and not 0 < len(ways) <= MOST_WAYS,
        best_play=returns.play(start),
        verdict=fit.verdict if fit else None,
        doubts=fit.doubts if fit else (),
    )


def _with_counters(explanation: Explanation, library: Library, name: str, given: list[Label] | None) -> Explanation:
    """The guards alone tell landmarks and what is fatal. A machine's ways and values must come from real episodes."""
    labels = single_steps(library, name) if given is None else steps_among(library, name, given)
    pays = name in explanation.tasks and library.machines[name].has_own_rewards
    prospects = Prospects(library, name, labels, explanation.discount, pays)
    chart, to_goal, states = prospects.chart, prospects.to_goal, dict(explanation.states)
    may_be_entered_otherwise = chart.exhaustive_to < math.inf or name not in explanation.tasks
    for frame in (frame for frame in states if frame.machine == name):
        hazards, reachable = replace(states[frame].hazards, setback=FALSE), states[frame].reachable
        if (first := prospects.first.get(frame)) is None:
            states[frame] = StateSummary(reachable and may_be_entered_otherwise, None, 0.0, (), hazards)
            continue
        steps, value, best = to_goal.steps.get(first), prospects.values.get(first, 0.0), tuple(prospects.best(first))
        held = library.counters_of([name]).named(first.values_held)
        states[frame] = StateSummary(reachable, steps, value, best, hazards, held)
    tasks = dict(explanation.tasks)
    if name in tasks:
        steps = to_goal.steps.get(chart.start)
        ways = list(islice(to_goal.ways(chart.start), MOST_WAYS + 1)) if steps and steps <= LONGEST_WAY else []
        tasks[name] = replace(
            tasks[name],
            steps=steps,
            value=prospects.values.get(chart.start, 0.0),
            shortest_ways=ways[:MOST_WAYS],
            has_more_ways=steps is not None and not 0 < len(ways) <= MOST_WAYS,
            best_play=prospects.play(),
            exhaustive_to=None if chart.exhaustive_to == math.inf else int(chart.exhaustive_to) + 1,
        )
    return replace(explanation, tasks=tasks, states=states, one_at_a_time=given is None)
