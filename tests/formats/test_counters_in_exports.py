"""benchmarks/other_tools.py replays the same in pycrm itself."""

import json
import sys
import warnings
from dataclasses import replace
from types import SimpleNamespace

import pytest
from counter_samples import (
    SMALL,
    counting,
    each_world,
    first_times,
    kitchen,
    lives,
    oven,
    random_episodes,
    recorded,
    replayed,
    savings,
    stock,
)
from machine_samples import AWKWARD
from support import library, steps

import rmlearn
from rmlearn import Counters, Effect, Guard, InputError, InputWarning


def module_of(world, format):
    exec(rmlearn.export(world, format), module := {})
    return module


@each_world
def test_unrolled_it_behaves_the_same_within_the_bound(world):
    with warnings.catch_warnings(action="ignore"):
        flat = rmlearn.flatten(world, bound=40)
    assert not flat.counters and not flat.machines["task"].callees
    assert rmlearn.verify(flat, recorded(world)).ok


def test_unrolled_it_has_the_fewest_states():
    """Flour, dough, the minutes from 0 to 21, and the two ends."""
    assert len(rmlearn.flatten(oven()).machines["task"].states) == 2 + 22 + 2


def test_unrolling_says_where_it_cuts_a_counter_short(cli, tmp_path):
    with pytest.warns(InputWarning, match="'loaves' has no maximum and is unrolled up to 2"):
        flat = rmlearn.flatten(stock(), bound=2)
    assert [paid for paid, _ in replayed(flat, steps("bake bake bake sell sell sell"))] == [0, 0, 0, 1, 1, 0]
    with pytest.warns(InputWarning, match="'coin' has the maximum 36 and is unrolled up to 12"):
        rmlearn.flatten(savings(), bound=5)
    rmlearn.save(stock(), tmp_path / "m.json")
    run = cli("export", "m.json", "--flat", "--format", "json")
    assert "no maximum and is unrolled up to 10" in run.stderr
    assert len(json.loads(run.stdout)["machines"]["task"]["states"]) == 11
    assert "add --flat" in cli("export", "m.json", "--bound", "3").stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("world", [oven(), kitchen(), lives()])
def test_a_counter_that_need_not_go_far_unrolls_exactly_and_in_silence(world):
    assert rmlearn.verify(rmlearn.flatten(world), recorded(world, length=80)).ok


@pytest.mark.parametrize("format", ["hoa", "icarte", "npz"])
def test_a_format_with_no_room_for_counters_unrolls_them_or_refuses_with_the_size(format):
    assert rmlearn.export(oven(3), format) == rmlearn.export(rmlearn.flatten(oven(3)), format)
    with pytest.raises(InputError, match="4,194,304 combinations"):
        rmlearn.export(first_times(), format)


def test_potentials_are_for_the_unrolled_states():
    document = json.loads(rmlearn.export(savings(4), "json", shaping=True))
    assert "counters" not in document
    assert document["shaping"]["potentials"]["task"]["u0"] == pytest.approx(0.9**2)


@pytest.mark.parametrize("world", [*SMALL.values(), first_times()])
def test_the_python_module_counts(world):
    runner = module_of(world, "python")["Runner"]()
    for labels in random_episodes(world, count=20):
        runner.reset()
        assert [runner.step(iter(label))[1:] for label in labels] == replayed(world, labels)
        assert runner.counters == world.counters.named(list(world.counters.along(labels))[-1][1])


class CountingRewardMachine:
    """By pycrm's rules: the first formula that holds wins, and one must."""

    def __init__(self, env_prop_enum):
        self.events = env_prop_enum

    def transition(self, u, c, props):
        values, targets = {event.name: event in props for event in self.events}, self._get_state_transition_function()
        rule = next(rule for rule in targets[u] if eval(rule.removesuffix(" / (-)") or "True", {}, values))
        return targets[u][rule], c, self._get_reward_transition_function()[u][rule]


@pytest.fixture
def pycrm(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycrm.automaton", SimpleNamespace(CountingRewardMachine=CountingRewardMachine))


@pytest.mark.parametrize("world", [*SMALL.values(), first_times()])
def test_pycrm_gets_the_counters_themselves(pycrm, world):
    module = module_of(world, "pycrm")
    machine = module["Machine"]()
    for labels in random_episodes(world, count=10):
        state, values = machine.u_0, machine.c_0
        for label, (paid, outcome), (_, held) in zip(
            labels, replayed(world, labels), world.counters.along(labels), strict=True
        ):
            before = values
            state, values, reward = machine.transition(state, values, set(map(module["Event"], label)))
            assert (reward, state != -1, values) == (paid, outcome == "incomplete", held)
            assert before in machine.sample_counter_configurations()


@pytest.mark.parametrize("name", [name for name in AWKWARD if name])
def test_a_counters_name_stays_text(pycrm, name):
    world = library(task="u0 accept a")
    edge = replace(world.machines["task"].edges[0], guard=Guard.of({f"{name} >= 1": True}))
    counters = Counters({name: None}, (Effect.of({name: True}, {name: 1}),))
    world = replace(world, machines={"task": replace(world.machines["task"], edges=(edge,))}, counters=counters)
    runner = module_of(world, "python")["Runner"]()
    assert [runner.step([name]).done, runner.step([]).done] == [False, True]
    assert module_of(world, "pycrm")["COUNTERS"].maxima == {name: None}
    assert all(line.isprintable() for line in rmlearn.to_text(world).split("\n"))


def test_listings_and_drawings_show_the_counters():
    world = counting(library(task="u0 accept go&!wood>=1"), "chop: wood+1; place: wood-2 day=0; !day>=3: day+1", wood=9)
    assert rmlearn.to_text(world).split("\n")[:3] == [
        "Counters: wood (at most 9)",
        "  chop   adds 1 wood",
        "  place  takes 2 wood",
    ]
    assert "go & wood < 1" in rmlearn.to_text(world)
    assert "every step with onions ≥ 3: adds 1 cooked" in rmlearn.export(kitchen(), "dot")
    assert "takes 2 wood" in rmlearn.export(world, "mermaid")
    assert json.loads(rmlearn.to_networkx(world).graph["legend"])["counters"] == [{"name": "wood", "maximum": 9}]


def test_factoring_keeps_the_counters():
    world = SMALL["errands"]
    assert rmlearn.verify(rmlearn.factor(world), recorded(world)).ok
    with pytest.raises(InputError, match="does not work with counters"):
        rmlearn.factor(world, labels=["work"])
