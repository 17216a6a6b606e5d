import json
import pickle
from dataclasses import replace

import pytest
from counter_samples import SMALL, counting, effect, first_times, kitchen, oven, stock, workshop
from support import ROOT, library, paying, steps

import rmlearn
from rmlearn import Counters, InputError, Trace
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.renaming import beside, renamed_effects

STORED = ROOT / "tests" / "data" / "version-4-counters.json"


def held(world, text):
    *_, (_, values) = world.counters.along(map(frozenset, steps(text)))
    return {name: value for name, value in world.counters.named(values).items() if value}


def fits(world, text, outcome="incomplete", rewards=None):
    return rmlearn.verify(world, [Trace(steps(text), outcome, rewards=rewards)]).ok


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("saw", {}),
        ("chop saw saw", {"plank": 2}),
        ("chop,saw", {"plank": 2}),
        ("chop saw,burn,shelf", {}),
        ("chop chop chop saw saw saw", {"plank": 5}),
        ("chop chop chop saw saw saw shelf shelf shelf", {"plank": 1}),
    ],
)
def test_effects_apply_in_order_whole_or_not_at_all_and_stop_at_the_maximum(text, expected):
    assert held(workshop(2), text) == expected


def test_comparisons_read_the_values_from_before_the_step():
    assert fits(stock(), "bake,sell sell bake sell sell", rewards=[0, 0, 0, 1, 0])
    assert held(oven(), "knead bake") == {"baking": 1}
    assert held(oven(), "knead bake - -") == {"baking": 1, "minutes": 2}


def test_a_timer_counts_empty_steps_while_another_counter_lets_it():
    start = "- - onion pot onion pot onion pot plate"
    assert fits(kitchen(3), f"{start} - - pot serve", rewards=[0] * 12 + [20])
    assert fits(kitchen(3), f"{start} - pot serve", rewards=[0] * 12)


def test_a_comparison_in_a_trace_is_worked_out_anew():
    for labelled in (False, True):
        trace = Trace([["sell", "loaves >= 1"]], "incomplete", rewards=[0], labelled=labelled)
        assert rmlearn.verify(stock(), [trace]).ok


def test_counters_stand_behind_definitions():
    plain, hot = counting(library(task="u0 accept out&baked>=2"), "hot: baked+1"), Threshold.parse("heat > 80")
    world = replace(plain, counters=renamed_effects(plain.counters, {"hot": hot.name}), definitions={hot.name: hot})
    world = rmlearn.from_json(rmlearn.to_json(world))
    for heat, outcome in ((81, "goal"), (79, "incomplete")):
        assert rmlearn.verify(world, [Trace([{"heat": 90}, {"heat": heat}, {"heat": 5, "out": True}], outcome)]).ok
    exec(rmlearn.export(world, "python"), module := {})
    for runner in (pickle.loads(pickle.dumps(rmlearn.Runner(world))), module["Runner"]()):
        assert [runner.step({"heat": heat, "out": True}).done for heat in (90, 70, 90, 5)] == [0, 0, 0, 1]
    assert rmlearn.verify(world, rmlearn.sample(world, 20)).ok
    assert rmlearn.explain(world).tasks["task"].shortest_ways == [({hot.name}, {hot.name}, {"out"})]
    assert rmlearn.compare(world, rmlearn.flatten(world))


def test_a_task_runs_what_it_compares_and_all_that_this_depends_on():
    world = library(planks="u0 accept a&plank>=2", logs="u0 accept a&log>=2", plain="u0 accept a")
    world = counting(world, "chop: log+1; saw&sharp>=1: log-1 plank+2 dust+1; file: sharp+1; mine: ore+1")
    assert list(world.counters.maxima) == ["log", "plank", "sharp"]
    assert list(world.select("logs").counters.maxima) == ["log", "sharp"]
    assert world.select("plain") == replace(library(plain="u0 accept a"), propositions=world.propositions)
    assert world.propositions == ("a", "chop", "file", "saw")


def test_merging_shares_equal_counters_and_renames_the_others():
    same, counters = beside(stock(), stock().counters)
    assert (same, counters) == (stock(), stock().counters)
    other = counting(paying("u0 u0 sell&loaves>=1", [1]), "bake&!loaves>=5: loaves+2; sell: loaves-1")
    renamed, counters = beside(other, stock().counters)
    both = rmlearn.Library({"one": stock().machines["task"], "two": renamed.machines["task"]}, counters=counters)
    assert list(counters.maxima) == ["loaves", "loaves-2"]
    assert fits(both.select("one"), "bake sell sell", rewards=[0, 1, 0])
    assert fits(both.select("two"), "bake sell sell", rewards=[0, 1, 1])


@pytest.mark.parametrize("world", [*SMALL.values(), first_times()])
def test_counters_survive_the_file_and_pickling(world):
    assert rmlearn.from_json(rmlearn.to_json(world)) == pickle.loads(pickle.dumps(world)) == world


def test_a_machine_without_counters_is_written_without_their_keys():
    assert not {"counters", "effects"} & json.loads(rmlearn.to_json(library(task="u0 accept a"))).keys()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"maximum": 9', '"maximum": 0', "counter 'wood' needs .* a maximum from 1"),
        ('"maximum": 9', '"max": 9', "unknown field `max`"),
        ('"name": "table"', '"name": "wood"', "'wood' is listed twice"),
        ('{"wood": 2}', '{"woods": 2}', "effect 2: it changes 'woods', which is not one of the counters"),
        ('{"wood": 2}', '{"wood": -2}', "Expected `int` >= 1"),
        ('{"wood": 2}', '{"table": 2}', "effect 2: .* each at most once"),
        (', "add": {"wood": 1}', "", "effect 1: it must change some counter"),
        ("wood >= 1", "wood > 0", "'wood > 0' is no comparison"),
        ('"to": "reject"', '"to": "reject", "chance": 0.5', "a machine with chances has no counters"),
        ("wood >= 1", "wood>=1", "'wood>=1' is no comparison"),
    ],
)
def test_faulty_counters_are_refused_with_the_cause(old, new, cause):
    with pytest.raises(InputError, match=cause):
        rmlearn.from_json(STORED.read_text().replace(old, new))


def test_an_effect_needs_an_amount():
    with pytest.raises(InputError, match="must be from 1"):
        Counters({"a": None}, (effect("x: a+0"),))
