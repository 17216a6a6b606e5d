"""`-o` of the commands that print JSON Lines."""

import pytest
from support import library, steps, write_traces

import rmlearn
from rmlearn import Trace


@pytest.fixture(params=["sample m.json -n 5 --labels-from runs", "suggest m.json runs --no-solver"])
def run(request, cli, tmp_path):
    rmlearn.save(library(task="u0 u1 key; u1 accept door"), "m.json")
    (tmp_path / "runs").mkdir()
    write_traces(tmp_path / "runs" / "task.jsonl", [Trace(steps("key door"), "goal")])
    return lambda *arguments: cli(*request.param.split(), *arguments)


def test_the_file_holds_what_would_be_printed_and_is_replaced_only_on_request(run, tmp_path):
    out = tmp_path / "out.jsonl"
    assert run("-o", out).stdout == "" and out.read_text() == run().stdout != ""
    out.write_text("answers")
    assert "add --overwrite" in run("-o", out).stderr and out.read_text() == "answers"
    assert run("-o", out, "--overwrite").exit_code == 0 and out.read_text() == run().stdout


@pytest.mark.parametrize("name", ["m.json", "runs/task.jsonl", "out.csv", "out.jsonl.gz", "none/out.jsonl"])
def test_inputs_and_misleading_names_are_never_written(run, tmp_path, name):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before = files()
    assert run("-o", name, "--overwrite").exit_code == 2 and files() == before
