"""The learner runs callees by code of its own, which has to agree with the verifier's."""

import pytest
from hypothesis import given
from machine_samples import braid, doubling
from strategies import PROPOSITIONS, hierarchies, parallel_hierarchy
from support import all_labels, single_labels

from rmlearn import Outcome
from rmlearn.formats.machine_limits import LIMITS
from rmlearn.learn.hypothesis.unfolding import GOAL, OUTCOME_AT, Callee
from rmlearn.model import running

LABELS = all_labels(PROPOSITIONS)


def assert_both_run_alike(world):
    callee = Callee(world, world.root, LABELS)
    assert callee.starts_on == [world.starts[world.root].holds(label) for label in LABELS]
    node_at = {running.start(world, world.root): callee.initial}
    for stack in (stacks := list(node_at)):
        for letter, label in enumerate(LABELS):
            move, node = running.step(world, stack, label), node_at[stack][letter]
            assert OUTCOME_AT.get(node, Outcome.INCOMPLETE) is move.outcome
            if move.outcome is Outcome.INCOMPLETE:
                stacks += [] if move.stack in node_at else [move.stack]
                assert node_at.setdefault(move.stack, node) is node
    assert len(set(node_at.values())) == len(node_at)


@given(hierarchies())
def test_calls_run_as_they_do_in_the_verifier(world):
    assert_both_run_alike(world)


def test_parallel_calls_run_as_they_do_in_the_verifier():
    for seed in range(60):
        assert_both_run_alike(parallel_hierarchy(seed))


def test_forty_layers_of_shared_callees_are_run_once_each():
    world = braid(40, "xy")
    way = [frozenset([name]) for name in world.starts if name != "top"]
    assert Callee(world, "top", way).initial.after(range(len(way))) is GOAL


@pytest.mark.parametrize("letters", [[0, 1, 0], [1] * 9])
def test_calls_may_be_as_deep_as_a_file_allows(letters):
    world = doubling(LIMITS["levels of calls"])
    assert Callee(world, world.root, single_labels("a")).initial.after(letters) not in OUTCOME_AT
