"""The search works with any score, and every move leaves a tidy draft."""

import random
from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from rmlearn import Trace
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, NumberedRule, inner_states, size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search import moves
from rmlearn.learn.search.drafts import tidied
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.restarts import search
from rmlearn.learn.search.score import Score
from rmlearn.learn.search.vocabulary import Vocabulary
from rmlearn.model.leniency import STRICT

masks = st.integers(0, 7)
rules = st.builds(NumberedRule, st.integers(-1, 2), masks, masks, st.none(), st.integers(REJECT, 3))


@given(st.lists(rules, max_size=5))
def test_every_neighbour_is_tidy(draft):
    every_move = [*moves.SIMPLIFYING, *moves.NEAR, *moves.FAR]
    for each in moves.neighbours(tidied(draft), every_move, moves.Parts(8, (STAY, ACCEPT))):
        assert tidied(each) == each
        assert {rule.target for rule in each if rule.target > 0} == set(range(1, inner_states(each)))


def test_a_score_needs_only_a_cost():
    words = {"kd": "goal", "kkd": "goal", "dkd": "goal", "d": "incomplete", "kk": "incomplete"}
    sample = TaskData([Trace(list(word), outcome) for word, outcome in words.items()], STRICT, Clock()).sample
    problem = Problem(sample, (), False)

    class Errors(Score):
        @cache  # noqa: B019
        def cost(self, draft):
            return 5 * problem.errors(draft, self.budget) + size(draft)

    *_, best = search((), Errors(Vocabulary([Propositions(2)], 2), Budget(Clock())), random.Random(0))
    assert problem.fits(best, Budget(Clock()))
    assert size(best) <= 4
