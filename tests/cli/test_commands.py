import json
import os
import shutil
import subprocess
import sys

import pytest
from support import COMMAND, CRAFTING, KEY_DOOR, ROOT, command

import rmlearn

HANDWRITTEN = ROOT / "examples" / "handwritten.json"


def line(outcome, *labels, **more):
    return json.dumps({"outcome": outcome, "trace": labels, **more}) + "\n"


def test_fit_without_an_output_prints_the_machines_and_writes_nothing(cli, tmp_path):
    result = cli("fit", KEY_DOOR)
    assert result.exit_code == 0
    assert "u0 -> u1      key" in result.stdout
    *_, row, _, way = result.stdout.splitlines()
    assert row.split() == ["key-door", "4", "6", "proved", "all", "settled", "150/150"]
    assert way == "key-door: the shortest way is key, door."
    assert (result.stderr, list(tmp_path.iterdir())) == ("", [])


def test_fit_reports_as_json(cli, tmp_path):
    report = json.loads(cli("fit", CRAFTING, "--task", "ingot", "--task", "nails", "--json", "-o", "m.json").stdout)
    assert report["tasks"]["nails"] == {
        "solved": True, "traces": 150, "states": 3, "objective": "size", "value": 3, "lower_bound": 3,
        "proved": True, "class": "all", "callable": ["ingot"], "calls": ["ingot"],
        "set_aside": [], "diagnosis": None, "holdout": None, "invented": [],
        "verdict": "settled", "doubts": [], "fully_checked": True,
        "ways": [{"trace": [["ore"], ["furnace"], ["anvil"]], "reward": None, "shortest": True}],
    }  # fmt: skip
    assert report["library"] == json.loads((tmp_path / "m.json").read_text())
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]


def test_traces_without_a_task_go_by_their_file_or_by_as(cli, tmp_path):
    (tmp_path / "left.jsonl").write_text(line("goal", "a"))
    (tmp_path / "right.jsonl").write_text(line("goal", "b") + line("goal", "c", task="named"))

    def tasks(*arguments, **options):
        return set(json.loads(cli("fit", "--json", *arguments, **options).stdout)["tasks"])

    assert tasks(".") == {"left", "right", "named"}
    assert tasks(".", "--as", "both") == {"both", "named"}
    assert tasks("-", input=line("goal", "a")) == {"task"}


def test_the_output_of_a_fit_with_a_library_stands_alone(cli):
    assert (
        cli("fit", CRAFTING, "--task", "plank", "--task", "crate", "--library", HANDWRITTEN, "-o", "m.json").exit_code
        == 0
    )
    assert rmlearn.load("m.json").machines["crate"].callees == ("nails", "plank")
    assert cli("verify", "m.json", CRAFTING / "crate.jsonl").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "runs.jsonl", "-o", "runs.jsonl"], "also an input"),
        (["fit", ".", "-o", "link.json"], "also an input"),
        (["fit", "runs.jsonl", "--library", "m.json", "-o", "./m.json"], "also an input"),
        (["export", "m.json", "--flat", "-o", "m.json"], "also an input"),
        (["fit", "runs.jsonl", "-o", "no/such.json"], "there is no folder no"),
        (["fit", "runs.jsonl", "-o", "."], "is a folder"),
        (["fit", "-o", "runs.jsonl", str(KEY_DOOR)], "named like a trace file"),
        (["export", "m.json", "-o", "runs.jsonl"], "named like a trace file"),
        (["fit", "runs.jsonl", "--start", "m.json", "-o", "m.json"], "also an input"),
        (["fit", "runs.jsonl", "--jobs", "0"], "at least 1"),
        (["fit", "m.json"], "as a machine file does"),
        (["fit", ".", "--input-format", "abbadingo"], "name each file"),
        (["fit", "runs.jsonl", "-o", "m.dot"], "JSON machine file"),
        (["fit", "runs.jsonl", "-o", "m.png"], "JSON machine file"),
        (["fit", "absent.jsonl", "-o", "m.json"], "absent.jsonl: cannot be read"),
        (["fit", "runs.jsonl", "--task", "other", "-o", "m.json"], "no trace belongs to the task 'other'"),
        (["fit", "runs.jsonl", "--flat", "--library", "m.json"], "no use for a library"),
        (["fit", "runs.jsonl", "--time-limit", "nan"], "positive number"),
        (["verify", "m.json", "runs.jsonl"], "runs.jsonl:1: there is no machine for the task 'key-door'"),
        (["verify", "runs.jsonl", "m.json"], "The machine file comes first"),
        (["export", "m.json", "--task", "other"], "no machine for the task 'other'"),
        (["export", "m.json", "-o", "m.jpg"], "dot -Tjpg"),
        (["export", "m.json", "--shaping", "-o", "m.svg"], "in the format json"),
        (["export", "m.json", "--discount", "0.5", "-o", "out.json"], "add --shaping"),
        (["export", "m.json", "--shaping", "--discount", "1", "-o", "out.json"], "less than 1"),
    ],
)
def test_bad_usage_is_exit_2_and_touches_no_file(cli, tmp_path, arguments, message):
    shutil.copy(KEY_DOOR, "runs.jsonl")
    shutil.copy(HANDWRITTEN, "m.json")
    os.link("runs.jsonl", "link.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_write_leaves_the_old_file(cli, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.dot").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    result = cli("export", HANDWRITTEN, "-o", "m.dot")
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m.dot": "old"}


def test_a_bug_is_exit_70_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rmlearn.learn.hypothesis.assembly._edges", lambda *_: [])
    result = cli("fit", KEY_DOOR, "-o", "m.json")
    assert (result.exit_code, list(tmp_path.iterdir())) == (70, [])


def test_verify_names_the_line_the_step_and_the_state(cli, tmp_path):
    lines = [line("goal", "ore", "furnace", "anvil"), line("goal", "ore", "anvil"), line("incomplete", "ore")]
    lines += [line("goal", "ore", "furnace", "anvil", []), line("incomplete", "ore", "x", rewards=[0, 2])]
    (tmp_path / "runs.jsonl").write_text("".join(lines))
    result = cli("verify", HANDWRITTEN, "runs.jsonl")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[1].split() == ["nails", "1/3", "0/0", "1/2", "2/5"]
    assert result.stdout.splitlines()[-3:] == [
        "runs.jsonl:2: step 2 of 2, reading {anvil} in state has-ore of ingot, called by nails: "
        "the trace says goal but the machine says incomplete",
        "runs.jsonl:4: step 3 of 4, reading {anvil} in state has-ingot of nails: "
        "the trace goes on but the machine says goal",
        "runs.jsonl:5: step 2 of 2, reading {x} in state has-ore of ingot, called by nails: "
        "the trace pays 2 but the machine pays 0",
    ]
    report = json.loads(cli("verify", HANDWRITTEN, "runs.jsonl", "--json").stdout)
    assert [(m["line"], m["step"], m["found"]) for m in report["mismatches"]] == [
        (2, 2, "incomplete"),
        (4, 3, "goal"),
        (5, 2, 0),
    ]


def test_verify_gives_unnamed_traces_to_the_machine_named_like_their_file(cli, tmp_path):
    for name in ("ingot", "other"):
        (tmp_path / f"{name}.jsonl").write_text(line("goal", "ore", "furnace"))
    assert cli("verify", HANDWRITTEN, "ingot.jsonl").exit_code == 0
    assert cli("verify", HANDWRITTEN, "other.jsonl").exit_code == 1
    assert cli("verify", HANDWRITTEN, "other.jsonl", "--task", "ingot").exit_code == 0


def test_verify_warns_of_a_file_that_falls_to_the_root_beside_others(cli, tmp_path):
    for name in ("ingot", "other"):
        (tmp_path / f"{name}.jsonl").write_text(line("goal", "ore", "furnace"))
    assert "other.jsonl: no machine is named like this file" in cli("verify", HANDWRITTEN, ".").stderr
    result = cli("verify", HANDWRITTEN, ".", "--as", "ingot")
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_dfa_is_learned_from_an_abbadingo_file(cli, tmp_path):
    words = [format(number, "b")[1:] for number in range(1, 64)]
    rows = [f"{int(word.count('1') % 3 == 0)} {len(word)} {' '.join(word)}" for word in words]
    (tmp_path / "thirds.txt").write_text("\n".join([f"{len(rows)} 2", *rows]))
    assert "--input-format abbadingo" in cli("fit", "thirds.txt").stderr
    cli("fit", "thirds.txt", "--input-format", "abbadingo", "--minimize", "states", "-o", "m.json")
    machine = rmlearn.load("m.json").machines["thirds"]
    assert (machine.fit.objective, machine.fit.value, machine.fit.lower_bound, len(machine.states)) == (
        "states",
        5,
        5,
        5,
    )
    assert cli("verify", "m.json", "thirds.txt", "--input-format", "abbadingo").exit_code == 0


def test_an_easy_fit_starts_no_worker_and_imports_no_compiler():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "fit", CRAFTING], capture_output=True, text=True
    )
    assert run.returncode == 0
    assert not {row.split("|")[-1].strip() for row in run.stderr.splitlines()} & {"numba", "loky"}


def test_export_takes_its_format_from_the_name(cli, tmp_path):
    cli("export", HANDWRITTEN, "--flat", "-o", "flat.json")
    assert len(rmlearn.load("flat.json").machines["nails"].states) == 4
    cli("export", HANDWRITTEN, "-o", "m.gv")
    assert (tmp_path / "m.gv").read_text("utf-8") == cli("export", HANDWRITTEN, "--format", "graphviz").stdout


def test_names_cannot_steer_the_terminal(cli):
    result = cli("fit", "-", input=line("goal", "a", "\x1b[2J", task="[bold]x\x1b[1m"), color=True)
    assert "\x1b" not in result.stdout
    assert result.stdout.count("[bold]x\\x1b[1m") >= 3


def test_bytes_do_not_depend_on_the_hash_seed(tmp_path, crafting):
    for seed in ("1", "2"):
        command("fit", CRAFTING, "-o", tmp_path / "m.json", env=os.environ | {"PYTHONHASHSEED": seed})
        assert (tmp_path / "m.json").read_text("utf-8") == rmlearn.to_json(crafting.library)


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rmlearn", "--help"], capture_output=True, text=True
    )
    imported = {row.split("|")[-1].strip() for row in run.stderr.splitlines()}
    assert "rmlearn.cli.main" in imported
    assert not imported & {"numpy", "networkx", "numba", "pydot", "rich"}
