"""Parameters, facts, readings and probabilities, which must come out alike from JSON, CSV and memory."""

import io
import json
import pickle

import numpy as np
import pytest
from support import library

import rmlearn
from rmlearn import InputError, InputWarning, Trace, read_traces
from rmlearn.formats.trace_lines import to_line
from rmlearn.model import facts
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import reread
from rmlearn.model.traces import numbered

pytestmark = pytest.mark.filterwarnings("error")


def lines(*traces, **keys):
    return io.StringIO("".join(json.dumps({"outcome": "goal", "trace": steps, **keys}) + "\n" for steps in traces))


def table(text):
    return io.StringIO(text.replace(" / ", "\n"))


def in_memory(*traces, **options):
    return list(reread(numbered(Trace(steps, "goal") for steps in traces), ReadingOptions.given(**options)))


def from_json(*traces, **options):
    return read_traces(lines(*traces), **options)


def contents(trace):
    numbers = {name: list(column) for name, column in trace.numbers.items()}
    return [sorted(label) for label in trace.labels], [sorted(each) for each in trace.facts], numbers


either_way = pytest.mark.parametrize("read", [in_memory, from_json])


@either_way
@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        (
            [["on(a, b)", "bell", "at(a)", "near(a,b)"], [], "at(b)"],
            {"relational": True, "ignore": "near"},
            ([["bell"], [], []], [["at(a)", "on(a,b)"], [], ["at(b)"]], {}),
        ),
        (
            [{"heat": 1, "door": True, "x": 0.5}, {"heat": 0, "door": False, "x": -2}],
            {"readings": ["heat", "[xy]"]},
            ([["door"], []], [], {"heat": [1, 0], "x": [0.5, -2]}),
        ),
        (
            [{"x": 0.5, "key": 1, "at(a)": True}, {"x": 2}],
            {"readings": "*", "relational": True},
            ([["key"], []], [["at(a)"], []], {"x": [0.5, 2]}),
        ),
        (
            [{"key": 0.9, "door": 0.5, "lava": 0}, {"door": True}, ["key", "lava"]],
            {"probabilities": True},
            ([["key"], ["door"], ["key", "lava"]], [], {"key": [0.9, 0, 1], "door": [0.5, 1, 0]}),
        ),
        ([{"key": 1, "x": 0.3}], {"ignore": "x"}, ([["key"]], [], {})),
        ([["key", "at((1, 2))", "on(a)"]], {"ignore": "at", "relational": True}, ([["key"]], [["on(a)"]], {})),
    ],
)
def test_steps_are_sorted_into_labels_facts_and_numbers(read, steps, options, expected):
    [trace] = read(steps, **options)
    assert contents(trace) == expected
    assert contents(*read_traces(io.StringIO(to_line(trace)), **options | {"ignore": ()})) == expected
    assert pickle.loads(pickle.dumps(trace)) == trace


@either_way
@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ([{"x": 0.3}], {}, "--readings x.*--probabilities"),
        ([{"x": 1, "y": 2}], {"readings": "x"}, "--readings y"),
        ([{"x": 1.2}], {"probabilities": True}, "'x' is 1.2, but a probability is from 0 to 1"),
        ([{"x": -0.01}], {"probabilities": True}, "a probability is from 0 to 1"),
        ([{"x": 2}, {}], {"readings": "x"}, "step 2 lacks the reading 'x'"),
        ([[], {"x": 0.5}], {"readings": "*"}, "step 1 lacks the reading 'x'"),
        ([["on(a,b)"]], {"relational": True}, r"'on' has two arities: 'on\(a,b\)' here, but 'on\(a\)' at .*:1"),
        ([["at((1, 2))"]], {"relational": True}, r"'at\(\(1, 2\)\)' has a bracket within an object's name"),
        ([["near(key, cell(3))"]], {"relational": True}, "has a bracket within an object's name"),
    ],
)
def test_faults_are_named_with_their_line(read, steps, options, cause):
    with pytest.raises(InputError, match=f":2: .*{cause}"):
        read([{"on(a)": True, "x": 1}], steps, **options)


def test_a_cell_is_not_cut_inside_a_formatted_tuple():
    text = 'episode,events,outcome / 1,"at((1, 2)) bell",goal'
    assert contents(*read_traces(table(text), relational=True, ignore="at")) == ([["bell"]], [[]], {})
    with pytest.raises(InputError, match=r":2: 'at\(\(1, 2\)\)' has a bracket"):
        read_traces(table(text), relational=True)


@pytest.mark.parametrize("options", [{"readings": "x"}, {"probabilities": True}])
@pytest.mark.parametrize("value", [float("nan"), float("inf"), None, "0.5", 10**400])
def test_numbers_are_finite(options, value):
    with pytest.raises(InputError, match=r"<text>:1: "):
        from_json([{"x": 0.5}, {"x": value}], **options)
    with pytest.raises(InputError, match=r"<text>:1: (?!.*(null or NaN), but a proposition)"):
        from_json([{"x": value}], **options)
    with pytest.raises(InputError, match="not a finite number"):
        Trace([{"x": 0.5}, {"x": value}], "goal")


def test_params_name_objects():
    [trace] = read_traces(lines([[]], params={"first": "red"}, floor=3.0), relational=True, columns={"param": "floor"})
    assert trace.params == {"first": "red", "floor": "3"} == json.loads(to_line(trace))["params"]
    for params in ({"rate": 0.1}, {"first": None}, {"first": ["a"]}, ["red"]):
        assert read_traces(lines([[]], params=params))[0].params == {}
        with pytest.raises(InputError, match=r":1: the param"):
            read_traces(lines([[]], params=params), relational=True)


def test_a_table_holds_readings_facts_and_params():
    text = (
        "episode;step;outcome;first;heat;door;at(a);events / 1;2;goal;;-1,5;yes;0;on(a, b) big bell / 1;1;;red;80;no;1;"
    )
    [trace] = read_traces(
        table(text), relational=True, readings="*", columns={"param": "first", "proposition": "at(a)"}
    )
    assert contents(trace) == ([[], ["big bell", "door"]], [["at(a)"], ["on(a,b)"]], {"heat": [80, -1.5]})
    assert trace.params == {"first": "red"}


def test_a_relation_in_a_table_may_have_several_words():
    with pytest.warns(InputWarning, match="read as one relation"):
        [trace] = read_traces(table("episode,outcome,events / 1,goal,not at(a)|bell"), relational=True)
    assert contents(trace) == ([["bell"]], [["not at(a)"]], {})


@pytest.mark.parametrize("options", [{"readings": "*"}, {"probabilities": True}])
def test_columns_that_were_left_out_cannot_be_asked_for_later(options):
    with pytest.warns(InputWarning, match="--readings x"):
        traces = read_traces(table("episode,outcome,a,x / 1,,0,0.3 / 1,goal,1,0.6"))
    with pytest.raises(InputError, match=":2: the column 'x' was left out"):
        rmlearn.fit(traces, **options)


def test_a_table_holds_probabilities():
    [trace] = read_traces(table("episode,t,outcome,key,door / 7,1,,.9,0 / 7,2,goal,1e-3,1"), probabilities=True)
    assert contents(trace) == ([["key"], ["door"]], [], {"key": [0.9, 0.001]})


@pytest.mark.parametrize(
    ("cell", "options", "cause"),
    [
        ("", {"readings": "x"}, "the reading 'x' is missing"),
        ("nan", {"readings": "*"}, "not a finite number"),
        ("1e999", {"readings": "*"}, "not a finite number"),
        ("1.01", {"probabilities": True}, "from 0 to 1"),
        ("red", {"columns": {"param": "x"}}, "changes within an episode"),
    ],
)
def test_faults_in_a_table_are_named_with_their_line(cell, options, cause):
    with pytest.raises(InputError, match=f":4: .*{cause}"):
        read_traces(table(f"episode,outcome,a,x / 1,,no,0.5 / 1,,no,0.5 / 1,goal,yes,{cell}"), **options)


def test_facts_have_a_limit_of_their_own(monkeypatch):
    steps = [[f"near(o{a},o{b})" for a in range(110) for b in range(100)]] * 2
    [trace] = from_json(steps, relational=True)
    assert (len(trace.facts[0]), trace.facts[0] is trace.facts[1]) == (11_000, True)
    with pytest.raises(InputError, match=r"more than 10,000 different propositions.*--relational"):
        from_json(steps)
    monkeypatch.setattr(facts, "MAX_FACTS", 100)
    with pytest.raises(InputError, match=":1: there are more than 100 different facts"):
        from_json(steps, relational=True)


@either_way
@pytest.mark.parametrize("key", ["t", "step"])
def test_a_key_that_counts_the_steps_is_no_proposition(read, key):
    with pytest.warns(InputWarning, match="seems to count the steps"):
        traces = read([{key: 0}, {key: 1, "a": 1}], [{key: 1}], [{key: 5}, {key: 6}])
    assert {name for trace in traces for label in trace.labels for name in label} == {"a"}
    assert read([{key: 0}, {key: 1}], columns={"proposition": key})[0].labels[1] == {key}


@either_way
def test_a_t_that_does_not_rise_is_a_proposition(read):
    assert read([{"t": 1}, {"t": 0}], [{"t": 0}, {"t": 1}])[1].labels[1] == {"t"}
    with pytest.warns(InputWarning), pytest.raises(InputError, match=r":2: .*--column proposition=t"):
        read([{"t": 0}, {"t": 1}], [{"t": 1}, {"t": 0}])


def test_returns_and_scores_are_no_propositions():
    for source in (lambda key: lines([{"a": 1, key: 1}]), lambda key: table(f"episode,outcome,a,{key} / 1,goal,1,1")):
        with pytest.warns(InputWarning, match="'return'"):
            assert read_traces(source("return"))[0].labels == ({"a"},)
        with pytest.raises(InputError, match="--column proposition=score"):
            read_traces(source("score"))


COLUMNS = {
    "episode": [1, 1, 2],
    "outcome": [None, "goal", "incomplete"],
    "events": [["key", "a,b"], ["door"], []],
    "lava": [False, False, True],
    "heat": [0.25, 1e22, 3.0],
}


@pytest.mark.parametrize("package", ["pandas", "polars"])
def test_a_data_frame_is_read_as_a_table(package):
    frame = pytest.importorskip(package).DataFrame(COLUMNS)
    frame = frame.set_index("episode") if package == "pandas" else frame
    goal, other = read_traces(frame, readings="heat")
    assert contents(goal) == ([["a,b", "key"], ["door"]], [], {"heat": [0.25, 1e22]})
    assert (other.labels, str(other.origin)) == (({"lava"},), "frame:3")
    with pytest.warns(InputWarning):
        assert rmlearn.fit(frame, ignore="heat").library.reading.ignore == ("heat",)
    with pytest.raises(InputError, match="frame: the header lacks an outcome"):
        read_traces(frame, ignore="outcome")


def test_an_open_file_is_read_by_its_name_or_content(tmp_path):
    (tmp_path / "door.csv").write_text(
        text := "\ufeffepisode,outcome,op\n1,,key\n1,goal,door\n2,incomplete,key\n", "utf-8"
    )
    with (tmp_path / "door.csv").open(encoding="utf-8") as file:
        assert str(read_traces(file, columns={"event": "op"})[1].origin).endswith("door.csv:4")
    with pytest.warns(InputWarning):
        assert rmlearn.fit(io.StringIO(text), columns={"event": "op"}).solved
    for source in (file, io.BytesIO(b"{}"), [1]):
        with pytest.raises(InputError, match="open"):
            read_traces(source)


def test_a_trace_can_be_an_array_with_names():
    for kind in (bool, int, np.float32):
        assert Trace(np.eye(2, dtype=kind), "goal", names=np.array(["a", "b"])) == Trace(["a", "b"], "goal")
    for names, cause in ((None, "names="), (["a"], "each of the 1 names"), (["a", "a"], "different"), ("ab", "list")):
        with pytest.raises(InputError, match=cause):
            Trace(np.eye(2), "goal", names=names)
    with pytest.raises(InputError, match=r"traces:1: .*--readings a"):
        rmlearn.verify(library(task="u0 accept a"), [Trace([[0.5]], "goal", names=["a"])])
