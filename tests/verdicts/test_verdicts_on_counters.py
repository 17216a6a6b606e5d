from dataclasses import replace

import pytest
from counter_samples import SMALL, counting, first_times, judged, kitchen, recorded, replayed, savings, stock
from support import library

import rmlearn
from rmlearn import Trace

PRICED = counting(library(task="u0 accept go&kit>=1"), "chop: wood+1; craft: wood-2 kit+1; burn: wood-1", kit=1)


@pytest.fixture(autouse=True)
def short_sweeps(monkeypatch):
    monkeypatch.setattr("rmlearn.model.sweeps._MOST_NODES", 300)


@pytest.mark.parametrize("world", [*(SMALL[name] for name in SMALL if name != "first-times"), first_times()])
def test_ways_and_doubts_are_real_episodes(world):
    task = judged(world, recorded(world, count=6, length=15))
    doubts = task.machine.fit.doubts
    assert task.machine.fit.verdict == "open" and doubts and task.ways
    for way in task.ways:
        assert replayed(world, way.labels)[len(way.labels) - 1][0] == (way.reward or 1)
    for doubt in doubts:
        assert all(label <= set(world.propositions) for label in doubt.labels)
        assert rmlearn.verify(world, [Trace(doubt.labels, doubt.prediction, rewards=doubt.predicted_rewards)]).ok


@pytest.mark.parametrize("world", [stock(), kitchen(2), first_times(5)])
def test_plenty_of_episodes_settle_it(world):
    assert judged(world, rmlearn.sample(world, 200)).machine.fit.verdict == "settled"


@pytest.mark.parametrize(
    ("world", "other", "words"),
    [
        (savings(4), replace(savings(3), counters=savings(4).counters), "coin >= 3 in place of coin >= 4"),
        (PRICED, counting(PRICED, "chop: wood+1; craft: wood-1 kit+1; burn: wood-1", kit=1), "chop adds 2 wood"),
        (PRICED, counting(PRICED, "chop: wood+1; craft: wood-2 kit+1", kit=1), "does without this: burn takes 1"),
        (savings(2), counting(savings(2), "wage: coin+3; tip: coin+1; snack: coin-1; rent: coin-3", coin=6), "adds 3"),
        (
            savings(2),
            replace(savings(2), counters=replace(savings(2).counters, maxima={"coin": None})),
            "coin has no max",
        ),
    ],
    ids=["constant", "price", "effect", "amount", "maximum"],
)
def test_what_the_episodes_leave_undecided_is_doubted(world, other, words):
    labels = [[name] for name in world.propositions]
    both = [trace for trace in rmlearn.sample(world, 100, labels=labels) if rmlearn.verify(other, [trace]).ok]
    if "max" in words:
        both = [trace for trace in both if max(held for _, (held,) in world.counters.along(trace.labels)) < 6]
    questions = rmlearn.suggest(world, both, count=20)
    telling = (each for each in questions if replayed(world, each.labels) != replayed(other, each.labels))
    assert any(words in each.explanation for each in telling)


def test_suggest_takes_further_labels_and_names_misjudged_traces():
    traces = [Trace(["bake", "bake"], "incomplete", rewards=[0, 0]), Trace(["bake"], "incomplete", rewards=[1])]
    with pytest.warns(rmlearn.InputWarning, match="misjudges 1 of 2 traces"):
        questions = rmlearn.suggest(stock(), traces, labels=["sell"])
    assert any({"sell"} in each.labels for each in questions)
    assert all(
        list(each.predicted_rewards) == [paid for paid, _ in replayed(stock(), each.labels)] for each in questions
    )
