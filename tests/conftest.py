import gc
import os
import signal
from types import SimpleNamespace

import pytest
from brief import shorten_searches
from click.testing import CliRunner
from hypothesis import settings
from support import CRAFTING

import rmlearn
import rmlearn.fitting as fitting
from rmlearn.asking import judges
from rmlearn.cli.commands import fit as fit_command
from rmlearn.cli.main import main
from rmlearn.learn import budget
from rmlearn.learn.schedule.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# A hundred tests start the command, and each would otherwise compile all its modules anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    """Collecting garbage as seldom as `rmlearn fit` does, and never among the imported modules, saves a tenth."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def no_worker_processes(request, monkeypatch):
    """Starting one takes longer than most tests do. Where the work runs changes nothing, as test_workers.py shows."""
    if request.path.name != "test_workers.py":
        monkeypatch.setattr(Workers, "_in_own_process", lambda _, job: job.unit())
        monkeypatch.setattr("loky.cpu_count", lambda: 1)  # In a thread, a job that is needless could not be killed.


@pytest.fixture
def counted_time(monkeypatch):
    """The learner's clock runs on counted work, so that a time limit cuts in at the same point on any computer."""
    spent, charge = [0], budget.Budget.charge

    def counting(self, work):
        spent[0] += work
        charge(self, work)

    monkeypatch.setattr(budget.Budget, "charge", counting)
    for module in (budget, fitting, fit_command):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: spent[0] / budget.SECOND))


@pytest.fixture
def brief_searches(monkeypatch):
    """For tests in which a search would use all the work that it is given, and find nothing more."""
    shorten_searches(monkeypatch.setattr)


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


@pytest.fixture
def impatient(monkeypatch):
    """A function that ends the time for asking. A judge that is then silent has hung, and is soon ended."""
    clocks, answer = [], judges.Judge.answer
    monkeypatch.setattr(judges.Judge, "answer", lambda *given: clocks.append(given[-1]) or answer(*given))
    monkeypatch.setattr(judges, "_SECONDS_OF_SILENCE", 0)
    monkeypatch.setattr(judges, "_SECONDS_FOR_A_LAST_ANSWER", 0.2)
    monkeypatch.setattr(judges, "_SECONDS_TO_EXIT", 0.05)
    return lambda: setattr(clocks[-1], "deadline", 0)
