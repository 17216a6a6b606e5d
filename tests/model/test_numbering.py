"""The runner's states where the flat form is out of reach."""

import pickle

from machine_samples import any_order, doubling
from strategies import PROPOSITIONS, parallel_hierarchy
from support import all_labels, reached

from rmlearn import Runner
from rmlearn.model.numbering import numbering_of


def test_each_position_has_a_number_of_its_own():
    for world in map(parallel_hierarchy, range(40)):
        numbering, places = numbering_of(world, "top"), list(reached(world, all_labels(PROPOSITIONS)))
        numbers = list(map(numbering.number_of, places))
        assert numbers[0] == 0 and list(map(numbering.place_of, numbers)) == places


def test_thirty_things_in_any_order_run():
    runner = Runner(any_order(30))
    assert (runner.n_states, runner.reset()) == (2**30 + 2, 0)
    for n in range(29):
        assert runner.transition(runner.state, f"e{n:02}") == runner.step(f"e{n:02}")
        assert n == 28 or len(runner.stack[-1].branches) == 29 - n
    assert runner.stack == (("top", "accept"), ("e29", "u0"))
    assert runner.transition(runner.state, "lava") == (2**30 + 1, 0, "dead-end")
    assert pickle.loads(pickle.dumps(runner)).step("e29") == (2**30, 1, "goal")


def test_a_deep_hierarchy_runs(monkeypatch):
    monkeypatch.setattr("rmlearn.model.flat.MAX_FLAT_STATES", 50)
    runner = Runner(doubling(40))
    assert len({runner.step("a").state for _ in range(100)}) == 100
