"""Counted work."""

from rmlearn.learn.budget import Budget, Clock


def test_an_inner_block_gets_no_more_than_the_outer_has_left_and_gives_the_rest_back():
    budget, left = Budget(Clock()), []
    with budget.allowing(10):
        for work in (3, 100):
            with budget.allowing(work):
                left.append(budget.left)
                budget.charge(4)
                budget.check()
            left.append(budget.left)
    assert left == [3, 6, 6, 2]
