"""One test for each line of the semantics in docs/reference.md."""

from dataclasses import replace

import pytest
from support import library, machine, paying, run, steps

from rmlearn import InputError, Library, Runner, Trace, verify
from rmlearn.model.machines import Tariff

AB = "u0 u1 a; u1 accept b"


def test_where_no_edge_applies_the_machine_stays():
    assert run(library(m=AB), "c - b a c - a b") == ("goal", 8)


def test_a_guard_is_a_disjunction_of_conjunctions():
    world = library(m="u0 accept a&!b|c")
    assert [run(world, label)[0] for label in ("a", "a,b", "b,c", "b")] == ["goal", "incomplete", "goal", "incomplete"]


def test_a_call_applies_only_if_its_callee_has_an_edge_that_applies():
    world = library(ab=AB, top="u0 accept true ab; u0 reject c&!a")
    assert run(world, "b - c") == ("dead-end", 3)


def test_the_first_step_of_a_callee_is_looked_for_at_every_depth():
    world = library(ab=AB, middle="u0 accept true ab", top="u0 accept true middle; u0 reject c&!a")
    assert run(world, "b - c") == ("dead-end", 3)
    assert run(world, "a c b") == ("goal", 3)


def test_the_guard_of_a_call_binds_its_first_step_only():
    world = library(ab=AB, top="u0 accept c ab")
    assert run(world, "a b")[0] == "incomplete"
    assert run(world, "a,c b") == ("goal", 2)


def test_during_a_call_the_callers_edges_are_ignored():
    assert run(library(ab=AB, top="u0 accept true ab; u0 reject c&!a"), "a c b") == ("goal", 3)


def test_calls_are_never_recursive():
    with pytest.raises(InputError, match="recursive: 'm' calls 'm'"):
        library(m="u0 accept a m")


def test_acceptance_cascades_on_the_same_step():
    assert run(library(low="u0 accept a", middle="u0 accept true low", top="u0 accept true middle"), "a") == ("goal", 1)


def test_no_label_is_read_twice():
    world = library(ab=AB, top="u0 u1 true ab; u1 accept b")
    assert run(world, "a b")[0] == "incomplete"
    assert run(world, "a b b") == ("goal", 3)


def test_rejecting_at_any_depth_is_a_dead_end():
    world = library(low=AB + "; u1 reject c&!b", middle="u0 accept true low", top="u0 u1 true middle; u1 accept d")
    assert run(world, "a c") == ("dead-end", 2)


def test_only_the_roots_accepting_state_is_a_goal():
    assert run(library(ab=AB, top="u0 reject true ab"), "a b") == ("dead-end", 2)


def test_overlap_on_a_label_that_nobody_saw_is_refused():
    with pytest.raises(InputError, match=r"overlap in state 'u0'.*\['a', 'b'\]"):
        library(m="u0 u1 a; u0 accept b")


def test_a_calls_first_step_counts_towards_overlap():
    library(ab=AB, top="u0 u1 true ab; u0 accept !a")
    with pytest.raises(InputError, match="overlap"):
        library(ab=AB, top="u0 u1 true ab; u0 accept c")


def test_a_self_loop_on_an_initial_state_starts_a_call():
    top = "u0 accept true low; u0 reject d&!a&!c"
    assert run(library(low="u0 accept a", top=top), "c d") == ("dead-end", 2)
    assert run(library(low="u0 accept a; u0 u0 c&!a", top=top), "c d a") == ("goal", 3)


@pytest.mark.parametrize(
    ("labels", "outcome", "fits"),
    [
        ("a b", "goal", True),
        ("a b -", "goal", False),
        ("a b c", "incomplete", False),
        ("a", "goal", False),
        ("a b", "dead-end", False),
        ("", "incomplete", True),
    ],
)
def test_a_machine_fits_if_it_ends_exactly_at_the_last_step(labels, outcome, fits):
    assert verify(library(m=AB), [Trace(steps(labels), outcome)]).ok is fits


def test_by_default_only_the_step_that_reaches_the_goal_pays():
    runner = Runner(library(ab=AB, top="u0 u1 true ab; u1 accept true ab"))
    assert [runner.step(label).reward for label in "abcab"] == [0, 0, 0, 0, 1]


def test_edges_and_idling_may_pay():
    plain = machine(AB)
    pays = replace(plain, edges=(replace(plain.edges[0], reward=0.5), plain.edges[1]), idle_reward=-0.1)
    runner = Runner(Library({"m": pays}, "m"))
    assert [runner.step(label).reward for label in "cacb"] == [-0.1, 0.5, -0.1, 1]


def test_a_callees_own_rewards_are_ignored():
    world = Library({"m": paying(AB, [0.5, 7], idle=-0.1).machines["task"], "top": machine("u0 accept true m")}, "top")
    runner = Runner(world)
    assert [runner.step(label).reward for label in "cacb"] == [0, 0, 0, 1]


@pytest.mark.parametrize(("labels", "rewards"), [("dacdb", [-1, -1, -1, -1, 9]), ("cax", [-1, -1, -5])])
def test_the_roots_rewards_are_paid_at_any_depth(labels, rewards):
    world = library(ab=AB + "; u1 reject x&!b", c="u0 accept c", both="u0 accept true ab c", top="u0 accept true both")
    top = replace(world.machines["top"], tariff=Tariff(-1, 9, -5))
    runner = Runner(replace(world, machines={**world.machines, "top": top}))
    assert [runner.step(label).reward for label in labels] == rewards


def test_a_parallel_call_applies_if_its_guard_holds_and_any_callee_starts():
    world = library(ab=AB, c="u0 accept c", top="u0 accept !x ab c; u0 reject d&!a&!c")
    assert run(world, "b a,x d") == ("dead-end", 3)
    assert run(world, "c d a,x b") == run(world, "a d c,x b") == ("goal", 4)


def test_every_callee_reads_each_label_until_it_accepts():
    world = library(ab=AB, ba="u0 u1 b; u1 accept a", top="u0 accept true ab ba")
    assert run(world, "a b a") == run(world, "b a b") == ("goal", 3)
    assert run(world, "a,b a,b") == ("goal", 2)


def test_the_caller_moves_when_the_last_callee_accepts():
    world = library(a="u0 accept a", b="u0 accept b", top="u0 u1 true a b; u1 accept b")
    assert run(world, "a b")[0] == run(world, "b b a")[0] == "incomplete"
    assert run(world, "a,b b") == ("goal", 2)


def test_one_callee_that_rejects_ends_the_episode_unless_it_has_accepted():
    world = library(a="u0 accept a; u0 reject x&!a", b="u0 accept b", top="u0 accept true a b")
    assert run(world, "b,x") == ("dead-end", 1)
    assert run(world, "a b,x") == ("goal", 2)


def test_the_runner_numbers_its_states_and_refuses_steps_after_the_end():
    runner = Runner(library(ab=AB, top="u0 u1 true ab; u1 accept true ab"))
    assert [runner.reset(), *(runner.step(label).state for label in "abab")] == list(range(runner.n_states))
    with pytest.raises(RuntimeError, match="reset"):
        runner.step("a")
    assert runner.reset() == 0
    assert runner.transition(3, "b") == (4, 1, "goal")
    assert runner.transition(4, "a") == (4, 0, "goal")
    assert runner.step({"a": True, "b": False}) == (1, 0, "incomplete")
