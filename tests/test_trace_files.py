import gzip

import pytest

import rmlearn
from rmlearn import InputError, InputWarning, Trace

GOAL = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'
DEAD_END = '{"outcome": "dead-end", "trace": [["lava"]]}'
EXPECTED = [Trace(["key", [], "door"], "goal"), Trace(["lava"], "dead-end")]


def read(tmp_path, content, name="runs.jsonl"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rmlearn.read_traces(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        f"{GOAL}\n{DEAD_END}",
        f"\ufeff{GOAL}\r\n\r\n  \r\n{DEAD_END}\r\n",
        f"{GOAL}\r{DEAD_END}\r",
        f"\ufeff{GOAL}\n\ufeff{DEAD_END}\n",
        '{"trace": ["key", [], "door"], "outcome": " GOAL", "episode": 1}\n{"outcome": "Dead_End", "trace": ["lava"]}',
        '{"outcome": "goal", "trace": [["key", "key"], "", ["door"]]}\n{"outcome": "dead end", "trace": [["lava"]]}',
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_gzip_is_read_and_lines_are_counted(tmp_path):
    traces = read(tmp_path, gzip.compress(f"{GOAL}\n\n{DEAD_END}\n".encode()), "runs.v2.jsonl.gz")
    assert traces == EXPECTED
    assert [trace.origin[1:] for trace in traces] == [(1, "runs.v2"), (3, "runs.v2")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"not json\n", "malformed"),
        (b"[1]\n", "Expected `object`"),
        (b'{"trace": []}\n', "missing required field `outcome`"),
        (b'{"outcome": "won", "trace": []}\n', "'won' is none of goal, dead-end and incomplete"),
        (b'{"outcome": "goal", "trace": []}\n', "needs at least the step"),
        (b'{"outcome": "goal", "trace": "key"}\n', "Expected `array`"),
        (b'{"outcome": "goal", "trace": [[1]]}\n', r"trace\[0\]\[0\]"),
        (b'{"outcome": "goal", "trace": ["a"], "rewards": [0, 1]}\n', "1 steps but 2 rewards"),
        (b'{"outcome": "goal", "trace": [["a"],', "looks cut off"),
        (b'{"outcome": "goal", "trace": [["cl\xe9"]]}\n', "not UTF-8"),
        (b'{"x": ' + b"[" * 100_000 + b"\n", "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"runs.jsonl:2: .*{cause}"):
        read(tmp_path, GOAL.encode() + b"\n" + line)


@pytest.mark.parametrize("content", [b"plain text", gzip.compress(f"{GOAL}\n".encode())[:-12]])
def test_damaged_gzip_is_named(tmp_path, content):
    with pytest.raises(InputError, match=r"runs.jsonl.gz:1: the gzip data is damaged"):
        read(tmp_path, content, "runs.jsonl.gz")


def test_a_folder_is_its_trace_files_each_read_once(tmp_path):
    for name, text in {"b.jsonl": DEAD_END, "a.JSONL": GOAL, "._a.jsonl": "junk", "notes.txt": "junk"}.items():
        (tmp_path / name).write_text(text)
    assert rmlearn.read_traces(tmp_path, tmp_path / "b.jsonl") == EXPECTED


def test_subfolders_and_empty_files_are_not_passed_over_in_silence(tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "train" / "a.jsonl").write_text(GOAL)
    with pytest.raises(InputError, match=r"subfolders are read only if named: .*train"):
        rmlearn.read_traces(tmp_path)
    (tmp_path / "b.jsonl").write_text("")
    with pytest.warns(InputWarning) as caught:
        assert rmlearn.read_traces(tmp_path) == []
    assert ["subfolders" in str(caught[0].message), "holds no traces" in str(caught[1].message)] == [True, True]


@pytest.mark.parametrize(
    ("traces", "message"),
    [
        (
            [Trace(["a", "b"], "incomplete"), Trace(["a", "b"], "goal")],
            r"traces:1 and traces:2 .*\(incomplete, goal",
        ),
        ([Trace(["a", "b"], "goal"), Trace(["c"], "goal"), Trace(["a"], "dead-end")], "traces:3 ends .* traces:1"),
        ([Trace(["a", "b"], "goal", rewards=[-1, 1])], "traces:1: step 1 pays -1"),
        ([], "no traces"),
        ([(["a"], "goal")], "item 1 is a tuple"),
    ],
)
def test_traces_that_cannot_be_fitted_are_refused(traces, message):
    with pytest.raises(InputError, match=message):
        rmlearn.fit(traces)


def test_rewards_that_are_just_one_at_the_goal_are_accepted():
    assert rmlearn.fit([Trace(["a", "b"], "goal", rewards=[0, 1])]).solved
