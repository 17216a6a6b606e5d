"""What is questioned: one task's machine as a table, and its traces as evidence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rmlearn.analysis.verify import Judge
from rmlearn.learn.data.fatal import Fatal
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace
from rmlearn.model.ways import Letters
from rmlearn.suggestions.evidence import Evidence, Requirement
from rmlearn.suggestions.table import Table


class Subject:
    """The traces have the machine's labels. The table is over those, and any `further` ones."""

    def __init__(
        self, library: Library, task: str, traces: Sequence[Trace], leniency: Leniency, further: Iterable[Label] = ()
    ) -> None:
        self.library, self.task = library, task
        # What the user has said to be fatal is not in doubt.
        self._fatal = fatal = Fatal(fit.fatal if (fit := library.machines[task].fit) else (), traces, leniency)
        self._misjudges = Judge(library, task, leniency, traces if fatal else ()).mismatch
        self.traces = list(map(self.without_a_fatal_step, traces))
        alphabet = {label for label in further if label.isdisjoint(fatal.names)}
        alphabet.update(*(trace.labels for trace in self.traces))
        self.table = Table(library, task, alphabet, any(trace.rewards for trace in self.traces), leniency)
        if not alphabet:
            raise InputError(f"the traces of {task!r} have no steps, so there are no labels to ask about")
        self._is_labelled = not library.tested_by([task]).isdisjoint(library.definitions)

    def without_a_fatal_step(self, trace: Trace) -> Trace:
        return self._fatal.before_the_end(trace, self._misjudges) or trace

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.table, self.traces, Judge(self.library, self.task, self.table.leniency, self.traces))

    def question(self, letters: Letters, explanation: str) -> Question:
        """One that comes from no rival. The machine must not end the episode before its last letter."""
        demands, labels = Requirement.predicted(self.table, letters).demands, self.table.labels(letters)
        return self.marked(Question(self.task, labels, demands.outcome, demands.rewards, "untried", explanation, ()))

    def marked(self, question: Question) -> Question:
        """It then says whether its labels name definitions."""
        return replace(question, labelled=self._is_labelled)
