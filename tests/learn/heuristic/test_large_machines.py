"""Local search, and SAT on windows."""

import math
import random
from collections import Counter

import pytest
from support import (
    all_labels,
    crafting_world,
    equivalent,
    guided,
    library,
    logged_on,
    record,
    sample_of,
    single_labels,
    write_traces,
)

import rmlearn
from rmlearn import Trace
from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.cycles import propose_cycles
from rmlearn.learn.heuristic.proposer import Request, best_proposal
from rmlearn.learn.heuristic.repair import propose_repair
from rmlearn.learn.hypothesis.candidates import calls, size, state_count
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.hypothesis.objectives import SIZE, STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.model.leniency import Leniency

LABELS = single_labels("abcde")


def problem_of(traces, world=None, callees=()):
    sample = sample_of(traces)
    view = sample.without_empty_steps
    return Problem(view or sample, tuple(Callee(world, name, sample.alphabet) for name in callees), view is not None)


def spelled(text, problem):
    world = library(m=text)
    return as_candidate(rules_of(world.machines["m"], world.starts), problem.sample.propositions)


def searched(problem, objective=SIZE, number=0):
    candidate = best_proposal(
        propose_by_annealing, Request(problem, objective, math.inf, attempt=number), 2 * SECOND, Clock()
    )
    assert problem.fits(candidate, Budget(Clock()))
    return candidate


@pytest.mark.usefixtures("brief_searches")
def test_a_flat_task_of_14_states_is_learned_with_honest_bounds():
    world = crafting_world()
    result = rmlearn.fit(guided(world, "raft", count=600), flat=True, minimize="size")
    fit = result.tasks["raft"].machine.fit
    assert 10 <= fit.lower_bound < fit.value <= 28
    assert len(rmlearn.verify(result.library, guided(world, "raft", seed=1)).mismatches) <= 6


def test_search_needs_no_guidance_from_the_agent():
    world = library(m="u0 u1 a; u1 u2 b; u2 u3 c; u2 u0 e&!c; u3 u4 d; u4 accept a")
    assert size(searched(problem_of(record(world, LABELS, count=400, length=90)), number=1)) == 12


def test_search_finds_a_ring_from_the_endings_of_an_aimless_agent():
    ways_round = (f"u{n} u{(n + 1) % 8} a; u{n} u{(n - 1) % 8} b&!a" for n in range(8))
    world = library(m="; ".join([*ways_round, "u4 accept c&!a&!b"]))
    request = Request(problem_of(record(world, LABELS, count=400, length=40)), SIZE, math.inf)
    assert size(next(propose_by_annealing(request, Budget(Clock())))) == 34


def test_search_finds_four_things_in_any_order():
    cube = [
        f"u{have} u{have | 1 << n} " + "&".join([item, *(f"!{other}" for other in "abcd"[:n])])
        for have in range(15)
        for n, item in enumerate("abcd")
        if not have >> n & 1
    ]
    world = library(m=";".join([*cube, "u15 accept e"]))
    assert state_count(searched(problem_of(record(world, LABELS, count=600, length=45)), number=1)) == 17


def test_search_makes_calls():
    world = library(ab="u0 u1 a; u1 accept b", m="u0 u1 true ab; u1 u2 c; u2 u3 true ab; u3 accept true ab")
    candidate = searched(problem_of(record(world, LABELS, count=300, length=90), world, ["ab"]), number=1)
    assert (size(candidate), calls(candidate)) == (5, {"ab"})


def test_search_handles_empty_steps_conjunctions_and_dead_ends():
    world = library(m="u0 u1 a&b; u1 u2 !c; u2 accept a&!c; u2 reject c&b")
    assert size(searched(problem_of(record(world, all_labels("abc"), count=400, length=25)), number=1)) <= 11


def test_search_copes_with_a_goal_on_an_empty_step_that_only_a_call_can_reach():
    world = library(leave="u0 u1 a; u1 accept !a", m="u0 u1 b; u1 accept true leave")
    sample = sample_of(record(world, single_labels("ab"), count=100))
    assert size(searched(Problem(sample, (Callee(world, "leave", sample.alphabet),), True), number=1)) == 4


def test_search_makes_calls_that_can_die_in_logs_that_run_on():
    part = "u0 u1 a; u1 accept b; u1 reject e&!b"
    world = library(ab=part, m="u0 u1 true ab; u1 u2 c; u2 accept true ab")
    traces = logged_on(record(world, LABELS, count=400, length=14), LABELS, 14)
    sample = TaskData(traces, Leniency(fixed_horizon=True), Clock()).sample
    assert size(searched(Problem.of(sample, (Callee(world, "ab", sample.alphabet),), True))) == 4


def test_search_can_aim_at_fewest_states():
    world = library(m="u0 u1 a|b; u1 u2 c|d; u2 accept e")
    assert state_count(searched(problem_of(record(world, LABELS, count=300, length=30)), STATES)) == 4


def test_search_on_part_of_a_large_sample_still_fits_a_rare_trace():
    world = library(m="u0 u1 a; u1 accept b; u0 reject z&!a")
    searched(problem_of([*record(world, LABELS, count=5000, length=20), Trace(["c"] * 25 + ["z"], "dead-end")]))


@pytest.mark.parametrize(
    "near_miss",
    ["u0 u1 a; u1 u2 b; u2 u3 e; u3 accept d", "u0 u1 a; u1 u2 c; u2 accept d", "u0 u1 a; u1 u2 b; u2 u3 c"],
)
def test_windows_mend_a_wrong_rule_or_a_missing_one(near_miss):
    problem = problem_of(record(library(m="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d"), LABELS, count=300, length=40))
    [mended] = propose_repair(Request(problem, SIZE, math.inf, spelled(near_miss, problem)), Budget(Clock()))
    assert (size(mended), problem.fits(mended, Budget(Clock()))) == (8, True)


@pytest.mark.usefixtures("counted_time")
def test_a_machine_that_merely_memorises_is_no_result(cli, tmp_path):
    # The only thing to say of this goal is how long it is.
    write_traces(tmp_path / "t.jsonl", [Trace(["a"] * 90, "goal"), Trace([[]] * 40, "incomplete")])
    result = cli("fit", "t.jsonl", "--time-limit", 0.5, "-o", "m.json")
    assert (result.exit_code, "merely memorise" in result.stderr, (tmp_path / "m.json").exists()) == (3, True, False)


@pytest.mark.usefixtures("brief_searches")
def test_many_irrelevant_propositions_are_seen_through():
    world, rng = library(task="u0 u1 a; u0 u2 b&!a; u1 u3 b; u2 u3 a; u3 accept c"), random.Random(0)
    noisy = [label | {f"x{n}" for n in range(60) if rng.random() < 0.1} for label in single_labels("abc") * 500]
    learned = rmlearn.fit(record(world, noisy, count=600, length=25), flat=True).library
    assert equivalent(world, learned, single_labels("abc"))
    assert learned.machines["task"].fit.value == 10


def test_local_search_compiles_where_no_cache_can_be_written(monkeypatch):
    from numba.core.caching import CacheImpl

    from rmlearn.learn.compiling import compiled

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2


def test_independent_counters_that_wrap_round_are_multiplied_out():
    rng, traces = random.Random(0), []
    for _ in range(600):
        word, counts, outcome = [], Counter(), "incomplete"
        while outcome == "incomplete" and len(word) < 120:
            word.append(event := rng.choice(["dial", "lamp", "coin", "door", "door", "idle"]))
            if event == "door" and (counts["dial"] % 3, counts["lamp"] % 2, counts["coin"] >= 2) == (2, 1, True):
                outcome = "goal"
            counts[event] += 1
        traces.append(Trace(word, outcome))
    request = Request(Problem.of(sample_of(traces), (), True), SIZE, math.inf)
    found = best_proposal(propose_cycles, request, math.inf, Clock())
    assert state_count(found) == 3 * 2 * 3 + 1 and request.problem.fits(found, Budget(Clock()))
