import signal

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support import CRAFTING

import rmlearn
from rmlearn.cli.main import main
from rmlearn.learn.schedule.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_worker_processes(request, monkeypatch):
    """Starting one takes longer than most tests do. Where the work runs changes nothing, as test_workers.py shows."""
    if request.path.name not in ("test_workers.py", "test_stopping.py"):
        monkeypatch.setattr(Workers, "_in_own_process", lambda _, job: job.unit())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: CliRunner().invoke(main, list(map(str, arguments)), **options)


@pytest.fixture
def ctrl_c():
    """Background jobs inherit "ignore" for SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def crafting():
    return rmlearn.fit(rmlearn.read_traces(CRAFTING))
