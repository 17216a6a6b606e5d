"""One task's questions: sources of rivals take turns, and each rival that is still alive gets an episode."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.model.notation import label_text
from rmlearn.model.questions import Question, Untried
from rmlearn.model.ways import Letters, shortest
from rmlearn.suggestions.crowd import Crowd
from rmlearn.suggestions.evidence import Evidence, Requirement
from rmlearn.suggestions.packing import MOST_EXTRA_STEPS, Packer
from rmlearn.suggestions.rivals import Rival, disagreement
from rmlearn.suggestions.table import Table, outcome_in

_RIVALS_PER_CROWD = 6000
"""More rivals share each pass over the traces, but make every operation on a set of them slower."""
_RIVALS_TIMES_STATES = 200_000
"""In a large machine each rival may be in a state of its own, all along a long episode."""
_WORK_PER_QUESTION = 5 * SECOND
"""A source of rivals gives up after this budget, since a large machine has too many to try."""
_UNTRIED_STEPS_NAMED = 3
"""An explanation should stay one sentence long."""


class Asker:
    """Each question takes it that those before it will turn out as predicted, so no two are about the same doubt.

    There is `room` for so many further steps in a packed question. With None, each question is bare: it ends at the
    step on which its rival disagrees. Raises Stopped when the `clock` does.
    """

    def __init__(
        self,
        task: str,
        table: Table,
        evidence: Evidence,
        clock: Clock | None = None,
        room: int | None = MOST_EXTRA_STEPS,
    ) -> None:
        self._task, self._table, self._evidence = task, table, evidence
        self._clock, self._is_bare, self._packer = clock or Clock(), room is None, Packer(table, room or 0)
        self._asked: list[Requirement] = []
        self.ran_out_of_work = False

    def about(self, rivals: Iterator[Rival], pack: bool = False) -> Iterator[Question]:
        """Until every rival is refuted or asked about, or the next question takes too long to find."""
        budget, limit = Budget(self._clock), _WORK_PER_QUESTION
        at_once = min(_RIVALS_PER_CROWD, _RIVALS_TIMES_STATES // len(self._table.rows))
        while batch := list(islice(rivals, at_once)):
            if budget.spent > limit:
                self.ran_out_of_work = True
                return
            crowd, faced = Crowd(self._table, batch, budget), 0
            crowd.face(self._evidence.requirements)
            while True:
                crowd.face(self._asked[faced:])
                faced = len(self._asked)
                if not crowd.alive:
                    break
                if question := self._about_the_first(crowd, pack):
                    yield question
                    limit = budget.spent + _WORK_PER_QUESTION
                elif budget.spent > limit:
                    self.ran_out_of_work = True
                    return

    def _about_the_first(self, crowd: Crowd, pack: bool) -> Question | None:
        lead = crowd.alive & -crowd.alive
        rival = crowd.rivals[lead.bit_length() - 1]
        letters = disagreement(self._table, rival, crowd.budget)
        if letters is None or self._evidence.answers(letters):
            crowd.alive ^= lead
            return None
        whole = letters + self._on_to_the_goal(letters)
        if not self._is_bare and crowd.refuted_by(whole) & lead:
            longer = self._packer.packed(whole, crowd, lead) if pack else whole
            letters = letters if self._evidence.answers(longer) else longer
        crowd.alive ^= lead
        self._asked.append(requirement := Requirement.predicted(self._table, letters))
        return self._question(requirement, rival, pack)

    def _on_to_the_goal(self, letters: Letters) -> Letters:
        """An episode that ends as predicted vouches for every step, and one that is cut off for very few."""
        return shortest(self._table.states_on(letters)[-1], self._table.onward, lambda state: state == ACCEPT) or ()

    def _question(self, requirement: Requirement, rival: Rival, is_packed: bool) -> Question:
        table, letters = self._table, requirement.letters
        untried: dict[tuple[int, int], Untried] = {}
        for step, (state, letter) in enumerate(zip(table.states_on(letters), letters, strict=False), 1):
            if (state, letter) not in self._evidence.tried:
                untried.setdefault((state, letter), Untried(step, table.alphabet[letter], table.name(state)))
        is_about_untried = is_packed and bool(untried)
        return Question(
            self._task,
            table.labels(letters),
            requirement.demands.outcome,
            requirement.demands.rewards,
            "untried" if is_about_untried else "rival",
            _never_tried(list(untried.values())) if is_about_untried else self._objection(letters, rival),
            tuple(untried.values()),
        )

    def _objection(self, letters: Letters, rival: Rival) -> str:
        ours = theirs = (0, 0.0)
        step = 0
        while not self._table.look_different(ours, theirs):
            ours, theirs = self._table.rows[ours[0]][letters[step]], rival.effect(self._table, theirs[0], letters[step])
            step += 1
        claim = "pays otherwise" if outcome_in(theirs[0]) is outcome_in(ours[0]) else f"says {outcome_in(theirs[0])}"
        return f"a rival that fits the same traces {claim} at step {step}: {rival.describe()}"


def in_turns(sources: Iterable[Iterator[Question]]) -> Iterator[Question]:
    waiting = deque(sources)
    while waiting:
        source = waiting.popleft()
        if question := next(source, None):
            yield question
            waiting.append(source)


def _never_tried(untried: list[Untried]) -> str:
    named = [f"{label_text(label)} in {state} (step {step})" for step, label, state in untried[:_UNTRIED_STEPS_NAMED]]
    if more := len(untried) - len(named):
        named.append(f"{more} more of these steps")
    return "no trace tried " + ", nor ".join(named)
