"""Neither the rule table nor cubes change what is proved, and the number of workers changes nothing at all."""

import logging
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, groupby

import pytest
from brute_force import CALLEE
from support import all_labels, library, logged_on, mislabelled, paying, record, sample_of, single_labels

import rmlearn
from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.exact import size_search, splits
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.exact.counterexamples import Counterexamples
from rmlearn.learn.exact.rule_table import RuleTable
from rmlearn.learn.hypothesis.objectives import SIZE, STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.schedule.workers import Workers
from rmlearn.model.leniency import Leniency

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")


def random_edges(rng, steps, kinds):
    """A way to the goal, and one further edge."""
    states = [*(f"u{n}" for n in range(steps)), "accept"]
    edges = {(states[n], rng.choice("abc")): states[n + 1] for n in range(steps)}
    edges.setdefault((rng.choice(states[:-1]), rng.choice("abc")), rng.choice([*states, "reject"]))
    if "shared" in kinds:
        edges |= dict.fromkeys([(state, "d") for state in states[:-1]], rng.choice(["u0", "u1", "reject"]))
    for (source, name), target in edges.items():
        yield f"{source} {target} " + "&".join([name, *(f"!{other}" for other in "abcd" if other < name)])


def random_problem(seed, kinds):
    rng = random.Random(f"{seed} {kinds}")
    edges = list(random_edges(rng, 2 if {"calls", "empty"} & {*kinds} else 3, kinds))
    truth = paying(";".join(edges), rng.choices([0, 0, 5], k=len(edges)))
    labels = all_labels("abc") if "overlaps" in kinds else single_labels("abcd" if "shared" in kinds else "abc")
    traces = record(truth, labels, count=30, length=12, seed=seed, paid="rewards" in kinds)
    traces = mislabelled(traces, [0] * ("noise" in kinds), seed)
    traces = logged_on(traces, labels, 12) if "horizon" in kinds else traces
    if "removed" in kinds:
        traces = [replace(t, labels=[label for label, _ in groupby(t.labels)], repeats_removed=True) for t in traces]
    sample = TaskData(traces, Leniency(0.05 * ("noise" in kinds), "horizon" in kinds), Clock()).sample
    if not sample.could_be_fitted:
        return random_problem(seed + 100, kinds)
    callees = (Callee(library(c=CALLEE), "c", sample.alphabet),) if "calls" in kinds else ()
    return Problem.of(sample, callees, ignores_empty_steps="empty" not in kinds)


def least_value(problem, objective=SIZE):
    """Or 11 if it is higher. This search splits nothing."""
    return Prover(problem, objective, Clock()).run(11, math.inf).search.lower_bound


@pytest.fixture
def small_cubes(monkeypatch):
    """Every bound is split, and most cubes are halved again and outlast their jobs."""
    monkeypatch.setattr(tuning, "WORK_WORTH_SPLITTING", 0)
    monkeypatch.setattr(tuning, "WORK_FOR_TWO_CUBES", 1000)
    monkeypatch.setattr(Prover, "forecast", lambda *_: 30_000)


def in_cubes(problem, objective, limit):
    """The prover once it has found a machine below the limit, or ruled one out. It starts with no counterexample."""
    prover = Prover(problem, objective, Clock())
    while prover.found is None and prover.search.lower_bound < limit:
        searches = prover.cubes(limit, 30_000 + prover.spent, skips_ahead=True)
        prover = prover.after({cube: search() for cube, search in searches.items()})
    return prover


@pytest.mark.parametrize("kinds", ["", "shared", "rewards", "shared rewards", "noise", "horizon", "removed"])
def test_the_rule_table_has_a_machine_as_small_as_any_in_slots(monkeypatch, kinds):
    problems = [random_problem(seed, kinds.split()) for seed in range(5)]
    assert all(map(RuleTable.suits, problems))
    values = list(map(least_value, problems))
    monkeypatch.setattr(RuleTable, "suits", lambda _: False)
    assert values == list(map(least_value, problems))
    assert any(4 < value < 11 for value in values)


def test_the_rule_table_lists_each_smallest_machine_once():
    traces = [
        rmlearn.Trace(list("abc"), "goal"),
        rmlearn.Trace(["c"], "incomplete"),
        rmlearn.Trace(list("cabc"), "goal"),
    ]
    prover = Prover(Problem.of(sample_of(traces), (), True), SIZE, Clock()).run(math.inf, math.inf)
    rivals = list(prover.search.rivals(prover.found))
    # The first step is a or b, and each of the two rules may be for every state, unless it is the last.
    assert sorted((first.source, first.present) for first, _ in rivals) == [(-1, 1), (-1, 2), (0, 1), (0, 2)]


def test_ruling_out_a_machine_in_the_rule_table_leaves_those_with_a_further_rule():
    sample = sample_of([rmlearn.Trace(["a"], "goal"), rmlearn.Trace(["b"], "incomplete")])
    formula, found = size_search.Formula(Problem.of(sample, (), True), 4, Counterexamples(), Budget(Clock())), []
    for size in (2, 4):
        while candidate := formula.find(size):
            found.append(set(candidate))
            formula.exclude_last_found()
    assert any(found[0] < rules for rules in found)


@pytest.mark.usefixtures("small_cubes")
@pytest.mark.parametrize(
    "kinds",
    [
        *("", "shared", "overlaps", "overlaps cadical", "empty", "calls", "rewards", "overlaps rewards", "horizon"),
        *("noise", "noise overlaps", "noise calls", "noise rewards", "noise states", "noise states calls"),
    ],
)
def test_cubes_hold_a_machine_just_where_the_whole_bound_does(monkeypatch, kinds):
    objective, values = STATES if "states" in kinds else SIZE, []
    monkeypatch.setattr(size_search, "_WORK_OF_A_CUBE_FOR_CADICAL", 0 if "cadical" in kinds else math.inf)
    for seed in range(2):
        problem = random_problem(seed, kinds.split())
        if 2 < (value := least_value(problem, objective)) < 11:
            below, at = in_cubes(problem, objective, value), in_cubes(problem, objective, value + 1)
            assert (below.found, below.search.lower_bound) == (None, value)
            assert objective.rank(at.found, problem, at.search.budget).value == value
            values.append(value)
    assert values


def test_counterexamples_that_come_after_the_split_move_no_machine_to_another_cube():
    """The two states after the first step would be numbered by whichever word came first."""
    either_order = library(task="u0 u1 a; u0 u2 b&!a; u1 u3 b; u2 u3 a; u3 accept c")
    sample = sample_of(record(either_order, single_labels("abc")[1:], count=200, length=7))
    prover = Prover(Problem.of(sample, (), True), SIZE, Clock())
    search, words = prover.search, {"".join(" abc"[n] for n in word.letters): word for word in sample.words}
    splits.Split.of(search, 10, 1)

    def first_cube_with_a_machine(later):
        cube = ()
        while len(cube) < 9:
            other = splits.detached(search)
            other.counterexamples.note(later)
            cube += (other.find(10, splits.Part((*cube, True))) is not None,)
        return cube

    assert first_cube_with_a_machine([words["abc"]]) == first_cube_with_a_machine([words["bac"]])


@pytest.mark.usefixtures("small_cubes")
def test_refuted_cubes_and_their_counterexamples_are_kept():
    problem = random_problem(0, ["shared"])
    prover, tried = Prover(problem, SIZE, Clock()), []
    while prover.search.lower_bound < (limit := least_value(problem)):
        (cube, search), *_ = prover.cubes(limit, 30_000 + prover.spent, skips_ahead=True).items()
        assert not any(cube == earlier[: len(cube)] for earlier in tried)
        tried.append(cube)
        prover = prover.after({cube: (progress := search())})
        assert prover.search.counterexamples.words == progress.counterexamples
    assert len(tried) > 4


WORLD = library(task="u0 u1 a; u0 u2 b&!a; u1 u3 b; u2 u3 a; u3 u4 c; u4 u5 d; u5 u6 a; u6 accept e")
TRACES = record(WORLD, single_labels("abcde")[1:], count=200, length=50)


@pytest.fixture
def long_proof(monkeypatch):
    """All amounts of work are cut so far that the proof for TRACES is beyond the patience for an unsplit one."""
    for name in ("TURN", "FIRST_ROUND", "WORK_WORTH_SPLITTING", "WORK_FOR_TWO_CUBES", "SPARE_WORK"):
        monkeypatch.setattr(tuning, name, 200_000)
    monkeypatch.setattr(tuning, "PATIENCE_FOR_THE_LAST_BOUND", 200_000)
    monkeypatch.setattr(proposers, "IN_ROUNDS", [])  # A recipe finds the machine.


class Travelling(ThreadPoolExecutor):
    """Jobs and results are pickled, as on a cluster."""

    def submit(self, unit):
        return super().submit(lambda sent: pickle.loads(pickle.dumps(pickle.loads(sent)())), pickle.dumps(unit))


def fitted(**options):
    return rmlearn.fit(TRACES, minimize="size", diagnose=False, **{"flat": True, **options})


@pytest.mark.usefixtures("long_proof")
def test_a_long_proof_is_split_by_default_and_any_number_of_workers_gives_the_same_file(caplog, tmp_path):
    with caplog.at_level(logging.INFO, "rmlearn"), Travelling(3) as executor:
        results = [fitted(jobs=1), fitted(jobs=4), fitted(jobs=3, executor=executor)]
    assert sum("cube" in message for message in caplog.messages) >= 3 * 4
    for number, result in enumerate(results):
        assert (result.library.machines["task"].fit.value, result.tasks["task"].lower_bound) == (16, 16)
        rmlearn.save(result.library, tmp_path / f"{number}.json")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


@pytest.mark.usefixtures("long_proof")
@pytest.mark.parametrize(("longest", "flat"), [(200_000, True), (tuning.LONGEST_PROOF, False)])
def test_no_proof_is_begun_that_would_take_too_long_or_displace_a_better_hierarchy(monkeypatch, caplog, longest, flat):
    monkeypatch.setattr(tuning, "LONGEST_PROOF", longest)
    with caplog.at_level(logging.INFO, "rmlearn"):
        assert fitted(flat=flat).tasks["task"].lower_bound < 16
    assert not any("cube" in message for message in caplog.messages)


@pytest.mark.usefixtures("long_proof")
def test_a_cube_that_is_lost_leaves_its_bound_unproved(monkeypatch):
    cubes = count()

    def losing_one(_, job):
        return (None, job.cost) if job.name.startswith("cube") and next(cubes) == 1 else job.unit()

    monkeypatch.setattr(Workers, "_in_own_process", losing_one)
    assert fitted(jobs=1).tasks["task"].lower_bound < 16
    assert next(cubes) > 1
