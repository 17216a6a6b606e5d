"""Hierarchies from the traces of one task."""

import random
from dataclasses import replace
from itertools import groupby

import pytest
from machine_samples import any_order, tech_tree
from support import equivalent, library, logged_on, mislabelled, single_labels, write_traces

import rmlearn
from rmlearn import Library, Trace
from rmlearn.learn import tuning
from rmlearn.learn.curriculum import proposers
from rmlearn.learn.request import Request
from rmlearn.model import running
from rmlearn.model.machines import Tariff

TREE = tech_tree({"a": [], "b": [], "c": [], "d": ["a", "b"], "e": ["b", "c"], "f": [], "g": ["d"], "h": []})
CHAINS = library(
    x="u0 u1 ore; u1 accept smelt",
    y="u0 u1 tree; u1 accept saw",
    z="u0 u1 sheep; u1 u2 spin; u2 u3 weave; u3 accept dye",
    task="u0 u1 true x y z; u1 accept build",
)
ROUNDS = library(
    nut="u0 accept nut",
    bolt="u0 accept bolt|rivet",
    part="u0 u1 true nut bolt; u1 accept bench",
    task="; ".join(f"u{2 * n} u{2 * n + 1} true part; u{2 * n + 1} u{2 * n + 2} x{n}" for n in range(9))
    + "; u18 accept z",
)

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")


def labels_of(world):
    return single_labels([*world.propositions, "idle"])


def episodes(world, count=300, length=45, name="task", paid=False):
    """Of an agent that often picks a label which moves the machine, and mostly keeps away from dead ends."""
    rng, labels, traces = random.Random(0), labels_of(world), []
    start = running.Position(world, running.start(world, world.root))
    for _ in range(count):
        position, seen, rewards, skill = start, [], [], rng.uniform(0.2, 0.9)
        for _ in range(rng.randint(5, length)):
            safe = [label for label in labels if position[label][0].outcome != "dead-end"]
            useful = [label for label in safe if position[label][1] is not position]
            seen.append(rng.choice(useful if rng.random() < skill else safe if rng.random() < 0.8 else labels))
            move, position, _ = position[seen[-1]]
            rewards.append(move.reward)
            if position is None:
                break
        traces.append(Trace(seen, move.outcome, name, rewards if paid else None))
    return traces


def described(traces, **keywords):
    return rmlearn.fit(traces, minimize="description", **keywords)


def called_goals(traces, wrong):
    return [replace(trace, outcome="goal") if n in wrong else trace for n, trace in enumerate(traces)]


def is_true(learned, world, task="task"):
    return bool(rmlearn.compare(learned.select(task), world, labels=labels_of(world)))


@pytest.fixture(scope="module")
def tree():
    return described(episodes(TREE))


def test_a_graph_of_prerequisites_becomes_parallel_calls(tree):
    assert is_true(tree.library, TREE)
    assert tree.library.root == "task" and list(tree.tasks) == ["task"]
    parts = [tree.library.machines[name] for name in tree.tasks["task"].invented]
    assert parts and all(part.invented and len(part.states) <= 5 for part in parts)


@pytest.mark.usefixtures("brief_searches")
def test_the_size_counts_each_part_once_and_has_no_bound(cli, tmp_path):
    write_traces(tmp_path / "task.jsonl", episodes(any_order(7)))
    result = cli("fit", "task.jsonl", "--minimize", "size", "-o", "m.json")
    machines = rmlearn.load("m.json").machines
    fit = machines["task"].fit
    assert fit.value == sum(rule.size for machine in machines.values() for rule in machine.fit.rules)
    assert fit.lower_bound == 0 and not fit.proved
    assert "no claim" in result.stdout and "(invented)" in result.stdout and "--flat" in result.stderr
    assert cli("verify", "m.json", "task.jsonl").exit_code == 0


@pytest.mark.usefixtures("brief_searches")
def test_what_is_done_again_and_again_is_one_part_with_a_name_of_its_own():
    learned = described(episodes(ROUNDS, count=200, length=110)).library
    assert is_true(learned, ROUNDS)
    assert learned.machines["task"].callees == ("bench",)
    assert learned.machines["bench"].callees == ("bolt-rivet", "nut")


def test_a_proved_machine_stays_flat_though_a_hierarchy_is_smaller():
    world = library(a="u0 accept a", b="u0 accept b", task="u0 accept true a b")
    learned = rmlearn.fit(episodes(world, length=8)).library
    assert list(learned.machines) == ["task"] and learned.machines["task"].fit.proved


@pytest.mark.usefixtures("brief_searches")
def test_flat_forbids_it_but_still_gains_from_the_recipe():
    world = any_order(6)
    learned = described(episodes(world), flat=True).library
    assert list(learned.machines) == ["task"] and is_true(learned, world)


def test_tasks_share_their_parts():
    other = tech_tree({"a": [], "b": [], "d": ["a", "b"], "v": [], "w": [], "x": [], "y": [], "z": []})
    result = described([*episodes(TREE), *episodes(other, name="other")])
    assert is_true(result.library, TREE) and is_true(result.library, other, "other")
    assert {"a", "b"} <= {*result.tasks["task"].invented} & {*result.tasks["other"].invented}
    assert not [name for name in result.library.machines if name.endswith("-2")]


def test_a_part_never_takes_the_name_of_a_task():
    result = described(episodes(TREE, name="a"))
    assert is_true(result.library, TREE, "a") and "a-2" in result.tasks["a"].invented


def test_parts_can_be_offered_as_a_library(tree):
    world = library(
        a="u0 accept a", b="u0 accept b", d="u0 u1 true a b; u1 u2 d; u2 accept g", new="u0 u1 true d; u1 accept z"
    )
    world = replace(world, propositions=())
    learned = rmlearn.fit(episodes(world, length=14, name="new"), library=tree.library).library
    assert is_true(learned, world, "new")
    assert [learned.machines[name].invented for name in learned.machines["new"].callees] == [True]


@pytest.mark.parametrize("time_limit", [None, 0.05])
@pytest.mark.usefixtures("counted_time")
def test_a_hierarchy_to_start_from_is_kept(tree, time_limit):
    again = rmlearn.fit(episodes(TREE), start=tree.library, time_limit=time_limit).library
    assert {name: m.edges for name, m in again.machines.items()} == {
        n: m.edges for n, m in tree.library.machines.items()
    }


def test_a_hierarchy_that_no_longer_fits_leaves_no_part_behind(tree):
    world = library(task="u0 u1 a; u1 accept b")
    assert list(rmlearn.fit(episodes(world, length=8), start=tree.library).library.machines) == ["task"]


def test_a_step_cost_a_prize_and_a_penalty_are_paid_at_any_depth():
    tariff = Tariff(-0.01, 10, -5)
    world = Library({**TREE.machines, TREE.root: replace(TREE.machines[TREE.root], tariff=tariff)}, TREE.root)
    learned = described(episodes(world, paid=True)).library
    assert learned.machines["task"].tariff == tariff and is_true(learned, world)


def test_tasks_with_a_tariff_call_each_other():
    plain = library(plank="u0 u1 wood; u1 accept saw", box="u0 u1 true plank; u1 u2 true plank; u2 accept glue")
    tariffs = {"plank": Tariff(-1, 3, -1), "box": Tariff(-0.5, 20, -0.5)}
    world = Library({name: replace(plain.machines[name], tariff=tariffs[name]) for name in tariffs})
    traces = [t for name in tariffs for t in episodes(world.select(name), length=14, name=name, paid=True)]
    learned = rmlearn.fit(traces).library
    assert learned.machines["box"].callees == ("plank",) and learned.machines["box"].fit.proved
    assert all(equivalent(world, learned, labels_of(world), name) for name in tariffs)


def test_what_is_given_as_fatal_is_so_in_every_part():
    survivors = [trace for trace in episodes(TREE) if trace.outcome != "dead-end"]
    learned = described(survivors, fatal="lava").library
    assert is_true(learned, TREE)


def test_wrong_outcomes_are_set_aside():
    result = described(mislabelled(episodes(TREE), range(0, 300, 25)), noise=0.1)
    assert is_true(result.library, TREE) and len(result.tasks["task"].set_aside) == 12


@pytest.mark.parametrize("seed", range(4))
def test_a_recipe_is_found_though_any_two_dozen_goals_hold_a_wrong_one(seed):
    traces = episodes(CHAINS, count=400, length=30)
    wrong = random.Random(seed).sample([n for n, trace in enumerate(traces) if trace.outcome == "incomplete"], 35)
    result = described(called_goals(traces, wrong), noise=0.2, diagnose=False)
    assert is_true(result.library, CHAINS) and len(result.tasks["task"].set_aside) == len(wrong)


@pytest.mark.parametrize("minimize", ["size", "description"])
@pytest.mark.usefixtures("brief_searches")
def test_one_wrong_outcome_in_a_recipe_is_named(minimize, monkeypatch):
    monkeypatch.setattr(proposers, "FOR_A_DESCRIPTION", [])
    monkeypatch.setattr(tuning, "FAILED_ATTEMPTS_WITHOUT_A_MACHINE", 2)
    monkeypatch.setattr(tuning, "PATIENCE_WITHOUT_A_MACHINE", tuning.TURN)
    monkeypatch.setattr(proposers, "IN_ROUNDS", [])
    traces = episodes(TREE)
    wrong = next(n for n, trace in enumerate(traces) if trace.outcome == "incomplete" and len(trace.labels) > 12)
    diagnosis = rmlearn.fit(called_goals(traces, [wrong]), minimize=minimize).tasks["task"].diagnosis
    assert [origin.line for origin in diagnosis.suspects] == [wrong + 1] and diagnosis.noise == 0.01


@pytest.mark.usefixtures("brief_searches")
def test_logs_that_run_on_give_a_hierarchy():
    world = any_order(7, fatal=None)
    traces = logged_on(episodes(world, length=20), labels_of(world), 20)
    result = rmlearn.fit(traces, fixed_horizon=True)
    assert result.tasks["task"].invented and rmlearn.verify(result.library, traces).ok


def test_another_task_can_call_one_that_has_only_a_hierarchy():
    outer = library(outer="u0 u1 key; u1 accept door")
    edges = (*outer.machines["outer"].edges[:1], replace(outer.machines["outer"].edges[1], guard=rmlearn.Guard.of({})))
    inner = any_order(7, fatal=None)
    calling = replace(outer.machines["outer"], edges=(edges[0], replace(edges[1], call=inner.root)))
    world = Library({**inner.machines, "outer": calling}, "outer")
    learned = described([*episodes(inner), *episodes(world, name="outer")]).library
    assert is_true(learned, world, "outer") and learned.machines["outer"].callees == ("task",)


@pytest.mark.usefixtures("brief_searches")
def test_with_repeats_removed_a_step_between_two_equal_ones_is_kept():
    chains = {name: f"u0 u1 {name}; u1 u2 {other}; u2 accept {name}" for name, other in ("ab", "cd")}
    world = library(**chains, e="u0 u1 e; u1 accept f", g="u0 accept g", task="u0 u1 true a c e g; u1 accept z")
    traces = [
        Trace([label for label, _ in groupby(trace.labels)], trace.outcome, repeats_removed=True)
        for trace in episodes(world, count=200)
    ]
    assert is_true(rmlearn.fit(traces, diagnose=False).library, world)


def test_parts_keep_their_names_where_there_is_no_time_to_take_up_the_start(tree, monkeypatch):
    monkeypatch.setattr(Request, "follow", lambda *_: True)
    assert (
        rmlearn.fit(episodes(TREE), start=tree.library, diagnose=False).library.machines.keys()
        == tree.library.machines.keys()
    )
