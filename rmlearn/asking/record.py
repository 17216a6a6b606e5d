"""What is known of one task so far, and what has been asked about it."""

from __future__ import annotations

from dataclasses import dataclass, field

from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace

Steps = tuple[Label, ...]


@dataclass
class Record:
    traces: list[Trace] = field(default_factory=list)
    _answers: dict[Steps, Trace] = field(default_factory=dict)
    _impossible: set[Steps] = field(default_factory=set)

    def add(self, trace: Trace, question: Steps | None = None) -> None:
        """An answer with no steps says that the episode cannot happen."""
        if trace.labels or not trace.asked:
            self.traces.append(trace)
        elif question:
            self._impossible.add(question)
        if question is not None:
            self._answers[question] = trace

    def was_asked(self, question: Steps) -> bool:
        """An episode that starts with one which cannot happen counts too."""
        prefixes = (question[:length] for length in range(1, len(question)) if self._impossible)
        return question in self._answers or any(map(self._impossible.__contains__, prefixes))

    def answer_to(self, question: Steps) -> Trace | None:
        """None if it was not asked, or cannot happen."""
        trace = self._answers.get(question)
        return trace if trace and trace.labels else None

    def was_played(self, question: Steps) -> bool:
        """Whether its answer has the very events that were asked for, as far as the episode went."""
        if (trace := self.answer_to(question)) is None:
            return False
        if trace.facts or trace.numbers:  # Only definitions could tell what its raw steps amount to.
            return True
        played, asked = (list(filter(None, labels)) for labels in (trace.labels, question))
        return played[: len(asked)] == (asked if trace.outcome is Outcome.INCOMPLETE else asked[: len(played)])
