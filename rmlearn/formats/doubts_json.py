"""The doubts of a verdict in a machine file. Each is one of `suggest`'s lines."""

from __future__ import annotations

import json
from typing import Any, Literal

import msgspec

from rmlearn.model.questions import Question, Untried
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


class _Untried(msgspec.Struct):
    step: int
    label: Label
    state: str


class Doubt(msgspec.Struct):
    task: str
    trace: tuple[Label, ...]
    prediction: Outcome
    reason: Literal["rival", "untried"] = "rival"
    explanation: str = ""
    predicted_rewards: tuple[float, ...] | None = None
    labelled: bool = False
    untried: tuple[_Untried, ...] = ()

    def question(self) -> Question:
        untried = tuple(Untried(each.step, each.label, each.state) for each in self.untried)
        prediction = self.prediction, self.predicted_rewards
        return Question(self.task, self.trace, *prediction, self.reason, self.explanation, untried, self.labelled)


def doubt_document(question: Question) -> dict[str, Any]:
    untried = [each._asdict() | {"label": sorted(each.label)} for each in question.untried]
    return {**json.loads(question.to_line()), **({"untried": untried} if untried else {})}
