"""What `compare` and `explain` print with `--json`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from rmlearn.analysis.account import Account
from rmlearn.analysis.compare import Comparison, Verdict
from rmlearn.analysis.explain import Evidence, Explanation, TaskSummary
from rmlearn.analysis.landmarks import Landmark
from rmlearn.cli.reports.explanations import FEW_TRACES
from rmlearn.formats.counters_json import counters_document
from rmlearn.formats.doubts_json import doubt_document
from rmlearn.model.chances import interval
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.stacks import Fork, Stack, Top
from rmlearn.model.steps import Label


def comparison_document(comparison: Comparison, labels: Collection[Label] | None) -> dict[str, Any]:
    return {
        "equivalent": comparison.equivalent,
        "trace": comparison.trace and _trace(comparison.trace),
        "labels": labels and len(labels),
        "tasks": [{"a": a, "b": b} for a, b in comparison.tasks],
        "differences": [
            {"trace": _trace(found.trace), "a": _verdict_document(found.a), "b": _verdict_document(found.b)}
            | ({} if found.is_shortest else {"is_shortest": False})
            for found in comparison.differences
        ],
    }


def _verdict_document(verdict: Verdict) -> dict[str, Any]:
    return verdict._asdict() | {"stack": _stack(verdict.stack)}


def explanation_document(explanation: Explanation, library: Library) -> dict[str, Any]:
    document = {
        "discount": explanation.discount,
        "tasks": {name: _task_document(task) for name, task in explanation.tasks.items()},
        "parts": {
            name: {"invented": library.machines[name].invented, "landmarks": _landmarks(landmarks)}
            for name, landmarks in explanation.parts.items()
        },
        "definitions": {
            name: {"kind": library.definitions[name].kind, **library.definitions[name].to_document()}
            for name in sorted(library.read_by(explanation.tasks) & library.definitions.keys())
        },
        **counters_document(library.counters_of(explanation.tasks)),
        "one_at_a_time": explanation.one_at_a_time,
        "assumed": [{"machine": name, **_edge(edge)} for name, edge in explanation.assumed],
        "chances": [
            {"machine": name, **_edge(edge), "count": edge.count, "interval": edge.count and interval(edge.count)}
            for name in explanation.tasks
            for edge in library.machines[name].edges
            if edge.chance
        ],
        "states": [
            frame._asdict()
            | {
                "reachable": state.reachable,
                "steps": state.steps,
                "value": state.value,
                "best": _trace(state.best),
                "fatal": _guard(state.hazards.fatal),
                "fatal_calls": state.hazards.fatal_calls,
                "hopeless": _guard(state.hazards.hopeless),
                "setback": _guard(state.hazards.setback),
                "counters": state.counters,
            }
            for frame, state in explanation.states.items()
        ],
    }
    return document | (_evidence_document(explanation.evidence, library) if explanation.evidence else {})


def _task_document(task: TaskSummary) -> dict[str, Any]:
    play = task.best_play
    return vars(task) | {
        "landmarks": _landmarks(task.landmarks),
        "shortest_ways": [_trace(way) for way in task.shortest_ways],
        "best_play": play and {part: _trace(labels) for part, labels in play._asdict().items()},
        "doubts": list(map(doubt_document, task.doubts)),
    }


def _landmarks(landmarks: Iterable[Landmark]) -> list[dict[str, Any]]:
    return [vars(mark) | {"arrivals": list(map(_edge, mark.arrivals))} for mark in landmarks]


def _evidence_document(evidence: Evidence, library: Library) -> dict[str, Any]:
    edges = [(name, library.machines[name].edges[index], found) for (name, index), found in evidence.support.items()]
    return {
        "traces": {name: tally.traces.total() for name, tally in evidence.verification.tasks.items()},
        "misjudged": sum(tally.misjudged for tally in evidence.verification.tasks.values()),
        "outlooks": [
            frame._asdict() | outlook._asdict() | {"success": outlook.success, "interval": outlook.interval}
            for frame, outlook in evidence.outlooks.items()
        ],
        "edges": [
            {
                "machine": name,
                **_edge(edge),
                "traces": len(origins),
                "examples": [{"file": origin.file, "line": origin.line} for origin in origins[:FEW_TRACES]],
            }
            for name, edge, origins in edges
        ],
    }


def account_document(account: Account) -> dict[str, Any]:
    origin = account.trace.origin
    return {
        "task": account.task,
        "file": origin and origin.file,
        "line": origin and origin.line,
        "outcome": account.trace.outcome,
        "fits": account.mismatch is None,
        "mismatch": account.mismatch and str(account.mismatch),
        "one_at_a_time": account.one_at_a_time,
        "steps": [
            step._asdict()
            | {
                "label": sorted(step.label),
                "edges": [{"machine": name, **_edge(edge)} for name, edge in step.edges],
                "stack": _stack(step.stack),
            }
            for step in account.steps
        ],
    }


def _trace(labels: Iterable[Label]) -> list[list[str]]:
    return [sorted(label) for label in labels]


def _stack(stack: Stack) -> list[dict[str, Any]]:
    """Layers of shared callees make a vast tree. There each fork is spelled out once, and then referred to."""
    ids: dict[Fork, int] = {}
    is_vast = isinstance(stack[-1], Fork) and stack[-1].is_vast

    def document(item: Top) -> dict[str, Any]:
        if not isinstance(item, Fork):
            return item._asdict()
        place = {"machine": item.machine, "state": item.state}
        if item in ids:
            return place | {"same_as": ids[item]}
        own = {"id": ids.setdefault(item, len(ids))} if is_vast else {}
        return place | own | {"branches": [list(map(document, branch)) for branch in item.branches]}

    return list(map(document, stack))


def _edge(edge: Edge) -> dict[str, Any]:
    move = {"from": edge.source, "to": edge.target, "when": _guard(edge.guard), "call": edge.call}
    return move | ({"assumed": True} if edge.assumed else {}) | ({"chance": edge.chance} if edge.chance else {})


def _guard(guard: Guard) -> list[dict[str, bool]]:
    return [term.literals for term in guard.terms]
