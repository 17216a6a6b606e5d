"""Trouble around the command, with its streams, links or signals, is no bug of ours and no verdict."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import COMMAND, KEY_DOOR, ROOT, library

import rmlearn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX descriptors, links and signals")
needs_a_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(KEY_DOOR, "runs.jsonl")
    edges = "u0 reject lava; u0 u1 key&!lava; u1 reject lava; u1 accept door&!lava"
    rmlearn.save(library(**{"key-door": edges}), "right.json")
    rmlearn.save(library(**{"key-door": "u0 accept door"}), "wrong.json")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run(line, **streams):
    """`line` may end in the shell's redirections."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(["sh", "-c", f'exec "$@" {line}', "sh", *COMMAND], text=True, timeout=120, **streams)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("verify right.json runs.jsonl", 0),
        ("verify wrong.json runs.jsonl", 1),
        ("sample right.json -n 1000000", 0),
        ("export right.json", 0),
        ("--help", 0),
    ],
)
def test_a_closed_pipe_changes_no_exit_code(line, code, closed_pipe):
    result = run(line, stdout=closed_pipe)
    assert (result.returncode, "Error" in result.stderr) == (code, False)


@pytest.mark.parametrize("errors", ["2>&1", "2>&-", pytest.param("2>/dev/full", marks=needs_a_full_disk)])
def test_a_warning_that_nobody_reads_loses_no_file(errors, closed_pipe):
    Path("empty.jsonl").touch()
    assert run(f"fit empty.jsonl runs.jsonl -o m.json {errors}", stdout=closed_pipe).returncode == 0
    assert rmlearn.verify(rmlearn.load("m.json"), rmlearn.read_traces("runs.jsonl")).ok


@needs_a_full_disk
@pytest.mark.parametrize("line", ["fit runs.jsonl -o m.json", "export right.json", "--help"])
def test_a_full_disk_on_standard_output_is_exit_2(line):
    result = run(f"{line} >/dev/full")
    assert result.returncode == 2
    assert result.stderr == "Error: standard output: cannot be written: No space left on device\n"
    assert Path("m.json").exists() == ("m.json" in line)


@pytest.mark.parametrize(
    ("line", "message"),
    [("fit - -o m.json <&-", "standard input is closed"), ("export right.json >&-", "standard output: cannot be")],
)
def test_a_closed_stream_is_exit_2(line, message):
    result = run(line)
    assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "line",
    [
        "fit loop",
        "fit loop/runs.jsonl",
        "fit folder",
        "fit runs.jsonl -o loop",
        "fit runs.jsonl -o loop/m.json",
        "fit runs.jsonl --start loop -o m.json",
        "verify loop runs.jsonl",
        "export right.json -o loop",
        "sample right.json -o loop",
        "train craft -o loop",
    ],
)
def test_a_loop_of_links_is_exit_2(cli, line):
    Path("folder").mkdir()
    for link in (Path("loop"), Path("folder/loop.jsonl")):
        link.symlink_to(link.name)
    result = cli(*line.split())
    assert (result.exit_code, "symbolic links" in result.stderr) == (2, True)
    with pytest.raises(rmlearn.InputError, match="symbolic links"):
        rmlearn.save(rmlearn.load("right.json"), "loop")


@pytest.mark.parametrize("module", ["click", "rmlearn.model.traces"])
@pytest.mark.parametrize("entry", ["script", "module"])
def test_ctrl_c_during_start_up_is_quiet(entry, module):
    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["rmlearn"]
    start = (
        f"pkgutil.resolve_name({script!r})()" if entry == "script" else "runpy.run_module('rmlearn', {}, '__main__')"
    )
    program = f"""
import pkgutil, runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == {module!r} and signal.raise_signal(2))
{start}
"""
    result = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_the_public_names_can_be_listed_before_they_are_imported():
    assert {"fit", "Trace"} <= set(rmlearn.__all__) <= set(dir(rmlearn))
    assert not hasattr(rmlearn, "misspelt")
