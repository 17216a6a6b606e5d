"""What the user knows to be a dead end everywhere: `--fatal`."""

import pytest
from support import equivalent, library, mislabelled, paying, record, single_labels, steps, write_traces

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


@pytest.mark.parametrize(
    ("options", "named"), [({"fixed_horizon": True}, "--fixed-horizon"), ({"ignore": "l*"}, "--ignore")]
)
def test_what_it_cannot_work_with_is_refused_by_name(options, named):
    with pytest.raises(InputError, match=f"--fatal .*{named}"):
        rmlearn.fit([Trace(["key"], "goal")], fatal="lava", **options)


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
