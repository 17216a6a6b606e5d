"""What is called proved must agree with brute force."""

import random

import pytest
from brute_force import CALLEE, LABELS, judge, smallest_size, smallest_tables
from support import library, sample_of

import rmlearn
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.exact.size_search import SizeSearch
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.scopes import LowerBounds, Scope
from rmlearn.learn.hypothesis.unfolding import Callee

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

SCOPES = [(5, False, False), (7, False, True), (4, True, False), (4, True, True)]


def tiny_input(seed, budget, calls, ignores_empty_steps):
    """Traces of a random machine. Mostly it is within the scope, and sometimes it has a stray action."""
    rng = random.Random(seed)
    while True:
        table = [list(row) for row in rng.choice(smallest_tables(budget, calls, ignores_empty_steps))[0]]
        if seed % 3 == 0:
            rng.choice(table)[rng.randrange(1, 4)] = (False, rng.choice(["goal", "dead-end", 0]))
        labels = rng.choice([LABELS, LABELS, LABELS[:3], LABELS[1:]])
        traces = []
        for _ in range(rng.choice([3, 8, 30])):
            word = rng.choices(labels, k=rng.randint(1, 7))
            outcome, count = judge(table, word)
            traces.append(rmlearn.Trace(word[:count], outcome))
        if any(trace.outcome != "incomplete" for trace in traces):
            return traces


@pytest.mark.parametrize(("budget", "calls", "ignores_empty_steps"), SCOPES)
def test_the_search_stops_at_the_size_that_enumeration_finds(budget, calls, ignores_empty_steps):
    found = set()
    for seed in range(45):
        traces = tiny_input(seed, budget, calls, ignores_empty_steps)
        sample = sample_of(traces)
        callees = (Callee(library(c=CALLEE), "c", sample.alphabet),) if calls else ()
        problem = Problem(sample.without_empty_steps if ignores_empty_steps else sample, callees, ignores_empty_steps)
        search, best = SizeSearch(problem, Budget(Clock())), None
        while search.lower_bound < (best or budget + 1):
            if candidate := search.step(best or budget + 1):
                best = size(candidate)
        assert best == smallest_size(traces, budget, calls, ignores_empty_steps), seed
        found.add(best)
    assert {2, budget} <= found


@pytest.mark.parametrize(("budget", "calls"), [(5, False), (4, True)])
def test_fit_proves_the_size_that_enumeration_finds(budget, calls):
    for seed in range(1, 40):
        traces = tiny_input(seed, budget, calls, False)
        if (expected := smallest_size(traces, budget, calls, False)) is not None:
            fit = (
                rmlearn.fit(traces, minimize="size", library=library(c=CALLEE) if calls else None)
                .library.machines["task"]
                .fit
            )
            assert (fit.value, fit.lower_bound) == (expected, expected), seed
            assert fit.value == sum(rule.size for rule in fit.rules)


def test_a_bound_speaks_only_of_machines_within_its_scope():
    flat, calling = Scope(True, frozenset()), Scope(True, frozenset("x"))
    proofs = LowerBounds(for_any_scope=1)
    proofs.record(flat, 9)
    proofs.record(Scope(False, frozenset("xy")), 4)
    assert proofs.strongest(flat) == (flat, 9)
    assert proofs.strongest(calling) == (Scope(False, frozenset("xy")), 4)
    proofs.forget({"x"})
    assert proofs.lower_bound(calling) == 1
    assert proofs.lower_bound(Scope(False, frozenset("y"))) == 4
