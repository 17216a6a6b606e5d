"""Whether other machines that fit would disagree, on machines that are given rather than learned."""

import json
import random
from dataclasses import replace

import pytest
from support import KEY_DOOR, all_labels, library, logged_on, mislabelled, paying, record, run, single_labels, steps

import rmlearn
from rmlearn import Fit, FitResult, Library, Runner, TaskResult, Trace
from rmlearn.learn.budget import Clock
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.request import Request
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.verdicts import judged, judging

CHAIN = library(task="u0 u1 a; u1 u2 b; u2 accept c")
SEEN = single_labels("abcx")
AMPLE = record(CHAIN, SEEN, count=400, length=20)


def examined(world, traces, leniency=STRICT, set_aside=0, clock=None, rivals=()):
    """As if it had been learned. A machine that has no traces counts as invented."""
    tasks = {name: [t for t in traces if (t.task or "task") == name] for name in world.machines}
    machines = {
        name: replace(
            each,
            fit=Fit("size", 1, 0, "all", (), rules_of(each, world.starts), set_aside, leniency),
            invented=not tasks[name],
        )
        for name, each in world.machines.items()
    }
    parts = tuple(name for name in machines if not tasks[name])
    results = {
        name: TaskResult(machines[name], 0, "all", len(own), invented=parts, rivals=rivals)
        for name, own in tasks.items()
        if own
    }
    request = Request({name: tasks[name] for name in results}, leniency, clock or Clock(), diagnose=True)
    return judged(FitResult(replace(world, machines=machines), results, "size"), request)


def fit_of(result, task="task"):
    return result.library.machines[task].fit


def assumed(result):
    return [
        (name, edge.source) for name, each in result.library.machines.items() for edge in each.edges if edge.assumed
    ]


def episodes(result, task="task"):
    return [" ".join(",".join(sorted(label)) or "-" for label in doubt.labels) for doubt in fit_of(result, task).doubts]


def played(world, *texts, task=None):
    traces = []
    for text in texts:
        runner, labels, rewards = Runner(world, task), [], []
        for label in steps(text):
            labels.append(label)
            rewards.append((step := runner.step(label)).reward)
            if step.done:
                break
        traces.append(Trace(labels, runner.outcome, runner.task, rewards))
    return traces


def fitting_both(world, other):
    traces = record(world, SEEN, count=600, length=20)
    misjudged = {mismatch.origin.line for mismatch in rmlearn.verify(other, traces).mismatches}
    return [trace for line, trace in enumerate(traces, 1) if line not in misjudged]


def test_ample_traces_settle_the_true_machine():
    result = examined(CHAIN, AMPLE)
    assert (fit_of(result).verdict, fit_of(result).doubts, assumed(result)) == ("settled", (), [])
    assert result.tasks["task"].ways == (rmlearn.Way(tuple(map(frozenset, "abc")), None),)


def test_steps_that_no_failure_shows_to_be_needed_are_assumed():
    result = examined(CHAIN, played(CHAIN, "a b c", "x a x b c", "a b x", "b c", "a b x c"))
    assert (fit_of(result).verdict, assumed(result), episodes(result)[0]) == ("open", [("task", "u1")], "a c")
    assert fit_of(result).doubts[0].explanation == "another machine that fits says goal: it does without b in u1"


@pytest.mark.parametrize(("opening", "verdict"), [("a", "open"), ("a c", "settled")])
def test_an_agent_that_goes_back_for_a_step_shows_it_to_be_needed_but_a_habit_does_not(opening, verdict):
    world, rng = library(task="u0 u1 a; u1 u2 b; u2 u3 c; u3 accept d"), random.Random(0)
    idle = [" ".join(rng.choices("-axy", k=4)) for _ in range(120)]
    texts = [
        f"{first} {opening} b {one} c {other} d"
        for first, one, other in zip("-xybcd" * 20, idle, idle[::-1], strict=True)
    ]
    result = examined(world, played(world, *texts, "b c d", "a b d", "a b c x", "a x d b b c c d"))
    assert (fit_of(result).verdict, assumed(result)) == (verdict, [("task", "u1")])


def test_a_step_that_every_success_takes_is_missed():
    traces = [trace for trace in AMPLE if trace.outcome == "goal" and frozenset("c") not in trace.labels[:-1]]
    result = examined(library(task="u0 u1 a; u1 accept c"), traces)
    assert "a c" in episodes(result) and "counts only after b" in str(fit_of(result).doubts)


def test_a_handful_of_traces_settle_nothing_although_they_tried_every_step():
    world = library(task="u0 accept a")
    assert episodes(examined(world, played(world, "a", "x a", "y a", "x x", "y")))[0] in ("x y", "y x", "y y")


def test_an_order_that_no_episode_varied_is_in_doubt():
    def has_b_first(trace):
        return next((label for label in trace.labels if label & {"a", "b"}), None) == {"b"}

    def has_c_early(trace):
        names = "".join("".join(label) for label in trace.labels)
        return "c" in names.partition("a")[2].partition("b")[0]

    traces = [trace for trace in AMPLE if not has_b_first(trace) and not has_c_early(trace)]
    result = examined(CHAIN, traces)
    assert fit_of(result).verdict == "open" and "may come a step sooner" in str(fit_of(result).doubts)


def test_a_setback_that_the_agent_always_made_good_is_in_doubt():
    traces = fitting_both(CHAIN, library(task="u0 u1 a; u1 u2 b; u2 accept c; u2 u0 x&!c"))
    traces += played(CHAIN, "a b x a b c", "a a b x a b c", "a b x - a b c", "a b b x a b c")
    result = examined(CHAIN, traces)
    assert (fit_of(result).verdict, episodes(result)) == ("open", ["a b x c"])


@pytest.mark.parametrize(("others_are_fatal", "verdict"), [(False, "settled"), (True, "open")])
def test_an_untried_step_is_in_doubt_if_it_matters_in_other_states(others_are_fatal, verdict):
    world = library(task="u0 u1 a; u1 u2 b; u2 accept c" + "; u0 reject x&!a; u1 reject x&!b" * others_are_fatal)

    def tries_it(trace):
        return "x" in "".join("".join(label) for label in trace.labels).partition("a")[2].partition("b")[2]

    result = examined(world, [trace for trace in record(world, SEEN, 500, 20) if not tries_it(trace)])
    assert (fit_of(result).verdict, "a b x" in episodes(result)) == (verdict, others_are_fatal)


def test_two_propositions_that_always_came_together_are_not_told_apart():
    world = library(task="u0 u1 a; u1 accept c")
    traces = record(world, [*single_labels("cx"), frozenset("ab")], 300) + played(world, "a,b b c")
    assert episodes(examined(world, traces))[0] == "b c"
    assert fit_of(examined(world, record(world, all_labels("abc"), 600))).verdict == "settled"


def test_a_task_that_pays_for_ever_has_a_way_to_each_reward():
    world = paying("u0 u1 a; u1 u2 b; u2 u0 c; u0 u0 x&!a", [0, 0, 20, 1])
    result = examined(world, played(world, "a b c x a b c", "x a - b c a b c", "c a b c"))
    assert [(len(way.labels), way.reward) for way in result.tasks["task"].ways] == [(1, 1), (3, 20)]
    assert assumed(result) == [("task", "u0"), ("task", "u1")]
    assert all(doubt.predicted_rewards for doubt in fit_of(result).doubts)
    assert fit_of(examined(world, record(world, SEEN, 200, 30, paid=True))).verdict == "settled"


def test_a_caller_shares_the_doubts_that_its_own_traces_do_not_remove():
    world = library(part="u0 u1 a; u1 accept b", task="u0 u1 true part; u1 accept c")
    thin, ample = played(world, "a b", "x a x b", task="part"), record(world, SEEN, 400, 20)
    result = examined(world, thin + ample)
    assert (fit_of(result, "part").verdict, fit_of(result).verdict) == ("open", "settled")
    assert "b c" in episodes(examined(world, thin + played(world, "a b c", "c a c b x c", "a b x")))


def any_order(things):
    parts = {name: f"u0 accept {name}" for name in things}
    return library(**parts, task=f"u0 u1 true {' '.join(things)}; u1 accept exit")


def test_a_recipe_too_large_to_make_flat_is_checked_part_by_part():
    things = [f"p{n}" for n in range(16)]
    world, rng = any_order(things), random.Random(0)
    orders = [rng.sample(things, 16) for _ in range(40)]
    goals = played(world, *(" ".join([*order[:8], "exit", *order, "exit", "exit"]) for order in orders))
    failures = [played(world, " ".join([*things[:n], *things[n + 1 :], "exit"]))[0] for n in range(16)]
    result = examined(world, goals + failures[1:])
    assert (fit_of(result).verdict, assumed(result), result.tasks["task"].is_fully_checked) == (
        "open",
        [("p0", "u0")],
        True,
    )
    assert sorted(episodes(result)[0].split()) == sorted([*things[1:], "exit"])
    assert [(len(way.labels), way.is_shortest) for way in result.tasks["task"].ways] == [(17, False)]


def test_an_order_that_every_success_kept_is_missed_in_a_parallel_call():
    loose = library(first="u0 accept a", second="u0 accept b", task="u0 u1 true first second; u1 accept c")
    assert "b a c" in episodes(examined(loose, fitting_both(CHAIN, loose)))


def test_a_rival_from_the_search_counts_only_if_it_fits_and_disagrees():
    others = [library(task=text).machines["task"] for text in ("u0 accept c", "u0 v a; v w b; w accept c")]
    assert fit_of(examined(CHAIN, AMPLE, rivals=others)).verdict == "settled"
    swapped = library(task="u0 u1 b; u1 u2 a; u2 accept c")
    result = examined(CHAIN, fitting_both(CHAIN, swapped), rivals=[swapped.machines["task"]])
    assert "it has size 6, and this one 6" in str(fit_of(result).doubts)


def test_traces_that_are_set_aside_or_run_on_are_judged_as_the_machine_was():
    noisy = mislabelled(AMPLE, range(0, 400, 40))
    assert fit_of(examined(CHAIN, noisy, Leniency(noise=0.05), set_aside=10)).verdict == "settled"
    run_on, at_a_horizon = logged_on(AMPLE, SEEN, 25), Leniency(fixed_horizon=True)
    assert fit_of(examined(CHAIN, run_on, at_a_horizon)).verdict == "settled"
    assert len(assumed(examined(CHAIN, [trace for trace in run_on if trace.outcome == "goal"], at_a_horizon))) == 3


def test_of_very_many_traces_the_long_ones_count_where_the_short_leave_a_doubt(monkeypatch):
    monkeypatch.setattr(judging, "_TRACES_TO_TRY_FIRST", 8)
    assert len(judging._shortest_of(AMPLE)) in range(16, 100)
    assert fit_of(examined(CHAIN, AMPLE)).verdict == "settled"


def test_a_parameter_keeps_its_value_along_a_way_and_a_doubt():
    fast, rng = ParameterValue("mode", "fast"), random.Random(0)
    plain = library(task="u0 u1 a&!F; u1 accept b&F; u1 u2 c&!F; u2 accept b; u0 u3 c&F; u3 u4 c; u4 u1 a")
    world = rmlearn.from_json(rmlearn.to_json(plain).replace('"F"', json.dumps(fast.name)))
    world = replace(world, definitions={fast.name: fast})
    texts = [[{name, *[fast.name] * (n % 2)} for name in rng.choices("abc", k=14)] for n in range(30)]
    ended = ((labels, run(Library(world.machines, "task"), labels)) for labels in texts)
    result = examined(world, [Trace(labels[:end], outcome, labelled=True) for labels, (outcome, end) in ended])
    assert result.tasks["task"].ways[0].labels == tuple(map(frozenset, "acb"))
    assert {len({fast.name in label for label in doubt.labels}) for doubt in fit_of(result).doubts} == {1}


def test_what_is_given_as_fatal_is_not_in_doubt():
    traces = [trace for trace in rmlearn.read_traces(KEY_DOOR) if trace.outcome != "dead-end"]
    fit = fit_of(rmlearn.fit([*traces, Trace(["lava"], "dead-end", "key-door")], fatal="lava"), "key-door")
    assert fit.verdict == "settled"


@pytest.mark.parametrize("seed", range(8))
def test_doubts_are_new_episodes_that_the_machine_predicts_and_the_order_of_lines_changes_none(seed):
    rng = random.Random(seed)
    others = [f"u{n} {rng.choice(['u0', 'u1', 'u2', 'reject'])} {rng.choice('xy')}&!a&!b&!c" for n in range(3)]
    world = library(task="; ".join(["u0 u1 a; u1 u2 b; u2 accept c", *others]))
    traces = record(world, single_labels("abcxy"), count=15, seed=seed) + played(world, "a b c")
    doubts = fit_of(examined(world, traces)).doubts
    assert 1 <= len(doubts) <= 3 and doubts == fit_of(examined(world, rng.sample(traces, len(traces)))).doubts
    for doubt in doubts:
        assert rmlearn.verify(world, [Trace(doubt.labels, doubt.prediction)]).ok
        assert all(trace.labels[: len(doubt.labels)] != doubt.labels for trace in traces)


def test_a_check_that_is_cut_short_is_open_and_says_so(cli, monkeypatch):
    stopped = Clock()
    stopped.interrupted.set()
    assert (fit_of(result := examined(CHAIN, AMPLE, clock=stopped)).verdict, episodes(result)) == ("open", [])
    monkeypatch.setattr(judging, "_WORK_FOR_THE_REPLAY", 0)
    assert "key-door is open only because the check" in cli("fit", KEY_DOOR).stdout


def test_the_command_shows_the_doubts_and_the_file_keeps_them(cli, tmp_path):
    lines = "".join(KEY_DOOR.read_text().splitlines(keepends=True)[:8])
    assert "key-door is open. The traces do not decide these episodes:\n  " in cli("fit", "-", input=lines).stdout
    task = json.loads(cli("fit", "-", "--json", "-o", "m.json", input=lines).stdout)["tasks"]["key-door"]
    stored = rmlearn.load("m.json").machines["key-door"].fit
    assert (task["verdict"], stored.verdict) == ("open", "open")
    assert [doubt["explanation"] for doubt in task["doubts"]] == [doubt.explanation for doubt in stored.doubts] != []
    assert {"task", "trace", "prediction", "reason"} <= task["doubts"][0].keys()


def test_an_earlier_verdict_is_not_carried_over():
    traces = rmlearn.read_traces(KEY_DOOR)
    settled = rmlearn.fit(traces).library
    assert rmlearn.fit(traces[:8], start=settled).library.machines["key-door"].fit.verdict == "open"
    assert rmlearn.fit(traces[:8], start=settled, diagnose=False).library.machines["key-door"].fit.verdict is None
