import gzip

import pytest
from support import library

import rmlearn
from rmlearn import InputError, InputWarning, Trace

GOAL = '{"outcome": "goal", "trace": [["key"], [], ["door"]]}'
DEAD_END = '{"outcome": "dead-end", "trace": [["lava"]]}'
TABLE = "episode,outcome,events\n1,goal,key\n1,goal,\n1,goal,door\n2,dead-end,lava\n"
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
    assert [trace.origin[1:3] for trace in traces] == [(1, "runs.v2"), (3, "runs.v2")]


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


@pytest.mark.parametrize("content", [b"plain text", gzip.compress(f"{GOAL}\n".encode(), mtime=0)[:-12]])
def test_damaged_gzip_is_named(tmp_path, content):
    with pytest.raises(InputError, match=r"runs.jsonl.gz:1: the gzip data is damaged"):
        read(tmp_path, content, "runs.jsonl.gz")


def test_a_folder_is_its_trace_files_each_read_once(tmp_path):
    for name, text in {"b.jsonl": DEAD_END, "a.JSONL": GOAL, "._a.jsonl": "junk", "notes.txt": "junk"}.items():
        (tmp_path / name).write_text(text)
    assert rmlearn.read_traces(tmp_path, tmp_path / "b.jsonl") == EXPECTED


def test_a_folder_may_mix_formats_and_hold_other_data(tmp_path):
    (tmp_path / "a.json").write_text(f"[{GOAL}, {DEAD_END}]")
    (tmp_path / "b.CSV.gz").write_bytes(gzip.compress(TABLE.encode()))
    (tmp_path / "curve.csv").write_text("episode,outcome,return\n1,goal,2.5\n")
    (tmp_path / "settings.json").write_text('{"steps": [1, 2]}')
    rmlearn.save(library(m="u0 accept a"), tmp_path / "machine.json")
    with pytest.warns(InputWarning, match=r"read only if named: \S*curve.csv, \S*settings.json$"):
        traces = rmlearn.read_traces(tmp_path)
    assert (traces, [trace.origin.task for trace in traces]) == (EXPECTED * 2, ["a", "a", "b", "b"])


def test_the_option_overrides_the_name_and_serves_standard_input(cli, tmp_path):
    (tmp_path / "runs.jsonl").write_text(TABLE)
    assert "add --input-format csv" in cli("fit", "runs.jsonl").stderr
    assert cli("fit", "runs.jsonl", "--input-format", "CSV", "-o", "m.json").exit_code == 0
    assert "2/2" in cli("verify", "m.json", "-", "--input-format", "csv", input=TABLE).stdout
    assert "2/2" in cli("verify", "m.json", "-", input=f"\ufeff[{GOAL},\r\n{DEAD_END}]").stdout


@pytest.mark.parametrize(("name", "text"), [("a.csv", TABLE), ("a.json", f"[{GOAL}]"), ("a.txt", "1 2\n1 1 a\n")])
def test_traces_of_any_format_are_never_overwritten(cli, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "b.jsonl").write_text(GOAL)
    assert "holds traces" in cli("fit", "-o", name, "b.jsonl").stderr
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize("name", ["Key", "key ", "\u00a0KEY"])
def test_names_that_look_alike_are_reported_across_files(tmp_path, name):
    (tmp_path / "a.csv").write_text(TABLE)
    (tmp_path / "b.jsonl").write_text(f"{DEAD_END}\n{GOAL.replace('key', name)}", encoding="utf-8")
    with pytest.warns(InputWarning, match=r"b.jsonl:2: .* and 'key' \(.*a.csv:2\) .* probably one proposition"):
        assert rmlearn.read_traces(tmp_path)[-1].labels[0] == {name}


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
        ([], "no traces"),
        ([(["a"], "goal")], "item 1 is a tuple"),
    ],
)
def test_traces_that_cannot_be_fitted_are_refused(traces, message):
    with pytest.raises(InputError, match=message):
        rmlearn.fit(traces)


@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
def test_rewards_that_are_just_one_at_the_goal_are_accepted():
    assert rmlearn.fit([Trace(["a", "b"], "goal", rewards=[0, 1])]).solved


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv.zip", "a.csv"])
def test_what_is_not_text_gets_advice(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}:1: .*PowerShell.*workbook.*Unpack"):
        read(tmp_path, TABLE.encode("utf-16"), name)


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_a_record_per_step_is_sent_to_csv(tmp_path, layout):
    with pytest.raises(InputError, match="record per step, save it as CSV"):
        read(tmp_path, layout.format('{"episode": 0, "key": true, "outcome": "goal"}'))


def test_names_and_data_frames_are_sent_to_read_traces(tmp_path):
    frame = type("Frame", (list,), {"columns": ["episode"]})(["episode"])
    for given, message in (("a.csv", r"read_traces\('a.csv'\)"), (tmp_path, "file's name"), (frame, "data frame")):
        with pytest.raises(InputError, match=message):
            rmlearn.fit(given)
        with pytest.raises(InputError, match=message):
            rmlearn.verify(library(t="u0 accept a"), given)
