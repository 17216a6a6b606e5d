import random
from dataclasses import replace

import pytest
from counter_samples import counting, kitchen, savings, stock
from judges import Truthful
from support import library

import rmlearn
from rmlearn import Fit
from rmlearn.asking.inquiry import Inquiry
from rmlearn.asking.record import Record
from rmlearn.learn.request import Request

ROBBED = counting(savings(4), "wage: coin+2; tip: coin+1; snack: coin-1; rent: coin=0", coin=12)


@pytest.fixture(autouse=True)
def short_sweeps(monkeypatch):
    monkeypatch.setattr("rmlearn.model.sweeps._MOST_NODES", 300)


def stands(world, truth):
    """On recordings that both machines fit, and that show every proposition."""
    machine = replace(world.machines["task"], fit=Fit("size", 0, 0, "all", (), ()))
    judge, labels = Truthful(truth, paid=machine.has_own_rewards), [[name] for name in truth.propositions]
    record = Record([each for each in rmlearn.sample(truth, 20, labels=labels) if rmlearn.verify(world, [each]).ok])

    def ask(question):
        assert all(label <= set(truth.propositions) for label in question.labels)
        if not record.was_asked(question.labels):
            record.add(judge(question), question.labels)
            return record.traces[-1]

    return Inquiry(replace(world, machines={"task": machine}), "task", record, ask, Request({})).stands()


@pytest.mark.parametrize("world", [savings(4), stock(), kitchen(2)])
def test_the_true_counters_survive_every_question(world):
    assert stands(world, world)


@pytest.mark.parametrize(
    ("world", "truth"),
    [
        (savings(4), savings(3)),
        (savings(4), ROBBED),
        (stock(), counting(stock(), "bake: loaves+1; sell: loaves-1", loaves=7)),
        (kitchen(3), kitchen(2)),
    ],
)
def test_wrong_counters_are_found_out(world, truth):
    assert not stands(world, truth)


def test_counters_that_the_draft_missed_are_found_before_a_table_is_mended(monkeypatch):
    monkeypatch.setattr("rmlearn.asking.loop.Loop._draft", lambda _: None)
    truth = counting(library(task="u0 accept bike&coin>=5"), "tip: coin+1; snack: coin-1")
    judge, rng = Truthful(truth), random.Random(0)
    traces = [judge.play(rng.choices(["tip", "tip", "snack", "bike"], k=20)) for _ in range(150)]
    result = rmlearn.fit(traces, ask=judge, time_limit=600)
    assert list(result.library.counters.maxima.values()) == [None]
    assert result.asking.questions < 100 and not result.asking.unfinished
    assert rmlearn.verify(result.library, rmlearn.sample(truth, 50, labels=[["tip"], ["snack"], ["bike"]])).ok
