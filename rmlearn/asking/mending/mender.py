"""Touring a task's table, repairing it at each surprise, and writing it as a machine again."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from rmlearn.asking.mending.cells import Cell, Cells
from rmlearn.asking.mending.observations import Episode, Observations
from rmlearn.asking.mending.repairing import Repair
from rmlearn.asking.mending.touring import dawdling, random_walk, tour, way_to_an_end
from rmlearn.asking.record import Record
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.hypothesis.candidates import ACCEPT, renumbered
from rmlearn.learn.hypothesis.cleaning import cleaned
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter
from rmlearn.model.machines import Fit, Machine
from rmlearn.model.questions import Question
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.ways import Letters
from rmlearn.suggestions.subject import Subject
from rmlearn.suggestions.table import outcome_in

_FIRST_ROOM, _MOST_ROOM = 8, 32
"""For new cells in one tour. It doubles while tours go as predicted, since a surprise costs more in a long one."""
_MOST_TOURS_UNPLAYED, _MOST_WALKS_UNPLAYED = 3, 30
"""In a row. The world then has a physics that they do not respect."""
_STEPS_TO_FIND_A_GOAL = 100_000
"""Of random walks. That finds a code of six keys out of four."""
_SHORTEST_WALK, _STEPS_ASKED_PER_STEP_OF_A_WALK = 32, 20
"""A long task needs a long walk, so walks grow with the steps that have been asked."""

_TOUR = "no episode has taken all of these steps and then ended as the machine says"
_DAWDLING = "it idles in each state on the way to the goal, in case there is a deadline or a count"
_WALK = "no episode has reached the goal, and this is a walk at random"
_STALE = "it was to put an earlier machine to the test, and serves for this one too"
_LOCATING = "it helps to locate the step at which the machine went wrong on another episode"


class Mender:
    """For traces that are exact: none is wrong, and each ends on its last step. `ask` adds to the `record`."""

    def __init__(
        self, subject: Subject, record: Record, ask: Callable[[Question], Trace | None], clock: Clock, seed: int
    ) -> None:
        self._subject, self._record, self._ask, self._clock = subject, record, ask, clock
        self._observations = Observations(subject.table.letter_of, subject.table.leniency)
        for trace in subject.traces:
            self._observations.add(trace)
        self._cells = Cells(subject.table, self._observations)
        self._steps_asked = sum(len(trace.labels) for trace in subject.traces if trace.asked)
        self._rng = random.Random(f"{seed} {len(subject.traces)}")
        self._mended = self._cells.targets
        self.changes, self.traces_fitted = 0, len(record.traces)
        """Both as of the last repair that was finished."""

    def run(self) -> None:
        """Raises Unanswerable if a fault cannot be located."""
        self._repair_after(None)
        self._tour()
        if self._repair_after(self._find_out(dawdling(self._cells), _DAWDLING)):
            self._tour()
        unplayed = 0
        while unplayed < _MOST_WALKS_UNPLAYED and self._has_yet_to_find_a_goal():
            before = self._steps_asked
            length = (_SHORTEST_WALK + before // _STEPS_ASKED_PER_STEP_OF_A_WALK) // (1 + unplayed)
            seen = self._find_out(random_walk(self._cells, length, self._rng), _WALK)
            unplayed = 0 if seen and self._steps_asked > before else unplayed + 1
            if self._repair_after(seen):
                self._tour()

    def is_surprised_by(self, question: Question, is_stale: bool = False) -> bool:
        """Asks it, and makes any repairs. A stale question is about the table as it was before the last changes."""
        letters = tuple(map(self._subject.table.letter_of.__getitem__, question.labels))
        seen = self._look_up_or_ask(letters, self._question(letters, _STALE) if is_stale else question)
        if is_surprised := self._repair_after(seen):
            self._tour()
        return is_surprised

    def _repair_after(self, seen: Episode | None) -> bool:
        """Whether there was anything to repair. An answer that was not the episode asked for may be any."""
        if not self._cells.errors([seen] if seen else self._observations.episodes):
            return False
        changes = Repair(self._cells, self._observations, self._find_out, self._clock).run()
        self.changes, self.traces_fitted = self.changes + changes, len(self._record.traces)
        self._mended = self._cells.minimal()
        return True

    def _tour(self) -> None:
        cells, room, unplayed = self._cells, _FIRST_ROOM, 0
        toured: set[Cell] = set(cells.support(self._observations.episodes))
        while unplayed < _MOST_TOURS_UNPLAYED:
            letters, taken = way_to_an_end(cells), set[Cell]()
            if self._observations.lookup(letters) or unplayed:
                letters, taken = tour(cells, toured, room)
            if not letters:
                return
            seen = self._find_out(letters, _TOUR)
            unplayed = 0 if seen else unplayed + 1
            if self._repair_after(seen):
                toured, room = set(cells.support(self._observations.episodes)), max(room // 2, _FIRST_ROOM // 2)
            else:
                toured.update(taken, cells.support([seen] if seen else []))
                room = min(2 * room, _MOST_ROOM)

    def _has_yet_to_find_a_goal(self) -> bool:
        """A task that pays along the way may have none."""
        cells = self._cells
        paid = (paid for each in self._observations.episodes if cells.are_paid for paid in each.rewards[:-1])
        first = next(paid, None)
        pays_on_the_way = not all(self._observations.are_alike(first, other) for other in paid)
        has_a_goal = any(ACCEPT in row for row in cells.targets)
        return not (has_a_goal or pays_on_the_way) and self._steps_asked < _STEPS_TO_FIND_A_GOAL

    def _find_out(self, letters: Letters, explanation: str = _LOCATING) -> Episode | None:
        return self._look_up_or_ask(letters, self._question(letters, explanation))

    def _look_up_or_ask(self, letters: Letters, question: Question) -> Episode | None:
        self._clock.check()
        if seen := self._observations.lookup(letters):
            return seen
        if not self._record.was_asked(question.labels) and (trace := self._ask(question)):
            self._observations.add(self._subject.without_a_fatal_step(trace))
            self._steps_asked += len(trace.labels)
        if (answer := self._record.answer_to(question.labels)) and not self._heeds_empty_steps():
            self._observations.add(_as_asked(answer, question.labels))
        return self._observations.lookup(letters)

    def _heeds_empty_steps(self) -> bool:
        empty = self._subject.table.letter_of.get(Label())
        return empty is not None and any(row[empty] != state for state, row in enumerate(self._cells.targets))

    def _question(self, letters: Letters, explanation: str) -> Question:
        cells, table = self._cells, self._subject.table
        path = list(cells.path(letters))
        outcome = outcome_in(cells.targets[path[-1][0]][path[-1][1]]) if path else outcome_in(0)
        rewards = tuple(cells.rewards[state][letter] for state, letter in path) if table.has_rewards else None
        return Question(self._subject.task, table.labels(letters), outcome, rewards, "untried", explanation, ())

    def machine(self, data: TaskData) -> Machine:
        """A flat one that does what the table did after the last repair. It claims nothing."""
        sample, letter_of = data.sample, self._subject.table.letter_of
        letters = {theirs: letter_of[label] for theirs, label in enumerate(sample.alphabet) if label in letter_of}
        rows = [
            {EMPTY: Entry(None, state)} | {theirs: Entry(None, row[ours]) for theirs, ours in letters.items()}
            for state, row in enumerate(self._mended)
        ]
        problem = Problem(sample, (), False)
        candidate = renumbered(RuleWriter(problem, Budget(Clock())).rules(rows, sample.words))
        spelling = spelling_of(cleaned(candidate, data, problem), data)
        fit = Fit("size", spelling.size, 0, "all", (), spelling.rules, 0, data.leniency, data.fatal.names)
        return replace(spelling.machine({}), fit=fit)


def _as_asked(answer: Trace, asked: Sequence[Label]) -> Trace:
    """A simulator takes empty steps to get from event to event. This is what it would have said without its own."""
    events = deque((step, label) for step, label in enumerate(answer.labels) if label)
    labels, rewards, step = list[Label](), list[float](), -1
    for label in asked:
        # What an empty step would have paid is not known.
        if (not events or label != events[0][1]) if label else answer.rewards:
            break
        if label:
            step, _ = events.popleft()
            rewards += answer.rewards[step : step + 1] if answer.rewards else ()
        labels.append(label)
        if step + 1 == len(answer.labels) and answer.outcome is not Outcome.INCOMPLETE:
            return Trace(labels, answer.outcome, rewards=rewards or None)
    return Trace(labels, Outcome.INCOMPLETE, rewards=rewards or None)
