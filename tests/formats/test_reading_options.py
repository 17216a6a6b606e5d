"""Logging fields, event logs, and what users say with --column and --ignore."""

import json
import os
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
from support import command, library

import rmlearn
from rmlearn import InputError, InputWarning, Runner, Trace
from rmlearn.formats.reading import stream_traces
from rmlearn.model.reading_options import ReadingOptions

pytestmark = pytest.mark.filterwarnings("error")

KEY_DOOR = [Trace(["key", "door"], "goal")]


@pytest.fixture
def read(tmp_path):
    def read(*lines, name="a.csv", **options):
        (tmp_path / name).write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
        return rmlearn.read_traces(tmp_path / name, **options)

    return read


@pytest.fixture(params=["a.csv", "a.jsonl"])
def read_with(read, request):
    """Key, then door, with one more column or key."""

    def read_with(name, values=(0, 1), **options):
        lines = [f"episode,outcome,key,door,{name}", f"1,goal,1,0,{values[0]}", f"1,goal,0,1,{values[1]}"]
        if request.param == "a.jsonl":
            lines = [{"outcome": "goal", "trace": [{"key": 1, name: values[0]}, {"door": True, name: values[1]}]}]
        return read(*lines, name=request.param, **options)

    return read_with


@pytest.mark.parametrize(
    "name", ["env_reward", "is_terminal", "Is Done", "is_last", "done", "success", "truncated", "terminateds", "action"]
)
def test_a_logging_field_is_dropped_with_a_warning(read_with, name):
    with pytest.warns(InputWarning, match=f":1: .*'{name}'"):
        assert read_with(name) == KEY_DOOR
    assert read_with(name, ignore=name) == KEY_DOOR
    assert read_with(name, columns={"proposition": name})[0].labels[1] == {"door", name}


def test_the_user_says_what_r_is(read_with):
    with pytest.raises(InputError, match=r":1: .*'r'.*--ignore r.*--column proposition=r"):
        read_with("r")
    assert read_with("r", ignore=["r"]) == KEY_DOOR
    assert read_with("r", columns={"proposition": ["r"]}) == [Trace(["key", ["door", "r"]], "goal")]
    assert read_with("r", (-1, 2.5), columns={"reward": "r"}) == [Trace(["key", "door"], "goal", rewards=[-1, 2.5])]


def test_a_reward_beside_the_propositions_is_the_reward(read_with):
    assert read_with("reward") == [Trace(["key", "door"], "goal", rewards=[0, 1])]


def test_a_measurement_can_be_ignored(read_with):
    assert read_with("obs[0]", (0.03, 7), ignore="obs[0]") == read_with("obs_1", (0.03, 7), ignore="obs_*") == KEY_DOOR


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"a": float("nan")}, "'a' is null or NaN"),
        ({"a": "False"}, "'a' is 'False'"),
        ({"a": 1, "reward": 1}, "step 1 has no number under 'reward'"),
    ],
)
def test_a_bad_value_in_a_step_is_named(read, step, message):
    with pytest.raises(InputError, match=f"a.jsonl:1: {message}"):
        read({"outcome": "goal", "trace": [{"b": 1.0}, step]}, name="a.jsonl")


@pytest.mark.parametrize(
    ("lines", "format"),
    [
        (['{"outcome": "goal", "trace": [["key", "n1"], "n2"]}'], "jsonl"),
        (['{"goal_examples": [[["key", "n1"], ["n2"]]]}'], "isa"),
        (["episode,outcome,events", "1,goal,key|n1", "1,goal,n2"], "csv"),
        (["1 2", "1 2 key n2"], "abbadingo"),
    ],
)
def test_names_are_ignored_in_every_format(read, lines, format):
    assert read(*lines, format=format, ignore="n?")[0].labels[:2] == ({"key"}, set())
    with pytest.warns(InputWarning, match="--ignore m. matches no"):
        read(*lines, format=format, ignore="m?")


def test_recorded_options_need_not_match(read, tmp_path):
    recorded = ReadingOptions(("x",), (("event", "op"), ("time", "when")))
    read("episode,outcome,event", "1,goal,key", "1,goal,door")
    read({"outcome": "goal", "trace": ["key", "door"]}, name="a.jsonl")
    assert list(stream_traces([tmp_path / "a.csv", tmp_path / "a.jsonl"], None, recorded)) == KEY_DOOR * 2
    assert ReadingOptions.given("when", {"events": "ops"}).over(recorded) == ReadingOptions(
        ("x", "when"), (("events", "ops"),)
    )


def test_any_column_can_be_given_its_role(read):
    columns = {"episode": "ticket", "outcome": "end", "event": "op", "time": "when"}
    rows = ["ticket,op,when,end,id,flag", "7,door,2,goal,1,1", "7,key,1,goal,2,0"]
    assert read(*rows, columns=columns, ignore=["id", "flag"]) == KEY_DOOR
    with pytest.raises(InputError, match=r"a.csv:1: there is no column 'wen' to be the time"):
        read(*rows, columns=columns | {"time": "wen"})


@pytest.mark.parametrize("columns", [{"colour": "a"}, {"step": ["a", "b"]}, {"step": "a", "time": "a"}, {"step": ""}])
def test_roles_that_make_no_sense_are_refused(columns):
    with pytest.raises(InputError):
        ReadingOptions.given(columns=columns)


@pytest.mark.parametrize("header", ["case,activity,timestamp", "case:concept:name,concept:name,time:timestamp"])
@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("2024-03-01 09:00:00", "2024-03-01T10:00:00.5"),
        ("2024-03-01T11:00+02:00", "2024-03-01T10:00Z"),
        ("2024/03/01 09:00:00.000", "2024/03/02"),
    ],
)
def test_an_event_log_is_in_the_order_of_its_times(read, header, early, late):
    rows = [f"c,door,{late},goal", f"d,key,{late},incomplete", f"c,key,{early},goal"]
    assert read(f"{header},outcome", *rows) == [*KEY_DOOR, Trace(["key"], "incomplete")]


def test_an_order_that_is_in_doubt_gets_a_warning(read):
    rows = ["case,event,time,outcome", "1,c,10,goal", "1,b,9,goal"]
    with pytest.warns(InputWarning, match="If it holds durations"):
        assert read(*rows) == [Trace(["b", "c"], "goal")]
    with pytest.warns(InputWarning, match="some have the same time"):
        assert read(*rows, "1,a,9,goal", "1,d,11,goal", columns={"time": "time"}) == [Trace(list("bacd"), "goal")]


def test_equal_times_in_a_log_that_is_newest_first_are_refused(read):
    with pytest.raises(InputError, match=r"a.csv:3: .*newest first.*--column step="):
        read("case,event,ts,outcome", "1,door,5,goal", "1,key,5,goal", "2,door,7,goal", "2,key,6,goal")


@pytest.mark.parametrize("time", ["170000000000000000{}", "2024-01-01 00:00:00.00000000{}+00:00"])
def test_nanoseconds_count(read, time):
    assert read("case,event,ts,outcome", f"1,door,{time.format(2)},goal", f"1,key,{time.format(1)},goal") == KEY_DOOR


@pytest.mark.parametrize(
    ("name", "early", "late"),
    [
        ("when", "2024-03-01", "2024-03-02"),
        ("when", "1700000000", "1700000060"),
        ("when", "9:30", "10:00"),
        ("when", "0 days 23:00:00", "1 days 01:00:00"),
        ("global_step", 5, 6),
        ("seq", 2, 3),
    ],
)
def test_a_column_that_may_give_another_order_needs_an_option(read, name, early, late):
    header, key, door = f"case,event,{name},outcome", f"1,key,{early},goal", f"1,door,{late},goal"
    with pytest.raises(InputError, match=f"a.csv:1: .*--column time={name}.*--ignore {name}"):
        read(header, door, key)
    assert read(header, door, key, ignore=name) == [Trace(["door", "key"], "goal")]
    with pytest.warns(InputWarning, match=f"ignored: '{name}'"):
        assert read(header, key, door) == KEY_DOOR


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ("case,event,outcome,x 1,b,goal,4 1,a,goal,3 2,b,goal,9 2,a,goal,7", None),
        ("case,event,outcome,x 1,a,goal,01/02/2024 1,b,goal,02/01/2024", None),
        ("case,event,outcome,date,x 1,b,goal,2024-03-01,11:00 1,a,goal,2024-03-01,10:00", None),
        ("case,event,outcome,day,x 1,b,goal,2024-03-01,11:00 1,a,goal,2024-03-01,10:00", {"time": "day"}),
    ],
)
def test_falling_numbers_local_dates_and_times_of_day_may_give_the_order(read, rows, columns):
    with pytest.raises(InputError, match="'x' may give the order"):
        read(*rows.split(), columns=columns)


@pytest.mark.parametrize(("other", "name"), [("auto", "op"), ("auto", "action"), ("event", "activity")])
def test_text_that_may_name_the_events_needs_an_option(read, other, name):
    first, second = ("e1", "e2") if other == "event" else (0, 0)
    rows = [f"case,{name},{other},outcome", f"1,key,{first},goal", f"1,door,{second},goal"]
    with pytest.raises(InputError, match=f"a.csv:1: .*--column event={name}.*--ignore {name}"):
        read(*rows)
    assert read(*rows, columns={"event": name}, ignore=other) == KEY_DOOR


def test_a_folder_is_read_with_the_columns_that_were_given(read, tmp_path, cli):
    columns = {"episode": "ticket", "outcome": "end"}
    read("ticket,event,end", "7,key,goal", "7,door,goal", columns=columns)
    assert rmlearn.read_traces(tmp_path, columns=columns) == KEY_DOOR
    machine = replace(library(a="u0 u1 key; u1 accept door"), reading=ReadingOptions.given(columns=columns))
    rmlearn.save(machine, tmp_path / "m.json")
    assert "1/1" in cli("verify", "m.json", ".").stdout


def test_a_flattened_info_gives_the_success(read):
    assert read("episode,event,terminated,info.is_success", "1,key,0,0", "1,door,1,1") == KEY_DOOR


def test_the_counters_of_pm4py_are_no_propositions(read):
    with pytest.warns(InputWarning, match="ignored: '@@index'"):
        assert read("case,event,outcome,@@index", "1,key,goal,0", "1,door,goal,1") == KEY_DOOR


def test_a_key_of_a_record_can_be_given_its_role(read):
    record = {"end": "goal", "mission": "m", "rewards": [0], "trace": [{"a": 1, "r": 5}]}
    columns = {"outcome": "end", "task": "mission", "reward": "r"}
    assert read(record, name="a.jsonl", columns=columns) == [Trace(["a"], "goal", "m", [5])]


def test_the_rewards_of_steps_are_read_whatever_record_came_before(read):
    record = {"outcome": "goal", "trace": [{"a": 1, "reward": 3}]}
    with pytest.warns(InputWarning, match="'reward'"):
        assert [t.rewards for t in read(record | {"rewards": [0]}, record, name="a.jsonl")] == [(0,), (3,)]


@pytest.mark.parametrize("step", ["step", "t"])
def test_step_numbers_come_before_times(read, step):
    with pytest.warns(InputWarning, match="ignored: 'time'"):
        assert read(f"case,event,{step},time,outcome", "1,key,1,9,goal", "1,door,2,noon,goal") == KEY_DOOR


@pytest.mark.parametrize("time", ["01/02/2024 10:00", "", "17", "2024-03-01T10:00Z"])
def test_a_time_that_cannot_be_ordered_is_refused(read, time):
    rows = ["case,event,timestamp,outcome", "1,key,2024-03-01 09:00,goal", f"1,door,{time},goal"]
    with pytest.raises(InputError, match=r"a.csv:3: the time.*--ignore 'timestamp'"):
        read(*rows)
    assert read(*rows, ignore="timestamp") == KEY_DOOR


def test_activities_are_read_beside_flags(read):
    traces = read("case,activity,outcome,automated", "1,approve,goal,true", "1,ship,goal,false")
    assert traces == [Trace([["approve", "automated"], "ship"], "goal")]


@pytest.mark.parametrize("name", ["PUT /items?x=1,2", "GET /items;v=2", "na", "[warn]", "(a, b)"])
def test_an_event_stays_whole(read, name):
    assert read("id,symbol,outcome", f'1,"{name}",goal') == [Trace([name], "goal")]


def test_the_user_says_whether_a_cell_is_one_event(read):
    rows = ["id,op,outcome", "1,a|b;c,goal", '1,"on(a,b)",goal']
    assert read(*rows, "1,NA,goal", columns={"event": "op"}) == [Trace(["a|b;c", "on(a,b)", "NA"], "goal")]
    assert read(*rows, columns={"events": "op"}) == [Trace([["a", "b", "c"], "on(a,b)"], "goal")]


@pytest.mark.parametrize("name", ["level1", "level_0", "index", "row"])
def test_a_first_column_is_a_proposition_like_any_other(read, name):
    assert read(f"{name},episode,outcome", "1,1,goal", "0,1,goal") == [Trace([name, []], "goal")]


def test_an_episode_is_a_goal_at_its_first_success(read):
    header = "episode,event,terminated,success"
    with pytest.warns(InputWarning, match="a.csv:3: an episode is a goal at its first success"):
        assert read(header, "1,key,0,0", "1,door,0,1.0", "1,key,0,0", "1,door,0,1") == KEY_DOOR
    assert read(header, "1,key,0,1", "1,door,1,1") == KEY_DOOR


@pytest.mark.parametrize(
    ("repeats", "empty", "labels"),
    [
        (True, True, "ab"),
        (True, False, ["a", "", "a", "b"]),
        (False, True, "aaab"),
        (0, None, ["a", "a", "", "a", "b"]),
    ],
)
def test_example_files_say_what_was_removed(read, repeats, empty, labels):
    examples = {"goal_examples": [[["a"], ["a"], [], ["a"], ["b"]]]}
    [trace] = read({"use_compressed_traces": repeats, **examples, "ignore_empty_observations": empty}, name="a.json")
    expected = Trace(list(labels), "goal", "t", repeats_removed=bool(repeats), empty_steps_removed=bool(empty))
    assert replace(trace, task="t") == expected


def test_ignored_fields_are_kept_short_and_apart(read):
    records = [{"outcome": "goal", "trace": ["a"], "seed": 3, "mission": "go " * 99 + end, "done": 1} for end in "ab"]
    first, second = (dict(trace.ignored_fields) for trace in read(*records, name="a.jsonl"))
    assert (list(first), first["seed"]) == (["seed", "mission"], "3")
    assert first["mission"] != second["mission"] and len(first["mission"]) < 80
    [trace] = read("id,event,outcome,room,x", "1,a,goal,hall,5", "1,b,goal,hall,6", ignore=["room", "x"])
    assert trace.ignored_fields == (("room", "hall"),)


class Row(list):
    """Like a pandas Series, it is no Mapping, and iterates over its values."""

    def items(self):
        return zip("ab", self, strict=False)


@pytest.mark.parametrize("value", [0.03, float("nan"), 2, None, "False", np.float32(0.5), np.array([1, 1])], ids=repr)
def test_only_truth_values_are_true_or_false(value):
    for step in ({"a": value}, MappingProxyType({"a": value}), Row([value, 1])):
        with pytest.raises(InputError, match=r"'a' is .*(true or false|not a finite number)"):
            rmlearn.fit([Trace([step], "goal")])
        with pytest.raises(InputError, match=r"'a' is .*true or false"):
            Runner(library(t="u0 accept a")).step(step)


def test_truth_values_of_any_type_are_read():
    steps = [{"a": np.True_, "b": np.False_}, MappingProxyType({"a": 1.0, "b": 0}), Row([1, 0.0]), Row(["a"])]
    assert Trace(steps, "goal") == Trace(["a"] * 4, "goal")


def test_what_only_looks_like_a_list_of_steps_is_refused():
    frame = type("Frame", (list,), {"columns": ["key"]})(["key"])
    for steps, cause in ((frame, "data frame"), ([frame], "data frame"), ({"key": [1]}, "dict"), ({"a", "b"}, "set")):
        with pytest.raises(InputError, match=cause):
            Trace(steps, "goal")


@pytest.mark.parametrize(
    "steps", [None, [b""], [np.array("a")], [Row(["1", "0"])], [{"key": 1, "reward": 0}]], ids=repr
)
def test_other_things_are_no_steps(steps):
    with pytest.raises(InputError):
        Trace(steps, "goal")


@pytest.mark.parametrize("rewards", [{0: 5, 1: 6}, [None, 1], 1.0, "12", {1, 2}], ids=repr)
def test_rewards_are_a_list_of_numbers(rewards):
    with pytest.raises(InputError, match="the rewards are a list"):
        Trace(["a", "b"], "goal", rewards=rewards)


def test_the_numbers_of_numpy_become_plain_ones():
    trace = Trace(["a"], "goal", np.int64(3), np.float32([0.5]))
    assert json.dumps([trace.task, trace.rewards]) == '["3", [0.5]]'


@pytest.mark.skipif(os.name != "posix", reason="Closing a child's input needs preexec_fn.")
def test_a_closed_standard_input_is_an_input_error():
    result = command("fit", "-", preexec_fn=lambda: os.close(0))
    assert (result.returncode, "standard input is closed" in result.stderr) == (2, True), result.stderr
