import math
from dataclasses import replace

import pytest
from support import all_labels, guard, library, machine

from rmlearn import Edge, InputError, Library, Machine, Runner
from rmlearn.analysis.values import state_values

NESTED = library(
    bucket="u0 u1 a&!c; u1 accept b&!c; u0 reject c; u1 reject c",
    milk="u0 u1 true bucket; u1 u2 a&b; u1 u3 !b bucket; u3 accept a; u2 reject c",
)
PAYING_LOOP = Library(
    {
        "farm": Machine(
            ("u0", "u1", "accept"),
            "u0",
            "accept",
            None,
            (
                Edge("u0", "u1", guard("a"), reward=-1),
                Edge("u1", "u1", guard("b"), reward=2),
                Edge("u1", "accept", guard("!b"), reward=5),
            ),
            idle_reward=-0.5,
        )
    }
)


@pytest.mark.parametrize("world", [NESTED, PAYING_LOOP])
@pytest.mark.parametrize("temperature", [0, 0.3])
def test_values_solve_the_bellman_equation_of_the_runner(world, temperature):
    runner, values = Runner(world), state_values(world, temperature=temperature)
    assert len(values) == runner.n_states
    for state, value in enumerate(values):
        moves = {runner.transition(state, label)[:2] for label in all_labels("abc")}
        returns = [reward + 0.9 * values[after] for after, reward in moves]
        if temperature:
            expected = temperature * math.log(sum(math.exp(r / temperature) for r in returns) / len(returns))
        else:
            expected = max(returns)
        assert value == pytest.approx(expected, abs=1e-9)


def test_a_paying_loop_is_worth_more_than_the_goal():
    assert state_values(PAYING_LOOP) == pytest.approx([17, 20, 0])


def test_idling_is_a_choice_only_where_some_label_takes_no_edge():
    lazy = replace(machine("u0 u1 true; u1 accept a"), idle_reward=3)
    assert state_values(Library({"lazy": lazy}), discount=0.5) == pytest.approx([3, 6, 0])


@pytest.mark.parametrize("temperature", [0, 1])
def test_states_that_cannot_reach_the_goal_are_worth_nothing(temperature):
    assert state_values(library(doomed="u0 u1 a; u1 reject b"), temperature=temperature) == [0, 0, 0]


@pytest.mark.parametrize("option", [{"discount": 1}, {"discount": math.nan}, {"temperature": -1}])
def test_options_that_would_not_converge_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        state_values(NESTED, **option)
