"""Time limits, Ctrl-C and giving up. How promptly they act is measured in benchmarks/."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import pytest
from support import COMMAND, KEY_DOOR, coin_flips, write_traces

import rmlearn
from rmlearn.learn import run, tuning
from rmlearn.learn.background import in_a_thread
from rmlearn.learn.budget import Clock
from rmlearn.learn.curriculum import gathering
from rmlearn.learn.exact import solver


@pytest.fixture
def noise(tmp_path):
    return write_traces(tmp_path / "noise.jsonl", coin_flips())


@pytest.mark.usefixtures("counted_time")
def test_at_the_limit_the_solved_tasks_are_written_with_exit_3(cli, noise):
    result = cli("fit", KEY_DOOR, noise, "--time-limit", 0.6, "-o", "m.json")
    assert (result.exit_code, "no machine found for 'noise'" in result.stderr) == (3, True)
    assert list(rmlearn.load("m.json").machines) == ["key-door"]


@pytest.mark.usefixtures("counted_time")
@pytest.mark.usefixtures("brief_searches")
def test_a_flat_run_that_fails_does_not_ask_for_subtasks_that_it_could_not_call(cli, noise):
    message = cli("fit", noise, "--flat", "--time-limit", 1).stderr
    assert ("leaving out --flat" in message, "subtasks" in message) == (True, False)


@pytest.mark.usefixtures("counted_time")
def test_a_run_that_solves_nothing_leaves_the_old_file(cli, tmp_path, noise):
    (tmp_path / "m.json").write_text("old")
    for limit in (0.3, 1e-9):
        assert cli("fit", noise, "--time-limit", limit, "-o", "m.json").exit_code == 3
        assert (tmp_path / "m.json").read_text() == "old"


@pytest.mark.usefixtures("brief_searches")
def test_without_a_limit_the_run_ends_when_bounds_stop_moving(monkeypatch):
    monkeypatch.setattr(tuning, "PATIENCE_WITHOUT_A_MACHINE", 1_000_000)
    monkeypatch.setattr(tuning, "FAILED_ATTEMPTS_WITHOUT_A_MACHINE", 1)
    result = rmlearn.fit(coin_flips(), diagnose=False)
    assert (result.solved, result.timed_out) == (False, False)
    assert result.tasks["noise"].lower_bound > 4


@pytest.mark.usefixtures("brief_searches")
def test_a_formula_that_outgrows_memory_ends_the_search(monkeypatch):
    monkeypatch.setattr(solver, "MAX_CLAUSES", 5_000)
    monkeypatch.setattr(tuning, "FAILED_ATTEMPTS_WITHOUT_A_MACHINE", 0)
    result = rmlearn.fit(coin_flips())
    assert (result.solved, result.timed_out) == (False, False)


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_during_verification_loses_nothing(monkeypatch):
    clocks = []
    monkeypatch.setattr("rmlearn.fitting.Clock", lambda seconds: clocks.append(Clock(seconds)) or clocks[-1])

    def interrupted(hierarchy):
        signal.raise_signal(signal.SIGINT)
        clocks[-1].interrupted.wait()
        return gathering.verified_result(hierarchy)

    monkeypatch.setattr(run, "verified_result", interrupted)
    with pytest.raises(rmlearn.Interrupted) as caught:
        rmlearn.fit(rmlearn.read_traces(KEY_DOOR))
    assert caught.value.result.solved


def test_interrupting_the_library_call_hands_over_what_was_solved():
    def interrupt(progress):
        if progress.solved:
            raise KeyboardInterrupt

    with pytest.raises(rmlearn.Interrupted) as caught:
        rmlearn.fit(rmlearn.read_traces(KEY_DOOR) + coin_flips(), on_progress=interrupt)
    assert list(caught.value.result.library.machines) == ["key-door"]


@pytest.mark.parametrize("moment", range(40))
def test_ctrl_c_between_any_two_lines_of_the_waiting_thread_lets_the_learner_hand_in(monkeypatch, moment):
    """If it strikes while that thread holds a lock that the learner needs, the run never ends."""
    monkeypatch.setattr("rmlearn.learn.background._SECONDS_BETWEEN_REPORTS", 1e-4)
    clock, lines = Clock(), count()

    def strike(*_):
        if next(lines) == moment:
            raise KeyboardInterrupt  # This also ends the tracing.
        return strike

    def work():
        clock.interrupted.wait()
        time.sleep(0.001)
        return "verified"

    try:
        assert in_a_thread(work, clock, lambda: sys.settrace(strike)) == "verified"
    finally:
        sys.settrace(None)  # A later report starts it again, which would slow down every further test.


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_keeps_what_was_solved(tmp_path, noise):
    screen, terminal = os.openpty()
    process = subprocess.Popen(
        [*COMMAND, "fit", KEY_DOOR, noise, "--time-limit", "60", "-o", tmp_path / "m.json"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit "ignore".
    )
    os.close(terminal)
    shown = b""
    while b"1/2 solved  noise: size at least" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=50) == 130
    os.close(screen)
    assert list(rmlearn.load(tmp_path / "m.json").machines) == ["key-door"]
