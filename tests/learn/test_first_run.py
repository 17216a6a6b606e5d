"""Compiling uses up no time limit, and none of it is lost or done twice."""

import warnings
from functools import partial
from types import SimpleNamespace

import pytest
from slow_compilers import die_compiling_once, pretend_to_compile
from support import KEY_DOOR

from rmlearn import fitting
from rmlearn.learn import budget
from rmlearn.learn.background import in_a_thread
from rmlearn.learn.budget import Clock, compiling
from rmlearn.learn.compilations import compilation
from rmlearn.learn.schedule.workers import Job, Workers

IN_OWN_PROCESS = Workers._in_own_process


@pytest.fixture
def now(monkeypatch):
    """Time passes only when a test says so."""
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.fixture
def run(monkeypatch):
    """In two real processes."""
    monkeypatch.setattr(Workers, "_in_own_process", IN_OWN_PROCESS)
    workers = Workers(2, None)

    def run(jobs, clock=None):
        workers.run(jobs, clock or Clock())
        for job in jobs:
            if not job.is_needless():
                job.merge(job.result)

    yield run
    workers.close()


def spend(now, on_compiling, on_searching):
    with compilation("kernel"):
        now.seconds += on_compiling
    now.seconds += on_searching


def test_clocks_stand_still_during_compiling(now):
    clock = Clock(10)
    half = clock.part(0.5)
    with compilation("kernel"):
        spend(now, 50, 50)
        assert not half.has_stopped()
    now.seconds += 6
    assert (half.has_stopped(), clock.has_stopped()) == (True, False)


@pytest.mark.parametrize(("on_compiling", "on_searching", "is_told"), [(4, 7, True), (4, 5, False), (0, 11, False)])
def test_a_run_that_compiling_took_past_its_limit_says_so(now, on_compiling, on_searching, is_told):
    with warnings.catch_warnings(record=True, action="always") as caught:
        in_a_thread(partial(spend, now, on_compiling, on_searching), Clock(10))
    assert ["compiling the search took 4.0 s" in str(each.message) for each in caught] == [True] * is_told


def test_the_command_still_learns_when_compiling_outlasts_its_limit(now, cli, monkeypatch):
    learn = fitting.learn_and_judge
    monkeypatch.setattr(fitting, "learn_and_judge", lambda *arguments: spend(now, 90, 0) or learn(*arguments))
    with warnings.catch_warnings(action="default"):
        result = cli("fit", KEY_DOOR, "--time-limit", 30)
    assert (result.exit_code, "proved" in result.stdout) == (0, True)
    assert "Warning: compiling the search took 90.0 s" in result.stderr


def test_workers_take_turns_at_a_function(run, tmp_path):
    run([Job("compiling", partial(pretend_to_compile, tmp_path / "log"), lambda _: None) for _ in range(2)])
    assert (tmp_path / "log").read_text().split() == ["begun", "done"] * 2


def test_a_worker_that_is_called_off_first_ends_its_compiling(run, tmp_path):
    log = tmp_path / "log"
    run([Job("compiling", partial(pretend_to_compile, log, then=600), pytest.fail, needless_if=[log.exists])])
    assert log.read_text().split() == ["begun", "done"]


def test_ctrl_c_does_not_wait_for_a_worker_that_compiles(run, tmp_path):
    log, clock = tmp_path / "log", Clock()
    clock.interrupted = SimpleNamespace(is_set=log.exists)
    run([Job("compiling", partial(pretend_to_compile, log, seconds=600), lambda _: None)], clock)
    assert ("done" in log.read_text(), compiling.is_running) == (False, False)


def test_a_worker_that_dies_compiling_frees_its_turn_and_the_clock(run, tmp_path):
    results, before = [], compiling.seconds
    run([Job("compiling", partial(die_compiling_once, tmp_path / "log"), results.append)])
    assert (results, compiling.is_running, compiling.seconds > before) == (["found"], False, True)
