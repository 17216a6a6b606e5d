"""No bound is above a machine that `verify` accepts, whatever the options and whichever solver proves it."""

import random
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby, islice, product

import pytest
from brute_force import CALLEE, LABELS, holds, replay, rule_lists
from support import completed_calls, library, mislabelled, record, write_traces

import rmlearn
from rmlearn import Edge, Guard, InputError, Library, Machine, Trace
from rmlearn.analysis.verify import Judge
from rmlearn.learn.exact import size_search
from rmlearn.learn.hypothesis.scopes import LowerBounds
from rmlearn.model.leniency import Leniency

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

BUDGET, AMOUNTS = 4, (0, 1, 5)
REWARDS = ["none", "goal only", "goal at the horizon", "own", "own at the horizon"]
CALLEES = library(c=CALLEE)
FINALS = {"goal": "accept", "dead-end": "reject"}
ONLY = {label: Guard.of({name: name in label for name in "ab"}) for label in LABELS}


def moves_of(rules):
    """For each state and label on which a rule applies: the target, the callee, and the index of that rule."""
    inner = 1 + max([0, *(target for *_, target in rules if isinstance(target, int))])
    for state, label in product(range(inner), LABELS):
        for index, (source, guard, call, target) in enumerate(rules):
            if source in (-1, state) and holds(guard, label) and (label or not call):
                to = FINALS.get(target) or f"u{state if target == 'stay' else target}"
                yield f"u{state}", label, to, "c" if call else None, index
                break


@cache
def spelled(moves, rewards=None):
    """As a library. The last of the rewards is the idle one."""
    edges = [Edge(source, to, ONLY[label], call, rewards and rewards[n]) for source, label, to, call, n in moves]
    inner = sorted({"u0", *(state for edge in edges for state in (edge.source, edge.target))} - {*FINALS.values()})
    finals = [name if any(edge.target == name for edge in edges) else None for name in FINALS.values()]
    states = (*inner, *filter(None, finals))
    machine = Machine(states, "u0", *finals, tuple(edges), rewards[-1] if rewards else 0)
    return Library({**(CALLEES.machines if machine.callees else {}), "task": machine}, "task")


def size(rules):
    return sum(1 + len(guard) for _, guard, _, _ in rules)


@cache
def machines(calls):
    return [(rules, tuple(moves_of(rules))) for rules in rule_lists(BUDGET - calls, calls, False)]


@cache
def rivals(calls, machine_class):
    """The smallest spelling of each set of moves, which is the one most likely to lie below a bound."""
    smallest = {}
    for rules, moves in sorted(machines(calls), key=lambda machine: size(machine[0])):
        if machine_class == "all" or all(call or any(guard.values()) for _, guard, call, _ in rules):
            smallest.setdefault(moves, rules)
    return [(size(rules), rules, moves) for moves, rules in smallest.items()]


def hopeful(rules, moves, traces, leniency, most_errors):
    """The rival with each choice of rewards, less, for speed, those that plainly misjudge too many traces."""
    if not traces[0].rewards:
        return [spelled(moves)]
    if len(rules) > 2:
        return []
    runs = [(replay(rules, trace.labels), trace) for trace in traces]
    asked = [
        {(-1 if payer is None else payer, reward) for payer, reward in zip(payers[:-1], trace.rewards, strict=False)}
        for (payers, outcome), trace in runs
        if outcome == trace.outcome
    ]
    if (spare := most_errors - len(traces) + len(asked)) < 0:
        return []
    choices = product(AMOUNTS, repeat=len(rules) + 1)
    paying = (
        r
        for r in choices
        if sum(any(abs(r[p] - paid) > leniency.margin(9) for p, paid in each) for each in asked) <= spare
    )
    return [spelled(moves), *(spelled(moves, rewards) for rewards in paying)]


def logged(rng, rewards, fixed_horizon, calls):
    rules, moves = rng.choice(machines(calls))
    truth = spelled(moves, tuple(rng.choices(AMOUNTS, k=len(rules) + 1)) if rewards.startswith("own") else None)
    traces = record(truth, LABELS, count=rng.choice([6, 12]), length=5, seed=rng.random(), paid=rewards != "none")
    idle = truth.machines["task"].idle_reward
    for trace in traces:
        tail = rng.choices(LABELS, k=rng.randrange(3) * (fixed_horizon and trace.outcome != "incomplete"))
        paid = trace.rewards and [*trace.rewards, *[idle] * len(tail)]
        if paid and tail and rewards.endswith("horizon") and rng.random() < 0.9:
            paid[len(trace.labels) - 1], paid[-1] = idle, trace.rewards[-1]
        yield Trace([*trace.labels, *tail], trace.outcome, "task", paid)


def compressed(trace):
    labels = [label for label, _ in groupby(trace.labels) if label] or [LABELS[1]]
    return replace(trace, labels=labels, repeats_removed=True, empty_steps_removed=True)


def kept_by(rival, traces, leniency, most_errors):
    """None if it misjudges more than that."""
    judge = Judge(rival, "task", leniency, traces)
    if len(list(islice(filter(judge.mismatch, traces), most_errors + 1))) > most_errors:
        return None
    return [trace for trace in traces if not judge.mismatch(trace)]


def check_bound(traces, leniency, minimize, calls):
    """Whether there was a proof to check."""
    options = {name: getattr(leniency, name) for name in ("noise", "fixed_horizon", "reward_tolerance")}
    options |= {"minimize": minimize, "library": CALLEES if calls else None}
    with suppress(InputError):
        result = rmlearn.fit(traces, **options, diagnose=False, jobs=1, time_limit=0.3)
        task, price = result.tasks["task"], 2 if minimize == "size" else 1
        fit, allowance = task.machine and task.machine.fit, leniency.max_wrong_traces(len(traces))
        assert not fit or rmlearn.verify(result.library, traces).ok
        for its_size, rules, moves in rivals(bool(fit and fit.callable), task.machine_class):
            measure = its_size if minimize == "size" else len(spelled(moves).machines["task"].states)
            if measure >= task.lower_bound:
                continue
            most_errors = min(allowance, (task.lower_bound - measure - 1) // price)
            for each in hopeful(rules, moves, traces, leniency, most_errors):
                if (kept := kept_by(each, traces, leniency, most_errors)) is not None:
                    calling = {(e.source, e.call, e.target) for e in each.machines["task"].edges if e.call}
                    assert calling - completed_calls(each, "task", kept), (rules, traces)
        return bool(fit and fit.proved)
    return False


def proofs_checked(seeds, rewards, noise, fixed_horizon, tolerance, minimize, calls=False, compress=False):
    proofs = 0
    for seed in seeds:
        rng = random.Random(f"{seed} {rewards} {noise} {fixed_horizon} {tolerance} {minimize}")
        traces = mislabelled(list(logged(rng, rewards, fixed_horizon, calls)), [0] * bool(noise), seed)
        traces = list(map(compressed, traces)) if compress else traces
        proofs += check_bound(traces, Leniency(noise, fixed_horizon, tolerance), minimize, calls)
    return proofs


# Only the search for size with no noise ever turns to CaDiCaL.
SEARCHES = [(*pair, "minisat") for pair in product([0, 0.2], ["size", "states"])] + [(0, "size", "cadical")]


@pytest.fixture
def seeds(solver, monkeypatch, counted_time):
    if solver == "cadical":
        monkeypatch.setattr(size_search, "_WORK_BEFORE_CADICAL", -1)
    return [solver]


@pytest.mark.parametrize(("noise", "minimize", "solver"), SEARCHES)
def test_with_every_kind_of_reward_horizon_and_tolerance(seeds, noise, minimize):
    cases = list(product(REWARDS, [False, True], [0, 0.6]))
    proofs = sum(proofs_checked(seeds, kind, noise, horizon, off, minimize) for kind, horizon, off in cases)
    assert proofs >= len(cases) / 3


@pytest.mark.parametrize(("noise", "minimize", "solver"), SEARCHES)
def test_with_calls_and_removed_steps(seeds, noise, minimize):
    cases = list(product([False, True], repeat=3))
    assert sum(proofs_checked(seeds, "none", noise, horizon, 0, minimize, *rest) for horizon, *rest in cases) >= 2


def paid(text, outcome, rewards):
    return Trace(list(text), outcome, "task", rewards)


def test_a_reward_that_shows_when_the_goal_came_binds_verify_too():
    traces = [
        paid("abc", "goal", [0, 1, 0]),
        paid("bacbc", "goal", [0, 0, 0, 1, 0]),
        paid("bcb", "incomplete", [0] * 3),
    ]
    hasty = Machine(("u0", "accept"), "u0", "accept", None, (Edge("u0", "accept", Guard.of({"a": True}), reward=0),))
    assert not rmlearn.verify(Library({"task": hasty}), traces, fixed_horizon=True).ok
    fit = rmlearn.fit(traces, fixed_horizon=True).library.machines["task"].fit
    assert (fit.value, fit.proved) == (4, True)


def test_a_bound_above_the_machine_is_a_bug_and_no_proof(monkeypatch):
    monkeypatch.setattr(LowerBounds, "strongest", lambda _, scope: (scope, 9))
    with pytest.raises(rmlearn.InternalError, match="lower bound for 'task' is 9, but a machine of 2 fits"):
        rmlearn.fit([Trace(["b", "a"], "goal"), Trace(["a"], "goal")], minimize="size")


def test_the_file_records_what_fitting_meant(cli, tmp_path):
    traces = [paid("ba", "goal", [0, 0.9]), paid("ab", "goal", [0, 7]), paid("bb", "incomplete", [0, 0])] * 5
    runs = write_traces(tmp_path / "runs.jsonl", [*traces, paid("b", "goal", [1])])
    assert (
        cli("fit", runs, "--fixed-horizon", "--noise", 0.1, "--reward-tolerance", "inf", "-o", "m.json").exit_code == 0
    )
    assert rmlearn.load("m.json").machines["task"].leniency == Leniency(0.1, True, float("inf"))
    assert cli("verify", "m.json", runs).exit_code == 0
    assert "which the noise allows" in cli("explain", "m.json", runs).stdout
    assert "misjudges" not in cli("suggest", "m.json", runs).stderr
    for otherwise in (["--noise", 0], ["--no-fixed-horizon"], ["--reward-tolerance", 0]):
        assert cli("verify", "m.json", runs, *otherwise).exit_code == 1
