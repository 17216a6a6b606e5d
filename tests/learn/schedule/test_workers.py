"""Where the work runs changes nothing, and nothing is left running."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import brief
import psutil
import pytest
from distributed import Client, LocalCluster
from support import KEY_DOOR, coin_flips, guided, library, write_traces

import rmlearn
from rmlearn.learn.budget import Clock
from rmlearn.learn.schedule.workers import Job, Workers

COMMAND = [sys.executable, brief.__file__]
OPTIONS = ["--flat", "--noise", "0", "--minimize", "size"]
IN_THIS_PROCESS = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def command(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """A task that needs rounds of bound search and annealing, an easy one, and the bytes that one job makes of them."""
    folder, episodes = tmp_path_factory.mktemp("hard"), rmlearn.read_traces(KEY_DOOR)
    episodes[101] = replace(episodes[101], outcome="goal")
    lock = guided(library(lock="u0 u1 a; u1 u2 b; u1 u0 c&!b; u2 accept a; u2 u0 c&!a"), "lock", count=100, length=20)
    traces = write_traces(folder / "t.jsonl", episodes + lock)
    result = command("fit", traces, *OPTIONS, "--jobs", 1, "-o", folder / "m.json", "-v")
    assert result.returncode == 0
    assert ", bound search: " in result.stderr and ", annealing: " in result.stderr, result.stderr
    return traces, (folder / "m.json").read_bytes()


def workers_of(process):
    """Waits for the first."""
    while process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
            if workers := [child for child in children if "LokyProcess" in " ".join(child.cmdline())]:
                return workers
        time.sleep(0.02)
    pytest.fail("no worker was started")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        for _ in range(300):
            if process.status() == psutil.STATUS_ZOMBIE:
                break
            time.sleep(0.1)
        else:
            return False
    return True


def test_more_jobs_and_a_killed_worker_give_the_same_bytes(hard, tmp_path):
    traces, expected = hard
    arguments = ["fit", traces, *OPTIONS, "--jobs", "2", "-o", tmp_path / "m.json"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        workers_of(process)[0].kill()
        workers = workers_of(process)
    assert (process.returncode, (tmp_path / "m.json").read_bytes()) == (0, expected)
    assert all(map(has_ended, workers))


def test_a_dask_cluster_gives_the_same_bytes(hard, tmp_path):
    traces, expected = hard
    with LocalCluster(n_workers=2, threads_per_worker=1, **IN_THIS_PROCESS) as cluster:
        result = command("fit", traces, *OPTIONS, "--scheduler", cluster.scheduler_address, "-o", tmp_path / "m.json")
        assert cluster.scheduler.n_tasks > 0
    assert (result.returncode, (tmp_path / "m.json").read_bytes()) == (0, expected)


def test_units_run_locally_once_the_last_dask_worker_is_gone():
    with LocalCluster(n_workers=1, **IN_THIS_PROCESS) as cluster, Client(cluster, set_as_default=False) as client:
        # No worker has this resource, so a unit is still pending when the worker goes.
        workers = Workers(2, client.get_executor(pure=False, resources={"absent": 1}))
        jobs = [Job("parent", os.getppid, print) for _ in range(3)]

        def lose_the_worker():
            while not cluster.scheduler.tasks:
                time.sleep(0.01)
            cluster.scale(0)

        threading.Thread(target=lose_the_worker, daemon=True).start()
        with pytest.warns(RuntimeWarning, match="done locally.*no workers left"):
            workers.run(jobs, Clock())
        workers.close()
    assert [job.result for job in jobs] == [os.getpid()] * 3


@pytest.mark.skipif(os.name != "posix", reason="workers watch for a change of parent")
def test_workers_do_not_outlive_a_killed_command(tmp_path):
    traces = write_traces(tmp_path / "t.jsonl", coin_flips())
    with subprocess.Popen([*COMMAND, "fit", traces, "--time-limit", "100"], stderr=subprocess.DEVNULL) as process:
        workers_of(process)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert all(map(has_ended, children))


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_while_a_worker_starts_is_quiet_and_keeps_what_was_solved(tmp_path, stop):
    traces = write_traces(tmp_path / "t.jsonl", coin_flips())
    with subprocess.Popen(
        [*COMMAND, "fit", traces, KEY_DOOR, "-o", tmp_path / "m.json"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs inherit "ignore".
    ) as process:
        workers_of(process)
        os.killpg(process.pid, stop)
        errors = process.stderr.read()
    assert (process.returncode, b"Traceback" in errors, (tmp_path / "m.json").exists()) == (130, False, True)


def test_a_scheduler_address_that_makes_no_sense_is_exit_2(cli, hard):
    result = cli("fit", hard[0], "--scheduler", "nonsense://127.0.0.1:1")
    assert (result.exit_code, "no Dask scheduler answers" in result.stderr) == (2, True)
