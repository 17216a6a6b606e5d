"""Episodes that are worth recording: what `suggest` returns, and the doubts of a verdict."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


class Untried(NamedTuple):
    """A step of a question, counted from 1, whose label no trace has in that state."""

    step: int
    label: Label
    state: str


@dataclass(frozen=True)
class Question:
    """An episode worth recording. The machine ends it at no step before the last."""

    task: str
    labels: tuple[Label, ...]
    prediction: Outcome
    predicted_rewards: tuple[float, ...] | None
    """One per step, if the machine has rewards of its own."""
    reason: Literal["rival", "untried"]
    explanation: str
    untried: tuple[Untried, ...]
    labelled: bool = False
    """The labels name definitions, so any raw steps on which just those hold will do."""

    def to_line(self) -> str:
        """A line of a trace file but for `outcome` and `rewards`, so that no reader takes a prediction for data."""
        record = {
            "task": self.task,
            "trace": [sorted(label) for label in self.labels],
            "labelled": self.labelled or None,
            "prediction": self.prediction,
            "predicted_rewards": self.predicted_rewards,
            "reason": self.reason,
            "explanation": self.explanation,
        }
        return json.dumps({key: value for key, value in record.items() if value is not None}, separators=(",", ":"))


class Suggestions(list[Question]):
    """The questions, task by task, the most telling first."""

    def __init__(self) -> None:
        self.settled: list[str] = []
        """The tasks with nothing left to ask."""
        self.cut_short: list[str] = []
        """The tasks for which the search ran out of work before it found a question."""
