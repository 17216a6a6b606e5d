"""Every learner hands back the machines that it was given as they were, and writes no old one for a task of its own."""

import random

import counter_samples as samples
import pytest
from support import library

import rmlearn
from rmlearn import Trace
from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND
from rmlearn.model.renaming import merged

pytestmark = pytest.mark.filterwarnings("ignore:the machine .* is not called")

DOOR = "u0 u1 key; u1 accept door"


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    monkeypatch.setattr(tuning, "WORK_UNDER_CHANCE", 0.1 * SECOND)
    monkeypatch.setattr(tuning, "PATIENCE_UNDER_CHANCE", (1, 0.05 * SECOND))
    monkeypatch.setattr(tuning, "IDLE_ATTEMPTS_UNDER_A_BELIEF", 1)


def saving(name="saving", effects="work: coin+1"):
    return samples.counting(library(**{name: "u0 accept bike&coin>=2"}), effects)


def episodes(task, steps, chance=1.0, count=100):
    """The steps have to come in order, and the last works only so often."""
    rng, traces = random.Random(0), []
    for _ in range(count):
        labels, left = [], list(steps)
        while left and len(labels) < 3 * len(steps):
            labels.append(label := rng.choice(steps))
            if label == left[0] and (len(left) > 1 or rng.random() < chance):
                del left[0]
        traces.append(Trace(labels, "incomplete" if left else "goal", task=task))
    return traces


def behaves_alike(ours, theirs, task):
    return not rmlearn.compare(ours, theirs, task=task).differences


@pytest.mark.parametrize("options", [{"chance": True}, {"label_noise": True}], ids=str)
def test_a_library_keeps_its_counters(options):
    traces = episodes("door", ["key", "door"], 0.6 if "chance" in options else 1)
    result = rmlearn.fit(traces, library=saving(), diagnose=False, jobs=1, **options)
    assert result.solved
    assert behaves_alike(result.library, saving(), "saving")


def test_so_it_does_where_definitions_are_chosen_anew():
    traces = [Trace([{"heat": heat}], "goal" if heat > 5 else "incomplete", task="door") for heat in range(12)]
    start = merged(library(door=DOOR), saving("tipping", "tip: coin+1"))
    result = rmlearn.fit(traces, readings="heat", start=start, library=saving(), diagnose=False, jobs=1)
    assert result.solved
    assert behaves_alike(result.library, saving(), "saving")
    assert behaves_alike(result.library, start, "tipping")


@pytest.mark.parametrize("option", ["start", "library"])
def test_a_task_that_has_come_to_need_chance_loses_its_old_machine_though_another_called_it(option):
    old = library(door=DOOR, leave="u0 u1 true door; u1 accept exit")
    doors, exits = episodes("door", ["key", "door"], 0.6), episodes("leave", ["key", "door", "exit"])
    result = rmlearn.fit(doors + exits, chance=True, diagnose=False, jobs=1, **{option: old})
    assert result.solved
    assert result.library.machines["door"].has_chances
    assert rmlearn.verify(result.library, exits).ok


def test_a_start_with_counters_is_kept_when_something_is_newly_fatal():
    traces = [Trace(["work"] * n + ["bike"], "goal" if n > 1 else "incomplete", task="saving") for n in range(4)]
    traces.append(Trace(["lava"], "dead-end", task="saving"))
    result = rmlearn.fit(traces, start=saving(), fatal="lava", diagnose=False, jobs=1)
    assert result.library.counters == saving().counters
