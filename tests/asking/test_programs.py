"""A program as the judge of `rmlearn fit --ask`, however badly it behaves."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, KEY_DOOR, ROOT, equivalent, library, single_labels, steps, write_traces

import rmlearn
from rmlearn import Trace
from rmlearn.asking import judges

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs sh and signals")
AIRLOCK = [sys.executable, str(ROOT / "examples" / "airlock.py")]


@pytest.fixture
def fit(cli):
    write_traces(Path("task.jsonl"), [Trace(steps("c a b"), "goal"), Trace(steps("c a"), "incomplete")])
    return lambda judge, *more: cli("fit", "task.jsonl", "-o", "m.json", "--ask", judge, "--answers", "a.jsonl", *more)


def shell(script):
    return shlex.join(["sh", "-c", script])


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_the_examples_simulator_teaches_its_task(cli):
    Path("runs.jsonl").write_bytes(subprocess.check_output([*AIRLOCK, "--record", "20"]))
    done = cli("fit", "runs.jsonl", "-o", "m.json", "--ask", shlex.join(AIRLOCK), "--answers", "a.jsonl", "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["tasks"]["airlock"]["verdict"]) == (0, "settled")
    assert report["asking"]["questions"] == len(rmlearn.read_traces("a.jsonl"))
    assert "Nothing is left to ask" in done.stderr
    truth = library(
        airlock="u0 u1 suit&!seal; u0 u2 seal; u1 u3 seal; u2 u3 suit&!pump; u2 reject pump; "
        "u3 u4 pump; u4 accept hatch"
    )
    assert equivalent(rmlearn.load("m.json"), truth, single_labels(["suit", "radio", "seal", "pump", "hatch"]))


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        ("./no-such-judge", "'./no-such-judge' cannot be started: No such file"),
        (shell("echo out of memory >&2; exit 7"), "code 7 without answering. Its standard error ended with:\n  out of"),
        (shell("read q; echo null; read q; kill -9 $$"), "was ended by signal 9"),
        (shell("read q; echo Welcome; read q"), "'Welcome' is neither null nor a trace"),
        (shell(r"read q; printf '\377\n'; read q"), "is not UTF-8"),
        (shell("""read q; echo '{"outcome":"won","trace":[]}'; read q"""), "the outcome 'won' is none of"),
    ],
)
def test_a_failure_is_named_and_the_machine_is_written(fit, cli, judge, message):
    done = fit(judge)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert cli("verify", "m.json", "task.jsonl").exit_code == 0


def test_a_flood_on_standard_error_blocks_nothing(fit):
    done = fit(shell("head -c 3000000 /dev/zero >&2; while read q; do echo; echo null; done"))
    assert (done.exit_code, len(done.stderr) < 2000) == (0, True)


def test_a_judge_that_hangs_is_ended_with_its_children(fit, impatient, monkeypatch):
    check = judges.ProgramJudge._check_on_it
    monkeypatch.setattr(
        judges.ProgramJudge, "_check_on_it", lambda it: impatient() if Path("pids").exists() else check(it)
    )
    done = fit(shell("trap '' TERM; sleep 60 & echo $$ $! > p; mv p pids; wait"))
    assert (done.exit_code, "gave no answer" in done.stderr, Path("m.json").exists()) == (2, True, True)
    assert not any(map(is_running, Path("pids").read_text().split()))


def test_an_answer_that_is_on_its_way_at_sigterm_is_kept(fit):
    judge = shell("echo $$ > pid; read q; kill -TERM $PPID; echo null; read q")
    command = [*COMMAND, "fit", "task.jsonl", "-o", "m.json", "--ask", judge, "--answers", "a.jsonl"]
    assert subprocess.run(command, capture_output=True, timeout=120).returncode == 128 + signal.SIGINT
    assert len(rmlearn.read_traces("a.jsonl")) == 1
    assert rmlearn.load("m.json").machines
    assert not is_running(Path("pid").read_text().strip())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ask cat", "go together"),
        ("--answers a.jsonl", "go together"),
        ("--ask cat --answers m.json -o m.json", "also a machine file"),
        ("--ask cat --answers -", "not -"),
        ("--ask cat --answers a.csv", "ends in .jsonl"),
        ("--ask cat --answers nowhere/a.jsonl", "there is no folder"),
        ("--ask '' --answers a.jsonl", "it is empty"),
        ('--ask "sh \'" --answers a.jsonl', "no closing quotation"),
    ],
)
def test_bad_options_are_refused_before_any_work(cli, options, message):
    done = cli("fit", KEY_DOOR, *shlex.split(options))
    assert (done.exit_code, message in done.stderr, list(Path().iterdir())) == (2, True, [])
