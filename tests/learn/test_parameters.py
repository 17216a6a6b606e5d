"""Guards may compare a parameter with a value, and advice names a cause only where the traces show one."""

import random

import pytest

import rmlearn
from rmlearn import InputError, InputWarning, Trace
from rmlearn.analysis.possibility import Possibility
from rmlearn.learn.diagnosis.other_options import advice_from, signs_in
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.guards import Term
from rmlearn.model.leniency import STRICT
from rmlearn.model.notation import LOGIC, term_text
from rmlearn.model.reading_options import NO_OPTIONS

COLOURS = "red", "green", "blue", "pink"


def episodes(params_and_stages, events, count=150):
    rng = random.Random(0)
    for _ in range(count):
        (params, stages), steps = params_and_stages(rng), []
        while stages and len(steps) < 7:
            steps.append(rng.choice(events))
            stages = stages[steps[-1] == stages[0] :]
        yield Trace(steps, "incomplete" if stages else "goal", params=params)


def doors(params_and_stages):
    return episodes(params_and_stages, [f"open({colour})" for colour in COLOURS])


def in_either_order(rng):
    (a, b), order = rng.sample(COLOURS, 2), rng.choice(["then", "after"])
    return {"a": a, "b": b, "order": order}, [f"open({a})", f"open({b})"][:: 1 if order == "then" else -1]


def learned(traces):
    return rmlearn.fit(traces, relational=True, minimize="size", jobs=1, diagnose=False).library


def test_an_order_that_a_parameter_sets_holds_for_new_objects_in_the_runner_and_the_module():
    library = rmlearn.from_json(text := rmlearn.to_json(learned(doors(in_either_order))))
    assert '"version": 4' in text
    exec(rmlearn.export(library, "python"), module := {})
    for order, rewards in (("then", [0, 0, 1]), ("after", [0, 1])):
        for runner in (rmlearn.Runner(library), module["Runner"]()):
            runner.reset(params={"a": "teal", "b": "gold", "order": order})
            steps = ["open(gold)", "open(teal)", "open(gold)"][: len(rewards)]
            assert [runner.step([step]).reward for step in steps] == rewards


def test_a_setting_needs_no_facts_and_has_one_value_at_a_time():
    def by_mode(rng):
        mode = rng.choice(["tea", "coffee", "soup"])
        return {"mode": mode}, [{"tea": "kettle", "coffee": "press", "soup": "pot"}[mode]]

    library = learned(traces := list(episodes(by_mode, ["kettle", "press", "pot", "wait", "wait"])))
    assert rmlearn.verify(library, traces).ok
    assert Possibility((library, ["task"])).witness([Term(frozenset(list(library.definitions)[:2]))]) is None


def test_a_comparison_reads_back_whatever_its_names():
    comparison = ParameterValue("the order", 'a == "b"\n')
    assert ParameterValue.from_document(comparison.name, {}) == comparison
    assert term_text(Term.of({"$order == then": False, "$n == 3": True}), LOGIC) == "$n == 3 ∧ $order ≠ then"
    with pytest.raises(InputError, match=r"as '\$order == then'"):
        ParameterValue.from_document("$order==then", {})


@pytest.mark.parametrize(("value", "fact"), [("RED", "red"), ("red door", "red_door"), ("07", "7"), ("'red'", "red")])
def test_a_parameter_in_another_spelling_than_its_object_is_named(value, fact):
    traces = [Trace(["open(blue)"], "goal", params={"first": "blue"})]
    with pytest.raises(InputError, match=f"traces:2: the parameter 'first' is .* the facts spell it '{fact}'"):
        learned([*traces, Trace([f"open({fact})"], "goal", params={"first": value})])


def test_a_parameter_that_matches_no_object_is_named_beside_a_machine_that_does_without_it():
    with pytest.warns(InputWarning, match="the parameter 'first' of 'task' matches no object.*does not use it"):
        learned(doors(lambda rng: ({"first": rng.choice(["rot", "blau"])}, ["open(red)"])))


def test_label_noise_is_advised_where_endings_lack_their_event_and_otherwise_called_a_guess():
    goals = [Trace([[], [], "door"], "goal")] * 20
    assert "do not show the cause" in advice_from(list(signs_in(goals, NO_OPTIONS)), NO_OPTIONS, STRICT)
    [sign] = signs_in([*goals, *[Trace(["key", []], "goal")] * 3], NO_OPTIONS)
    assert "20 end on 'door', but 3 on an empty step" in sign and "--label-noise" in sign


def test_a_fixed_horizon_is_advised_where_last_steps_look_like_any_others():
    rng = random.Random(0)
    [sign] = signs_in([Trace(rng.choices("abcd", k=12), "goal") for _ in range(300)], NO_OPTIONS)
    assert "--fixed-horizon" in sign
