"""The spellings of a record, and the forms that JSON takes besides a record per line."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rmlearn
from rmlearn import InputError, InputWarning, Trace
from rmlearn.formats.traces.json_cursor import Cursor
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.records import Records
from rmlearn.model.traces import Origin

pytestmark = pytest.mark.filterwarnings("error")

RECORDS = [
    {"task": "t", "outcome": "goal", "trace": [["key"], [], ["door"]], "rewards": [-0.5, 0, 2]},
    {"task": "t", "outcome": "dead-end", "trace": [["lava"]], "rewards": [-1]},
]
EXPECTED = [Trace(r["trace"], r["outcome"], "t", r["rewards"]) for r in RECORDS]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text):
        (tmp_path / "a.json").write_bytes(text.encode())
        return rmlearn.read_traces("a.json")

    return read


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "text",
    [
        lines(*RECORDS),
        json.dumps(RECORDS),
        "\ufeff\r\n" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        lines(RECORDS[:1], RECORDS[1:]),
        json.dumps(RECORDS)[:-1] + ",]",
        lines(*({key.title() + " ": value for key, value in record.items()} for record in RECORDS)),
        lines(*RECORDS).replace('"trace"', '"labels"').replace('"outcome"', '"result"').replace("rewards", "reward"),
        lines(*RECORDS).replace('["key"]', '{"key": true, "door": 0}').replace("-0.5", '"-0.5"'),
        lines(*(record | {"loss": float("nan"), 'a "b"': {"trace": 1}} for record in RECORDS)),
    ],
    ids=range(10),
)
def test_every_form_gives_the_same_traces(read, text):
    assert read(text) == EXPECTED


@given(st.lists(st.sets(st.sampled_from(["task", "task_name", "rewards", "reward", "note", "success"])), max_size=6))
@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
def test_a_record_reads_the_same_whatever_keys_came_before(key_sets):
    values = {"task": "a", "task_name": "b", "rewards": [1], "reward": [2], "note": "x", "success": False}
    texts = [json.dumps({"trace": ["p"], "outcome": "goal"} | {key: values[key] for key in keys}) for keys in key_sets]
    records, origin = Records(Vocabulary()), Origin("a", 1)
    assert [records.trace(text, origin) for text in texts] == [Records(Vocabulary()).trace(t, origin) for t in texts]


def test_traces_in_an_array_know_their_place(read):
    one = json.dumps(RECORDS[1])
    origins = [str(trace.origin) for trace in read(f"[\n{one},\n\n{one}, {one}]")]
    assert origins == ["a.json:2", "a.json:4", f"a.json:4:{len(one) + 3}"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("dead_ends", ["deadend_examples", "dend_examples", "Dead-End Examples"])
def test_example_files_have_a_list_per_outcome(read, dead_ends, indent):
    examples = {"goal_examples": [[["a"], ["a", "b"]]], dead_ends: [[["n"]]], "inc_examples": [[[], []], []]}
    assert read(json.dumps({"num_states": 4, "observables": ["a", "b", "n"], **examples}, indent=indent)) == [
        Trace(["a", ["a", "b"]], "goal"),
        Trace(["n"], "dead-end"),
        Trace([[], []], "incomplete"),
        Trace([], "incomplete"),
    ]


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"terminated": True, "truncated": True, "is_success": True}, "goal"),
        ({"terminated": 1, "truncated": 0, "success": 0}, "dead-end"),
        ({"terminated": False, "truncated": True}, "incomplete"),
        ({"terminated": True, "outcome": "Dead End"}, "dead-end"),
        ({"outcome": "Truncated"}, "incomplete"),
        ({"outcome": "success"}, "goal"),
    ],
)
def test_gymnasium_outcomes(read, keys, outcome):
    assert read(lines({"trace": ["a"]} | keys) * 2) == [Trace(["a"], outcome)] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"trace": ["a"], "terminated": true}', "1: .*could be a goal or a dead end"),
        ('{"trace": ["a"], "success": false}', "1: .*missing required field `outcome`"),
        ('{"trace": ["a"], "outcome": "failure"}', "1: the outcome 'failure'"),
        ('{"trace": ["a"], "outcome": "goal", "outcome": "incomplete"}', "1: .*given twice"),
        ('{"Trace": ["a"], "TRACE": ["b"], "outcome": "goal"}', "1: both 'Trace' and 'TRACE'"),
        ('{"events": [], "outcome": "incomplete"}\n{"events": ["a"], "outcome": "goal"}', "2: .*one step"),
        ('{"trace": ["a"], "outcome": "goal", "rewards": [NaN]}', "1: .*finite"),
        ('{"trace": ["a"], "outcome": "goal", "rewards": ["inf"]}', "1: .*finite"),
        ('{"trace": ["a"], "outcome": "goal", "rewards": [1e999]}', "1: .*finite"),
        ('{"trace": [{"a": 0.5}], "outcome": "goal"}', "1: 'a' is 0.5, but a proposition is true or false"),
        ('[\n{"trace": ["a"], "outcome": "goal"},\n{"trace": ["a"]}]', "3: .*`outcome`"),
        ('[\n{"trace": ["a"], "outcome": "goal"}\n{}]', "3: .*expected ',' or ']'"),
        ('{"goal_examples": [\n[["a"]],\n[]]}', "3: a goal trace needs"),
        ('{"goal_examples": [[["a"]]],\n"neg_examples": [[["b"]]]}', "2: the key 'neg_examples'"),
        ('{\n"format": "rmlearn-machine", "version": 1}', "1: .*machine file"),
        ("{'trace': ['a'], 'outcome': 'goal'}", "1: .*Python dict"),
        ("episode,outcome,key\n1,goal,1", "1: .*--input-format csv"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=f"^a.json:{message}"):
        read(text)


@pytest.mark.parametrize("key", ["tsak", "step_rewards"])
def test_a_key_that_may_be_a_slip_gets_one_warning(read, key):
    with pytest.warns(InputWarning, match=f"a.json:1: the key '{key}' is ignored") as caught:
        read(lines({"trace": ["a"], "outcome": "goal", key: [1]}) * 3)
    assert len(caught) == 1


@pytest.mark.parametrize("write", [json.dumps, lambda records: lines(*records).strip()])
def test_a_file_cut_anywhere_within_a_record_says_so(tmp_path, write):
    record = {"trace": [["caf@"]], "outcome": "goal", "rewards": [-1.5e-9], "seen": True}
    content = write([record]).replace("@", "\u00e9\\u00e9").encode()
    for end in range(1, len(content)):
        (tmp_path / "a.json").write_bytes(content[:end])
        with pytest.raises(InputError, match=r"a.json:1: .*looks cut off"):
            rmlearn.read_traces(tmp_path / "a.json")


TEXTS = st.text('a1 ,:[]{}"\\/\n\0é\U0001f600')
VALUES = st.recursive(st.none() | st.integers() | st.floats(allow_nan=False) | TEXTS, st.lists, max_leaves=6)


@settings(max_examples=25)
@given(st.lists(VALUES, max_size=5), st.integers(1, 40_000), st.integers(0, 70_000))
def test_the_cursor_finds_values_wherever_the_text_is_divided(values, size, padding):
    text = "[" + ("," + " " * padding).join(map(json.dumps, values)) + "]"
    size = max(size, len(text) // 200)
    cursor = Cursor((text[start : start + size] for start in range(0, len(text), size)), Origin("a", 1))
    assert [json.loads(cursor.value()) for _ in cursor.items("[", "]")] == values
