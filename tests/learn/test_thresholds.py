"""Cuts on readings, learned along with the machine."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rmlearn
from rmlearn import InputError, Trace
from rmlearn.learn import tuning
from rmlearn.learn.labelling import chooser
from rmlearn.learn.labelling.gaps import gap_around, recentred
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.reading_options import ReadingOptions

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(tuning, "WORK_FOR_DEFINITIONS", tuning.WORK_FOR_DEFINITIONS / 30)


def record(rules, episodes=128, seed=0, task=None, runs_on=False, idle=None):
    """A rule is a state or None, a test of the step, a state or an outcome, and perhaps a reward."""
    rng, traces = random.Random(seed), []
    for _ in range(episodes):
        state, steps, rewards = 0, [], []
        for _ in range(rng.randint(5, 25)):
            steps.append(
                step := {"a": round(rng.uniform(0, 100), 2), "b": rng.randrange(10), "key": rng.random() < 0.4}
            )
            taken = (rest for source, test, *rest in rules if source in (None, state) and test(**step))
            state, *paid = next(taken, [state]) if isinstance(state, int) else [state]
            rewards += paid or [idle]
            if isinstance(state, str) and not runs_on:
                break
        outcome = state if isinstance(state, str) else "incomplete"
        traces.append(Trace(steps, outcome, task, None if idle is None else rewards))
    return traces


FIRE, COOL = (0, lambda a, **_: a > 80, 1), (1, lambda a, key, **_: a < 30 and key, "goal")
BURST = (None, lambda a, b, **_: b == 9 and a > 70, "dead-end")
KILN = [FIRE, COOL]


def fitted(traces, **options):
    result = rmlearn.fit(traces, readings="*", diagnose=False, **options)
    assert result.solved
    return result.library


def cuts(library):
    return sorted((each.reading, each.above, round(each.cut / 5) * 5) for each in library.definitions.values())


def accuracy(library, traces):
    return 1 - len(rmlearn.verify(library, traces, noise=0).mismatches) / len(traces)


@pytest.fixture(scope="module")
def kiln():
    return fitted(record(KILN))


@pytest.mark.parametrize(
    ("rules", "states"),
    [
        ([BURST, *KILN], 4),
        ([*KILN, BURST], 4),
        ([(0, lambda a, **_: 40 < a < 55, 1), (1, lambda b, **_: b == 3, "goal")], 3),
        ([FIRE, (1, lambda a, **_: a < 35, 0), (1, lambda key, **_: key, "goal")], 3),
    ],
    ids=["a limit first", "a limit last", "bands", "hysteresis"],
)
def test_the_true_machine_is_found(rules, states):
    library = fitted(record(rules, 192))
    assert len(library.machines["task"].states) == states
    assert accuracy(library, record(rules, seed=1)) >= 0.95


def test_only_the_cuts_that_matter_are_defined(kiln):
    assert cuts(kiln) == [("a", False, 30), ("a", True, 80)]
    assert kiln.machines["task"].fit.proved


def test_a_gap_is_just_the_cuts_that_fit(kiln):
    traces, machine = record(KILN), kiln.machines["task"]

    def fits(name, cut):
        moved = {**kiln.definitions, name: replace(kiln.definitions[name], cut=cut)}
        return rmlearn.verify(replace(kiln, machines={"task": machine}, definitions=moved), traces).ok

    for name, threshold in kiln.definitions.items():
        low, high = threshold.gap
        assert threshold == Threshold.in_gap(threshold.reading, threshold.above, low, high)
        assert [fits(name, cut) for cut in (low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6)] == [0, 1, 1, 0]


def test_a_cut_that_is_off_centre_is_moved_unless_it_is_fixed(kiln):
    name, centred = min(kiln.definitions.items())
    off = replace(kiln, definitions={**kiln.definitions, name: replace(centred, cut=centred.gap[0] + 1e-6)})
    assert recentred(off, {"task": record(KILN)})[name] == centred
    assert name not in recentred(off, {"task": record(KILN)}, fixed=[name])


def test_the_order_of_the_traces_changes_nothing(kiln):
    assert rmlearn.to_json(fitted(record(KILN)[::-1])) == rmlearn.to_json(kiln)


def test_tasks_share_their_cuts_and_so_can_call_each_other():
    twice = [FIRE, (1, COOL[1], 2), (2, FIRE[1], 3), (3, COOL[1], "goal")]
    library = fitted(record(KILN, task="once") + record(twice, 256, task="twice"))
    assert len(library.definitions) == 2
    assert library.machines["twice"].callees == ("once",)


@pytest.mark.parametrize("runs_on", [False, True])
def test_a_cut_that_shows_only_in_the_rewards_is_found(runs_on):
    rules = [(*FIRE, 2), (1, lambda b, **_: b < 2, 0, 5), (1, lambda a, **_: a > 90, "goal", 9)]
    library = fitted(record(rules, idle=-1, runs_on=runs_on), fixed_horizon=runs_on)
    assert accuracy(library, record(rules, seed=1, idle=-1, runs_on=runs_on)) >= 0.95


def test_logs_may_run_on():
    assert cuts(fitted(record(KILN, 256, runs_on=True), fixed_horizon=True)) == [("a", False, 30), ("a", True, 80)]


def test_successes_alone_show_the_stages():
    library = fitted([trace for trace in record(KILN) if trace.outcome == "goal"])
    assert accuracy(library, record(KILN, seed=1)) >= 0.95


def test_wrong_outcomes_get_no_cuts_of_their_own():
    traces = record(KILN)
    traces[:3] = [replace(each, outcome="incomplete" if each.outcome == "goal" else "goal") for each in traces[:3]]
    library = fitted(traces, noise=0.05)
    assert (cuts(library), library.machines["task"].fit.set_aside) == ([("a", False, 30), ("a", True, 80)], 3)


def test_a_rule_that_the_first_traces_lack_is_found_on_the_rest(monkeypatch):
    monkeypatch.setattr(tuning, "EPISODES_TO_START_WITH", 40)
    rare = [Trace([{"a": 50, "b": 12 + n, "key": False}], "goal") for n in range(2)]
    assert Threshold.parse("b > 10") in fitted(record(KILN, 400) + rare).definitions.values()


def test_a_few_traces_are_fitted_too():
    traces = [Trace([{"a": 2}, {"a": 9}], "goal"), Trace([{"a": 3}] * 3, "incomplete"), Trace([], "incomplete")]
    assert list(fitted(traces).definitions) == ["a > 6"]


def test_a_reading_that_never_changes_gets_no_cut():
    traces = [Trace([{"a": 2.5}] * steps, "goal" if steps == 3 else "incomplete") for steps in (1, 2, 3)]
    assert not fitted(traces).definitions


def test_a_prize_may_shrink_beside_readings():
    traces = [
        replace(each, rewards=[0] * (len(each.labels) - 1) + [0.99 ** len(each.labels) * (each.outcome == "goal")])
        for each in record(KILN)
    ]
    library = fitted(traces)
    assert (cuts(library), accuracy(library, traces)) == ([("a", False, 30), ("a", True, 80)], 1)


def test_outcomes_that_owe_nothing_to_the_readings_get_no_machine():
    rng = random.Random(0)
    result = rmlearn.fit(record([(0, lambda **_: rng.random() < 0.1, "goal")]), readings="*", ignore="key")
    assert (result.solved, result.library.definitions) == (False, {})


def test_a_trace_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(chooser, "MOST_STEPS", 24)
    with pytest.raises(InputError, match=r"traces:\d+: the trace has 25 steps, but .* up to 24"):
        fitted(record([]))


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False, allow_infinity=False), st.booleans()
)
def test_a_cut_tells_the_ends_of_its_gap_apart_and_survives_its_name(low, high, above):
    low, high = (low, high) if low < high else (high, low) if high < low else (0.0, math.ulp(0))
    threshold = Threshold.in_gap("a > b", above, low, high)
    assert (threshold.holds_at(low), threshold.holds_at(high)) == (not above, above)
    assert Threshold.from_document(threshold.name, threshold.to_document()) == threshold
    assert eval(threshold.python(), {"numbers": {"a > b": high}}) == above


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("a > 1", {"reading": "a", "above": 2}),
        ("a > 1", {"reading": "a", "below": 1}),
        ("a >= 1", {"reading": "a", "above": 1}),
        ("a > 1e999", {"reading": "a", "above": 1}),
        ("a > 1", {"reading": "a", "above": 1, "gap": [3, 0]}),
    ],
)
def test_a_threshold_that_contradicts_itself_is_refused(name, document):
    with pytest.raises(InputError):
        Threshold.from_document(name, document)


@pytest.mark.parametrize(("low", "high"), [(0, 5000), (4990, 9999), (4999, 5700)])
def test_a_wide_gap_is_measured_exactly(low, high):
    assert gap_around(4999.5, np.arange(1e4), lambda values: (low <= v < high for v in values[1:])) == (low, high)


def test_what_a_guard_takes_for_a_proposition_is_no_reading_when_it_comes_as_a_number(kiln):
    as_numbers = [{"a": 90, "b": 0, "key": 0}, {"a": 10, "b": 0, "key": 1}]
    runner = rmlearn.Runner(kiln)
    assert [runner.step(step).reward for step in as_numbers] == [0, 1]
    assert rmlearn.verify(kiln, [Trace(as_numbers, "goal")]).ok
    with pytest.raises(InputError, match=r"'key' is 0\.97, but a proposition"):
        runner.transition(0, {"a": 10, "b": 0, "key": 0.97})


def test_the_fact_of_a_new_object_is_no_reading_when_it_comes_as_a_number():
    light = Trace([{"kg": 1, "grab(z)": 1, "grab(y)": 0}], "goal", params={"item": "z"})
    edge = rmlearn.Edge("u0", "accept", rmlearn.Guard.of({"grab($item)": True, "kg < 6": True}))
    definitions = {"grab($item)": Conjunction.parse("grab($item)"), "kg < 6": Threshold.parse("kg < 6")}
    machines = {"task": rmlearn.Machine(("u0", "accept"), "u0", "accept", None, (edge,))}
    library = rmlearn.Library(machines, "task", (), ReadingOptions(readings=("*",)), definitions)
    assert rmlearn.verify(rmlearn.from_json(rmlearn.to_json(library)), [light]).ok


def test_a_fatal_limit_may_be_quoted_as_listings_do_but_must_name_a_reading():
    traces = [Trace([{"p[0]": 12.5}], "dead-end"), Trace([{"p[0]": 2.5, "door": True}], "goal")]
    assert list(fitted(traces, fatal='"p[0]" > 9').definitions) == ["p[0] > 9"]
    with pytest.raises(InputError, match=r"there is no reading 'q', only 'p\[0\]'"):
        fitted(traces, fatal="q > 9")


def test_a_name_that_patterns_pass_over_is_not_sent_back_to_a_pattern():
    with pytest.raises(InputError, match="add --readings score, since a pattern passes over this name"):
        fitted([Trace([{"score": 12.5}], "goal")])


def test_a_machine_learned_from_a_labelled_sample_alone_is_said_not_to_read_raw_steps():
    sample = [Trace(["a > 80"], "goal", labelled=True), Trace(["key"], "incomplete", labelled=True)]
    with pytest.warns(rmlearn.InputWarning, match="traces:1: .* will not read raw steps. .* --start"):
        rmlearn.fit(sample)
