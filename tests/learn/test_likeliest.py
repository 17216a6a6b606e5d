"""The default: the likeliest machine that fits, whatever the agent, and on the safe side where traces cannot decide."""

import random
from dataclasses import replace

import numpy as np
import pytest
from support import equivalent, library, paying, record, run, sample_of, single_labels, steps

import rmlearn
from rmlearn import Runner, Trace
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.hypothesis.candidates import ACCEPT, has_cycles
from rmlearn.learn.hypothesis.description import length
from rmlearn.learn.hypothesis.description.analogies import with_likely_setbacks
from rmlearn.learn.hypothesis.description.corrections import made_safe
from rmlearn.learn.hypothesis.description.length import description_of
from rmlearn.learn.hypothesis.description.omissions import is_contrived, leaves_something_out
from rmlearn.learn.hypothesis.description.safe_ways import without_bypasses
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search.annealing import running

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning", "error::RuntimeWarning")

NAMES = "abcdxy"
LABELS = single_labels(NAMES)
CHAIN = library(task="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d")
LOCK = library(task="u0 u1 a; u1 u2 b; u1 u0 a&!b|c&!b; u2 u3 c; u2 u0 a&!c|b&!c; u3 accept b; u3 u0 a&!b|c&!b")


@pytest.fixture(autouse=True)
def little_confirming(monkeypatch):
    monkeypatch.setattr("rmlearn.learn.tuning.IDLE_ATTEMPTS", 3)


def played(world, choose, count=250, longest=14, seed=0):
    """`choose` is given a random generator, the names that lead onward, and the names so far."""
    rng, runner, traces = random.Random(seed), Runner(world), []
    for _ in range(count):
        runner.reset()
        names, rewards = [], []
        for _ in range(rng.randint(longest // 2, longest)):
            names.append(choose(rng, sorted(min(label) for label in runner.onward(LABELS)), names))
            rewards.append((step := runner.step({names[-1]})).reward)
            if step.done:
                break
        traces.append(Trace(names, runner.outcome, rewards=rewards))
    return traces


def skilled(rng, onward, _):
    return rng.choice(onward if rng.random() < 0.7 else NAMES)


def habitual(rng, onward, so_far):
    """It nearly always shows x, once, before it first goes on with c."""
    if rng.random() < 0.15:
        return rng.choice(NAMES)
    return "x" if onward == ["c"] and not {"x", "c"} & {*so_far} and rng.random() < 0.95 else onward[0]


def candidate(world, sample):
    return as_candidate(rules_of(world.machines["task"], world.starts), sample.propositions)


@pytest.mark.parametrize("world", [CHAIN, LOCK], ids=["chain", "lock"])
@pytest.mark.parametrize("agent", [skilled, habitual])
@pytest.mark.usefixtures("brief_searches")
def test_steps_and_setbacks_are_learned_and_a_habit_adds_no_state(world, agent):
    assert equivalent(world, rmlearn.fit(played(world, agent)).library, LABELS)


@pytest.mark.usefixtures("brief_searches")
def test_a_script_that_plays_on_after_a_slip_adds_no_state():
    rng, traces = random.Random(0), []
    for _ in range(300):
        plan = " ".join(name if rng.random() < 0.8 else rng.choice(NAMES) for name in "abcb")
        plan = " ".join(f"{rng.choice(NAMES)} {name}" if rng.random() < 0.3 else name for name in plan.split())
        outcome, count = run(LOCK, plan)
        traces.append(Trace(steps(plan)[:count], outcome))
    learned = rmlearn.fit(traces).library
    assert len(learned.machines["task"].states) == 5
    assert [run(learned, text)[0] for text in ("a b c b", "b c b", "a b a c b")] == ["goal", *["incomplete"] * 2]


@pytest.mark.usefixtures("brief_searches")
def test_an_order_that_is_only_a_habit_is_not_required():
    world = library(ab="u0 u1 a; u1 accept b", cd="u0 u1 c; u1 accept d", task="u0 accept true ab cd")
    traces = played(world, lambda rng, onward, _: onward[0] if rng.random() < 0.8 else rng.choice(NAMES), 400)
    assert equivalent(world, rmlearn.fit(traces).library, LABELS)


def test_switches_toggle_although_the_agent_seldom_turns_one_off():
    def flips(state):
        return "; ".join(f"u{state} u{state ^ bit} {name}" for bit, name in ((1, "a"), (2, "b&!a")))

    world = library(task="; ".join(map(flips, range(4))) + "; u3 accept d&!a&!b")
    traces = played(world, lambda rng, onward, _: onward[0] if rng.random() < 0.85 else rng.choice(NAMES), 400)
    assert equivalent(world, rmlearn.fit(traces).library, LABELS)


def test_one_failure_costs_no_step_and_its_danger_holds_everywhere():
    goals = [trace for trace in played(CHAIN, skilled, 60) if trace.outcome == "goal"]
    learned = rmlearn.fit([*goals, Trace(["a", "lava"], "dead-end", rewards=[0, 0])]).library
    assert equivalent(CHAIN, learned, LABELS)
    assert {run(learned, f"{way} lava")[0] for way in ("", "a", "a b c")} == {"dead-end"}


@pytest.mark.parametrize("way", ["a b", "a b c d", "a a b"])
def test_a_few_flawless_demonstrations_lose_no_proposition(way):
    (shortest,) = rmlearn.fit([Trace(steps(way), "goal")] * 3).tasks["task"].ways
    assert set().union(*shortest.labels) == {*way.split()}


def test_a_task_that_calls_keeps_its_own_steps():
    plank, box = Trace(steps("a b"), "goal", "plank"), Trace(steps("c a b a b"), "goal", "box")
    task = rmlearn.fit([plank] * 20 + [box] * 60).tasks["box"]
    assert (task.machine.callees, task.ways[0].labels) == (("plank",), box.labels)


def test_a_step_with_alternatives_is_kept():
    world = library(task="u0 u1 a; u1 u2 x|y; u2 u3 c; u3 accept d")
    traces = played(world, lambda rng, onward, _: rng.choice(onward if rng.random() < 0.9 else NAMES), 100, 7)
    assert equivalent(world, rmlearn.fit(traces).library, LABELS)


def test_a_refit_copes_with_a_rare_last_letter():
    traces = [Trace(steps("a b"), "goal")] * 11 + [Trace(steps("a z b"), "goal")]
    first = rmlearn.fit(traces).library
    assert rmlearn.fit(traces, start=first).library.machines["task"].edges == first.machines["task"].edges


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("u0 u1 a; u1 u2 !a; u2 u3 c; u3 accept d", "u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d"),
        ("u0 u1 a; u1 u2 b; u2 u3 c; u3 u4 x; u3 accept d&!x; u4 accept d", "u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d"),
    ],
    ids=["an open guard", "a twin"],
)
def test_a_description_is_tidied_before_it_is_ranked(text, tidy):
    sample = sample_of([Trace(steps(way), "goal") for way in ("a b c d", "x a b c x d", "a a b x c d")])
    safe = made_safe(candidate(library(task=text), sample), Problem(sample, (), False))
    assert [rule._replace(absent=0) for rule in safe] == [*candidate(library(task=tidy), sample)]


def test_a_task_that_pays_for_ever_keeps_the_steps_before_its_reward():
    world = paying("u0 u1 a; u1 u2 a; u2 u3 b; u3 u4 c; u4 u0 d", [0, 0, 0, 0, 5])
    traces = played(world, lambda rng, onward, _: rng.choice(onward if rng.random() < 0.9 else NAMES), 12, 50)
    assert not equivalent(world, rmlearn.fit(traces, minimize="size").library, LABELS)
    assert equivalent(world, rmlearn.fit(traces).library, LABELS)


@pytest.mark.usefixtures("brief_searches")
def test_the_flipped_lines_of_a_lock_are_named_and_no_machine_is_kept():
    traces = played(LOCK, skilled, 200, 16)
    flipped = [index for index, trace in enumerate(traces) if trace.outcome == "goal" and len(trace.labels) > 11][:2]
    traces = [
        replace(t, rewards=None, outcome="incomplete" if n in flipped else t.outcome) for n, t in enumerate(traces)
    ]
    task = rmlearn.fit(traces).tasks["task"]
    assert (task.machine, [origin.line - 1 for origin in task.diagnosis.suspects]) == (None, flipped)


@pytest.mark.usefixtures("brief_searches")
def test_rare_episodes_that_had_a_reason_to_go_on_are_not_blamed():
    detours = ["a b c y y y d x c d", "a b c y y y d a c d"]
    traces = [replace(t, rewards=None) for t in played(CHAIN, skilled, 80)] + [Trace(steps(t), "goal") for t in detours]
    task = rmlearn.fit(traces).tasks["task"]
    assert (task.refusal, task.diagnosis) == (None, None)


def test_the_likeliest_machine_keeps_its_proof_where_it_is_the_smallest():
    traces = played(CHAIN, skilled) + record(CHAIN, LABELS, 400, 25, paid=True)
    by_default, by_size = (rmlearn.fit(traces, minimize=name).library.machines["task"] for name in (None, "size"))
    assert by_default.edges == by_size.edges
    assert (by_default.fit.objective, by_default.fit.value, by_default.fit.proved) == ("size", 8, True)


def test_a_larger_machine_makes_no_claim_and_names_the_smallest_as_a_rival():
    traces = [trace for trace in played(CHAIN, skilled, 40) if trace.outcome == "goal"]
    task = rmlearn.fit(traces).tasks["task"]
    fit = task.machine.fit
    assert (fit.objective, fit.lower_bound, fit.proved, fit.verdict) == ("description", 0, False, "open")
    assert [len(rival.states) < len(task.machine.states) for rival in task.rivals] == [True]


def in_a_room(rng, with_the_task):
    """To put a thing down the agent has to stand before it and carry it, and each of those has a colour too."""
    labels = []
    for thing in ["ball", "key"] if with_the_task else rng.choices(["ball", "key"], k=1):
        colour = rng.choice(["red", "blue"])
        for deed in ("front", "carry", "down"):
            labels += [[f"{deed}_{thing}", f"{deed}_{thing}_{colour}"]] * rng.randint(2, 5)
    return Trace(labels[: labels.index(labels[-1]) + 1], "goal") if with_the_task else Trace(labels, "incomplete")


def test_what_the_worlds_physics_explains_adds_no_state():
    rng = random.Random(0)
    machine = rmlearn.fit([in_a_room(rng, index % 3) for index in range(150)]).library.machines["task"]
    assert (len(machine.states), machine.fit.proved) == (3, True)


def test_answers_are_fitted_but_say_nothing_of_the_agent():
    own = played(CHAIN, skilled, 80)
    answers = [Trace(steps(f"a x b x c {'y ' * count}d"), "goal", asked=True) for count in range(60)]
    alone, with_answers = (sample_of([replace(t, rewards=None) for t in traces]) for traces in (own, own + answers))
    bits = [description_of(sample).agent(candidate(CHAIN, sample)).bits for sample in (alone, with_answers)]
    assert bits[0] == pytest.approx(bits[1])


@pytest.mark.parametrize(
    "text", ["u0 u1 a; u1 u2 b; u1 u2 y&!b; u2 u3 c; u3 accept d", "u0 u1 a; u1 u2 c; u2 accept d"]
)
def test_no_way_is_left_that_lacks_what_every_success_had(text):
    unsafe = library(task=text)
    traces = [t for t in played(CHAIN, skilled) if run(unsafe, t.labels) == (t.outcome, len(t.labels))]
    sample = sample_of(traces)
    description, problem = description_of(sample), Problem(sample, (), False)
    assert leaves_something_out(description, description.replay(candidate(unsafe, sample)))
    safe = without_bypasses(candidate(unsafe, sample), description)
    assert problem.fits(safe, Budget(Clock()))
    reached = [problem.unfold(safe)[0]]
    for node in reached:
        reached += {node[n] for n, label in enumerate(sample.alphabet) if "b" not in label}.difference(reached)
    assert problem.unfold(safe)[ACCEPT] not in reached


def test_a_step_that_is_there_for_one_trace_is_a_reason_to_search():
    patched = library(task="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d; u0 u3 z&!a")
    sample = sample_of([*played(CHAIN, skilled), Trace(["z", "d"], "goal")])
    assert is_contrived(candidate(patched, sample), Problem(sample, (), False), Budget(Clock()))
    sample = sample_of(played(CHAIN, skilled))
    assert not is_contrived(candidate(CHAIN, sample), Problem(sample, (), False), Budget(Clock()))


@pytest.mark.parametrize("agent", [skilled, habitual])
def test_the_true_chain_gives_no_reason_for_a_search(agent):
    sample = sample_of(played(CHAIN, agent))
    description = description_of(sample)
    assert not leaves_something_out(description, description.replay(candidate(CHAIN, sample)))


def test_a_setback_that_only_the_agent_shows_is_a_reason():
    sample = sample_of(played(library(task="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d; u3 u0 x&!d"), skilled, 500, 30))
    description = description_of(sample)
    assert leaves_something_out(description, description.replay(candidate(CHAIN, sample)))


def test_a_wrong_key_that_was_never_tried_sets_a_lock_back_like_the_others():
    world = library(task="u0 u1 a; u1 u2 b; u1 u0 a&!b; u2 u3 a; u2 u0 b&!a; u3 u4 b; u3 u0 a&!b; u4 accept a")
    sample = sample_of([t for t in played(world, skilled, 300, 30) if never_reads(world, t, 4, "b")])
    before = candidate(world, sample)
    (added,) = {*with_likely_setbacks(before, description_of(sample))} - {*before}
    assert (added.source, sample.propositions[added.present.bit_length() - 1], added.target) == (4, "b", 0)


def never_reads(world, trace, state, name):
    runner = Runner(world)
    states = [0, *(runner.step(label).state for label in trace.labels)]
    return (state, {name}) not in zip(states, trace.labels, strict=False)


def test_the_plain_walk_agrees_with_the_compiled_one():
    rng = np.random.default_rng(0)
    target = np.column_stack([np.arange(5), rng.integers(5, size=(5, 3))])
    bounds, symbols = np.array([0, 1, 9, 10, 40]), rng.integers(4, size=40).astype(np.uint32)
    plain, compiled = np.zeros((2, 40), np.int64)
    length._walk(bounds, symbols, target, 1, 4, plain)
    running.walk(bounds, symbols, target, 1, 4, compiled)
    assert plain.tolist() == compiled.tolist()


@pytest.mark.parametrize(("world", "cyclic"), [(CHAIN, False), (LOCK, True)])
def test_cycles_are_told_from_staying(world, cyclic):
    assert has_cycles(candidate(world, sample_of(played(world, skilled, 20)))) is cyclic
