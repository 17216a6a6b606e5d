"""What the user knows to be a dead end everywhere: `--fatal`."""

import random
import warnings
from itertools import takewhile

import pytest
from brute_force import LABELS, judge, smallest_tables
from support import equivalent, library, logged_on, mislabelled, paying, record, single_labels, steps, write_traces

import rmlearn
from rmlearn import InputError, InputWarning, Trace

TEXT = "u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava"
TRUTH = library(task=TEXT)
SAFE, SEEN = single_labels(["key", "door", "coin"]), single_labels(["key", "door", "coin", "lava"])


@pytest.mark.parametrize("labels", [SAFE, SEEN], ids=["never seen", "seen"])
@pytest.mark.parametrize(("minimize", "value"), [("size", 6), ("states", 4)])
def test_it_is_a_dead_end_in_every_state_and_counts_in_the_proof(cli, tmp_path, labels, minimize, value):
    runs = write_traces(tmp_path / "runs.jsonl", record(TRUTH, labels))
    assert cli("fit", runs, "--fatal", "lava", "--minimize", minimize, "-o", "m.json").exit_code == 0
    learned = rmlearn.load("m.json")
    assert equivalent(TRUTH, learned, [*SEEN, frozenset(["lava", "door"])])
    fit = learned.machines["task"].fit
    assert (fit.value, fit.lower_bound, fit.fatal) == (value, value, ("lava",))


def test_careful_demonstrations_learn_it_too():
    goals = [Trace(steps(text), "goal") for text in ("key door", "door door key - door", "key key door")]
    assert equivalent(TRUTH, rmlearn.fit(goals, fatal="lava").library, SEEN)


@pytest.mark.parametrize(
    ("text", "outcome", "sequel"), [("lava key", "dead-end", "goes on"), ("key door,lava", "goal", "says goal")]
)
def test_a_trace_that_contradicts_it_is_an_error_with_its_line(text, outcome, sequel):
    with pytest.raises(
        InputError, match=f"traces:2: step . holds 'lava', which is said to be fatal, but the trace {sequel}"
    ):
        rmlearn.fit([Trace(["key"], "incomplete"), Trace(steps(text), outcome)], fatal=["lava"])


def test_with_noise_such_a_trace_is_set_aside():
    traces = record(TRUTH, SEEN)
    wrong = next(index for index, trace in enumerate(traces) if trace.outcome == "dead-end")
    result = rmlearn.fit(mislabelled(traces, [wrong]), fatal="lava", noise=0.05)
    assert [origin.line for origin in result.tasks["task"].set_aside] == [wrong + 1]


def test_its_rule_pays_what_the_traces_show():
    truth = paying(TEXT, [2, 10, -5, -5], idle=-1)
    assert equivalent(truth, rmlearn.fit(record(truth, SEEN, paid=True), fatal="lava").library, SEEN)


def test_it_holds_within_calls_and_from_a_start():
    world = library(task=TEXT, top="u0 u1 true task; u1 accept coin&!lava; u1 reject lava")
    traces = record(world, SAFE, task="task") + record(world, SAFE, length=20, task="top")
    learned = rmlearn.fit(traces, fatal="lava").library
    assert learned.machines["top"].callees == ("task",)
    assert equivalent(world, learned, SEEN, "top")
    assert equivalent(world, rmlearn.fit(traces, start=learned).library, SEEN, "top")


def test_a_library_machine_that_can_survive_it_is_not_called():
    given = library(part="u0 u1 key; u1 accept door")
    with pytest.warns(InputWarning, match="'part' is not called"):
        learned = rmlearn.fit(record(TRUTH, SAFE), library=given, fatal="lava").library
    assert equivalent(TRUTH, learned, SEEN, "task")


def test_it_cannot_be_ignored_too():
    with pytest.raises(InputError, match=r"--fatal .*--ignore"):
        rmlearn.fit([Trace(["key"], "goal")], fatal="lava", ignore="l*")


PIT = "u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava|door&!key; u1 reject lava"


@pytest.mark.parametrize("text", [TEXT, PIT], ids=["alone", "beside another dead end"])
@pytest.mark.parametrize("minimize", [None, "size", "states"])
def test_at_a_fixed_horizon_it_does_nothing_after_the_end(text, minimize):
    truth = library(task=text)
    traces = logged_on(record(truth, SEEN, count=400), SEEN, 12)
    with warnings.catch_warnings(action="error"):
        learned = rmlearn.fit(traces, fatal="lava", fixed_horizon=True, minimize=minimize).library
        assert rmlearn.suggest(learned, traces, count=1) is not None
    assert equivalent(truth, learned, SEEN)
    assert learned.machines["task"].fit.proved


@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
def test_at_a_fixed_horizon_it_proves_the_size_that_enumeration_finds():
    def outcome(table, word):
        found = judge(table, list(takewhile(lambda label: "lava" not in label, word)))[0]
        return "dead-end" if found == "incomplete" and {"lava"} in word else found

    tables = smallest_tables(4, False, False)
    for rng in map(random.Random, range(20)):
        truth = rng.choice(tables)[0]
        words = [rng.choices([*LABELS, {"lava"}], k=rng.randint(1, 5)) for _ in range(10)]
        least = next(size for table, size in tables if all(outcome(table, w) == outcome(truth, w) for w in words))
        traces = [Trace(word, outcome(truth, word)) for word in words]
        learned = rmlearn.fit(traces, fatal="lava", fixed_horizon=True, minimize="size", diagnose=False).library
        assert learned.machines["task"].fit.value == learned.machines["task"].fit.lower_bound == least + 2


@pytest.mark.parametrize(("minimize", "value"), [("size", 5), ("states", 3)])
def test_at_a_fixed_horizon_a_trace_that_shows_it_may_have_died_before(minimize, value):
    traces = [Trace(steps("door lava"), "goal"), Trace(steps("pit door lava"), "dead-end"), Trace([[]], "incomplete")]
    fit = rmlearn.fit(traces, fatal="lava", fixed_horizon=True, minimize=minimize).library.machines["task"].fit
    assert (fit.value, fit.lower_bound) == (value, value)


@pytest.mark.parametrize(
    "trace",
    [
        Trace(steps("lava key door"), "goal"),
        Trace(steps("key lava -"), "incomplete"),
        Trace(steps("key lava door -"), "goal", rewards=[0, 0, 1, 0]),
    ],
)
def test_at_a_fixed_horizon_it_still_ends_an_episode_that_goes_on(trace):
    with pytest.raises(
        InputError, match=f"holds 'lava', which is said to be fatal, but the trace says {trace.outcome}"
    ):
        rmlearn.fit([trace], fatal="lava", fixed_horizon=True)


@pytest.mark.parametrize("is_late", [False, True], ids=["when earned", "at the horizon"])
@pytest.mark.parametrize("amounts", [(0, 1, 0), (-1, 10, -5)])
def test_at_a_fixed_horizon_it_works_with_rewards(amounts, is_late):
    idle, prize, penalty = amounts
    truth, traces = paying(PIT, [idle, prize, penalty, penalty], idle=idle), []
    for trace in record(truth, SEEN, count=300, paid=True):
        more = random.Random(len(traces)).choices(SEEN, k=4 * (trace.outcome != "incomplete"))
        *before, last = trace.rewards
        rewards = [*before, *[idle] * len(more), last] if is_late else [*before, last, *[idle] * len(more)]
        traces.append(Trace([*trace.labels, *more], trace.outcome, rewards=rewards))
    assert equivalent(truth, rmlearn.fit(traces, fatal="lava", fixed_horizon=True).library, SEEN)


def test_where_no_trace_shows_it_it_pays_what_other_dead_ends_do():
    truth = paying("u0 u1 key&!pit; u1 accept door&!pit; u0 reject pit; u1 reject pit", [2, 10, -5, -5], idle=-1)
    learned = rmlearn.fit(record(truth, single_labels(["key", "door", "pit"]), paid=True), fatal="lava").library
    assert rmlearn.Runner(learned).step("lava")[1:] == (-5, "dead-end")


def test_suggest_does_not_ask_about_it():
    traces = record(TRUTH, SEEN, count=12)
    questions = rmlearn.suggest(rmlearn.fit(traces, fatal="lava", diagnose=False).library, traces, count=30)
    assert questions
    assert not any("lava" in label for question in questions for label in question.labels)


def test_a_goal_that_another_trace_goes_on_from_is_named_as_such():
    with pytest.raises(InputError, match="traces:1 ends as a goal at step 1, but traces:2 starts with the same steps"):
        rmlearn.fit([Trace(["a"], "goal"), Trace(["a", "x"], "dead-end")], fatal="x")
