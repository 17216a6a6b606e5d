"""The questions that a machine must survive, one after another, for as long as the answers are as predicted."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from itertools import chain

from rmlearn.asking.record import Record
from rmlearn.learn.budget import Clock
from rmlearn.model.questions import Question
from rmlearn.model.traces import Outcome
from rmlearn.suggestions import edits, solved
from rmlearn.suggestions.asking import Asker, in_turns
from rmlearn.suggestions.subject import Subject

ROOM = 64
"""For further steps in a question. Each must first get to where the doubts are, so few long ones are cheaper."""
_PATIENCE_WITH_LONG_QUESTIONS, _PATIENCE_WITH_BARE_ONES = 8, 200
"""So many in a row that the judge does not play as asked, and it is taken that the world allows none of the rest."""
_GOALS_TO_THIN_OUT = 3


class Doubts:
    """Each question must be answered, and the answer added to the `record`, before the next is drawn.

    The first questions are long, and each puts many rivals to the test. If the judge cannot play them all, recorded
    goals less one step follow, and then each rival's shortest episode.
    """

    def __init__(self, subject: Subject, record: Record, clock: Clock, seed: int, room: int = ROOM) -> None:
        self._subject, self._record, self._clock, self._seed, self._room = subject, record, clock, seed, room
        self._were_all_played = True

    def __iter__(self) -> Iterator[Question]:
        yield from self._new(self._about_rivals(self._room), _PATIENCE_WITH_LONG_QUESTIONS)
        if not self._were_all_played:
            yield from self._new(chain(self._thinned_goals(), self._about_rivals(None)), _PATIENCE_WITH_BARE_ONES)

    def _new(self, questions: Iterable[Question], patience: int) -> Iterator[Question]:
        unplayed = 0
        for question in questions:
            if not self._record.was_asked(question.labels):
                yield question
            unplayed = 0 if self._record.was_played(question.labels) else unplayed + 1
            self._were_all_played &= not unplayed
            if unplayed >= patience:
                return

    def _about_rivals(self, room: int | None) -> Iterator[Question]:
        """The sources that most often find a fault come first. Bare questions are many, so there they take turns."""
        subject = self._subject
        table, evidence = subject.table, subject.evidence
        asker = Asker(subject.task, table, evidence, self._clock, room)
        rivals = [
            edits.with_an_early_step(table),
            edits.redirected(table, evidence, random.Random(self._seed)),
            edits.with_memory(table),
            solved.of_similar_size(subject.library, subject.task, table, evidence.fitting),
        ]
        *sources, far_fetched = (asker.about(each, pack=True) for each in (*rivals, edits.with_a_hidden_step(table)))
        return map(subject.marked, chain(in_turns(sources) if room is None else chain(*sources), far_fetched))

    def _thinned_goals(self) -> Iterator[Question]:
        """They stay near what has happened, and show whether the task needs a step that the machine does not."""
        subject = self._subject
        goals = (each.letters for each in subject.evidence.requirements if each.demands.outcome is Outcome.GOAL)
        for goal, _ in zip(goals, range(_GOALS_TO_THIN_OUT), strict=False):
            for step in (step for step, letter in enumerate(goal) if subject.table.alphabet[letter]):
                letters = subject.table.until_the_end(goal[:step] + goal[step + 1 :])
                if letters and not subject.evidence.answers(letters):
                    yield subject.question(letters, f"it is an episode that reached the goal, less step {step + 1}")
