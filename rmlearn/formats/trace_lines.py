"""Writing traces as JSON Lines."""

from __future__ import annotations

import json
import math
from typing import Any

from rmlearn.model.traces import Trace


def to_line(trace: Trace) -> str:
    """One record, without a line break. It is ASCII, so that any name is harmless in a terminal.

    >>> print(to_line(Trace([["key", "coin"], [], "door"], "goal", "key-door")))
    {"task":"key-door","outcome":"goal","trace":[["coin","key"],[],["door"]]}
    """
    record = {
        "task": trace.task,
        "params": dict(trace.params) or None,
        "labelled": trace.labelled or None,
        "asked": trace.asked or None,
        "outcome": trace.outcome,
        "trace": _steps(trace),
        "rewards": trace.rewards,
    }
    given = {key: value for key, value in record.items() if value is not None}
    return json.dumps(given, separators=(",", ":"))


def _steps(trace: Trace) -> list[Any]:
    facts = trace.facts or [()] * len(trace.labels)
    steps = [sorted(label.union(more)) for label, more in zip(trace.labels, facts, strict=True)]
    columns = {name: trace.column(name) for name in sorted({*trace.numbers, *trace.zero_one_keys})}
    if not columns:
        return steps
    return [
        dict.fromkeys(names, True) | {name: each[step] for name, each in columns.items() if not math.isnan(each[step])}
        for step, names in enumerate(steps)
    ]
