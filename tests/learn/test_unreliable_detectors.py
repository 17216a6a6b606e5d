import json
import random
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from support import equivalent, guided, library, record, single_labels, write_traces

import rmlearn
from rmlearn import InputError, Rates, Trace
from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.detections import detections_of
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, NumberedRule
from rmlearn.learn.search.scores.belief.evidence import Evidence
from rmlearn.learn.search.scores.belief.flat import Surroundings
from rmlearn.learn.search.scores.belief.weighing import Scales
from rmlearn.learn.sensors.tariffs import tariff_of
from rmlearn.model.leniency import STRICT
from rmlearn.model.machines import Tariff
from rmlearn.model.reading_options import ReadingOptions

NAMES = ["a", "b", "c", "d"]
LABELS = single_labels(NAMES)
CHAIN = library(task="u0 u1 a; u1 accept b")
ANY_ORDER = library(task="u0 u1 a; u0 u2 b&!a; u1 u3 b; u2 u3 a; u3 accept c")
FATAL = library(task="u0 u1 a&!d; u0 reject d; u1 accept b&!d; u1 reject d")


def episodes(world, count=200, **options):
    return record(world, [*LABELS, *[frozenset()] * 4], count, length=20, **options)


def sensed(traces, misses=0.1, false_alarms=0.02, probabilities=False):
    """`misses` may be given by name."""
    rng, misses = random.Random(0), misses if isinstance(misses, dict) else dict.fromkeys(NAMES, misses)

    def step(label):
        fired = {name: rng.random() < (1 - misses[name] if name in label else false_alarms) for name in NAMES}
        weighed = {name: Rates(name, misses[name], false_alarms, 1 / 9).probability(fired[name]) for name in NAMES}
        return weighed if probabilities else fired

    return [Trace(list(map(step, trace.labels)), trace.outcome, trace.task, trace.rewards) for trace in traces]


@pytest.mark.parametrize(("world", "option"), [(ANY_ORDER, "label_noise"), (FATAL, "probabilities")])
def test_the_machine_is_the_one_that_clean_labels_would_give(world, option):
    traces = sensed(episodes(world, 400), probabilities=option == "probabilities")
    learned = rmlearn.from_json(rmlearn.to_json(rmlearn.fit(traces, **{option: True}).library))
    assert equivalent(learned, world, LABELS)
    assert len(learned.machines["task"].states) == len(world.machines["task"].states)
    assert not learned.machines["task"].fit.proved
    assert rmlearn.verify(learned, traces).tasks["task"].likelihood.beats_the_baseline


def test_each_detector_gets_rates_of_its_own():
    traces = sensed(episodes(CHAIN, 1000), {"a": 0.03, "b": 0.3, "c": 0.1, "d": 0.1}, 0.03)
    a, b = rmlearn.fit(traces, label_noise=True).library.machines["task"].fit.sensing.rates
    assert (a.misses < 0.12, b.misses) == (True, pytest.approx(0.3, rel=0.2))
    assert (a.false_alarms, b.false_alarms) == pytest.approx((0.03, 0.03), rel=1 / 3)


def under_a_light(world):
    """`d` is on or off for several steps, while the other events come and go."""
    rng, traces = random.Random(0), []
    for _ in range(500):
        runner, labels, is_lit = rmlearn.Runner(world), [], False
        while runner.outcome == "incomplete" and len(labels) < 25:
            is_lit ^= rng.random() < 0.15
            labels.append(rng.choice([["a"], ["b"], ["c"], [], [], [], []]) + ["d"] * is_lit)
            runner.step(labels[-1])
        traces.append(Trace(labels, runner.outcome))
    return traces


@pytest.mark.parametrize(
    "edges",
    [
        "u0 u1 a; u0 reject c&d&!a; u1 accept b; u1 reject c&d&!b",
        "u0 u1 a; u1 accept b; u1 reject c&d&!b",
        "u0 u1 a&d; u0 u2 a&!d; u1 accept b; u1 reject c&!b; u2 accept c; u2 reject b&!c",
        "u0 u1 a&d; u1 u0 !d; u1 accept b&d",
    ],
    ids=["fatal everywhere", "fatal in one state", "a cue", "for as long as"],
)
def test_rules_may_depend_on_a_proposition_that_lasts(edges):
    world = library(task=edges)
    learned = rmlearn.fit(sensed(under_a_light(world)), label_noise=True).library
    assert equivalent(learned, world, {label for trace in under_a_light(world) for label in trace.labels})


def test_rates_are_right_where_events_come_and_go_beside_a_proposition_that_lasts():
    traces = under_a_light(library(task="u0 u1 a; u1 accept b&d"))
    rates = rmlearn.fit(sensed(traces), label_noise=True).library.machines["task"].fit.sensing.rates
    assert [each.misses for each in rates] == pytest.approx([0.1] * 3, rel=1 / 3)
    assert [each.false_alarms for each in rates[:2]] == pytest.approx([0.02] * 2, rel=1 / 3)


def test_the_plain_runner_points_to_the_belief_runner():
    learned = replace(CHAIN, reading=ReadingOptions(probabilities=True))
    assert rmlearn.Runner(learned).step({"a": 1.0, "b": 0}).state == 1
    with pytest.raises(InputError, match="BeliefRunner"):
        rmlearn.Runner(learned).step({"a": 0.9})


def test_a_step_that_the_agent_mostly_takes_is_not_required_of_it():
    rng, habit = random.Random(0), library(task="u0 u1 a; u1 u2 c; u2 accept b")
    traces = [*guided(habit, "task", 200, 12), *episodes(CHAIN, 30)]
    runner, judged = rmlearn.Runner(CHAIN), []
    for trace in rng.sample(traces, len(traces)):
        runner.reset()
        seen = [label for label in trace.labels if runner.outcome == "incomplete" and runner.step(label)]
        judged.append(Trace(seen, runner.outcome, "task"))
    assert equivalent(rmlearn.fit(judged, label_noise=True).library, CHAIN, LABELS)


def test_the_command_reports_and_verify_needs_no_option(cli, tmp_path):
    other = [replace(trace, task="other") for trace in episodes(FATAL)]
    write_traces(tmp_path / "noisy.jsonl", sensed([*episodes(CHAIN), *other]))
    result = cli("fit", "noisy.jsonl", "--label-noise", "--json", "-o", "m.json")
    fitted = json.loads(result.stdout)["tasks"]
    assert (result.exit_code, list(fitted["other"]["rates"]), fitted["task"]["proved"]) == (0, ["a", "b", "d"], False)
    verified = json.loads(cli("verify", "m.json", "noisy.jsonl", "--json").stdout)["tasks"]
    assert all(verified[name]["log_likelihood"] == task["log_likelihood"] for name, task in fitted.items())
    result = cli("verify", "m.json", "noisy.jsonl", "--no-label-noise", "--json")
    exactly = json.loads(result.stdout)["tasks"]["task"]["fitting"]
    assert (result.exit_code, verified["task"]["fitting_as_labelled"]) == (1, exactly)
    assert f" {exactly}/200 " in cli("verify", "m.json", "noisy.jsonl").stdout
    # Clean labels are seen to be so, and one wrong outcome among them is then a difference.
    write_traces(tmp_path / "clean.jsonl", [*other, Trace(["a", "b"], "incomplete", "other")])
    result = cli("verify", "m.json", "clean.jsonl")
    assert (result.exit_code, "1 trace does not fit" in result.stdout) == (1, True)


@pytest.mark.parametrize("outcomes", ["shuffled", "all incomplete"])
def test_outcomes_that_the_labels_do_not_explain_are_exit_3(outcomes, cli, tmp_path):
    traces = sensed(episodes(FATAL))
    others = [trace.outcome if outcomes == "shuffled" else "incomplete" for trace in traces]
    random.Random(0).shuffle(others)
    write_traces(tmp_path / "t.jsonl", [replace(t, outcome=outcome) for t, outcome in zip(traces, others, strict=True)])
    result = cli("fit", "t.jsonl", "--label-noise", "-o", "m.json")
    assert (result.exit_code, "was not kept" in result.stderr, (tmp_path / "m.json").exists()) == (3, True, False)


def test_fatal_holdout_and_a_tariff_work_with_it():
    traces = paid(episodes(FATAL))
    task = rmlearn.fit(sensed(traces, probabilities=True), probabilities=True, fatal="d", holdout=0.2).tasks["task"]
    assert (task.machine.tariff, task.machine.fit.fatal) == ((-0.1, 10, -5), ("d",))
    assert task.holdout.fitting.total() == task.holdout.traces.total() == 40


def test_rewards_on_the_way_are_refused_with_their_line():
    traces = [Trace(["c", "a", "b"], "goal", rewards=[0, 2, 1]), Trace(["c", "c"], "incomplete", rewards=[0, 0])]
    with pytest.raises(InputError, match="traces:1: step 2 pays 2 where others pay 0"):
        rmlearn.fit(traces, label_noise=True)
    assert rmlearn.fit(traces * 20, label_noise=True, reward_tolerance=float("inf")).solved


def test_a_rare_prize_is_not_taken_for_a_slip():
    failures, goal = [Trace(["c", "c"], "incomplete", rewards=[0, 0])] * 200, Trace(["a"], "goal", rewards=[1])
    jackpots = [Trace(["b"], "goal", rewards=[100])] * 2
    assert tariff_of("task", failures + jackpots, STRICT) == (0, 100, 0)
    assert tariff_of("task", [*failures, *[goal] * 50, Trace(["a"], "goal", rewards=[0])], STRICT) is None
    with pytest.raises(InputError, match="pays 100 where others pay 1"):
        tariff_of("task", failures + [goal] * 50 + jackpots, STRICT)


@pytest.mark.parametrize("steps", [[[f"p{n}" for n in range(201)]], ["a"] * 20_001])
def test_input_past_the_limits_is_refused(steps):
    with pytest.raises(InputError, match="the limit is"):
        rmlearn.fit([Trace(steps, "goal")], label_noise=True)


def run_on(traces, steps=20):
    """Each goes on at random after its end, and is paid nothing there."""
    rng, labels = random.Random(0), [*LABELS, *[frozenset()] * 4]
    more = [rng.choices(labels, k=(steps - len(trace.labels)) * (trace.outcome != "incomplete")) for trace in traces]
    return [
        Trace([*trace.labels, *own], trace.outcome, trace.task, trace.rewards and [*trace.rewards, *[0] * len(own)])
        for trace, own in zip(traces, more, strict=True)
    ]


def paid(traces):
    prizes = {"goal": 10, "dead-end": -5, "incomplete": -0.1}
    return [replace(t, rewards=[-0.1] * (len(t.labels) - 1) + [prizes[t.outcome]]) for t in traces]


@pytest.mark.parametrize(
    ("logged", "tariff"), [(list, None), (paid, Tariff(-0.1, 10, -5))], ids=["outcomes", "rewards"]
)
def test_logs_may_run_on_to_a_fixed_horizon(logged, tariff):
    traces = sensed(run_on(logged(episodes(FATAL, 400))))
    result = rmlearn.fit(traces, label_noise=True, fixed_horizon=True)
    machine = result.library.machines["task"]
    assert equivalent(result.library, rmlearn.Library({"task": replace(FATAL.machines["task"], tariff=tariff)}), LABELS)
    assert [each.false_alarms for each in machine.fit.sensing.rates] == pytest.approx([0.02] * 3, abs=0.02)
    assert rmlearn.verify(result.library, traces).tasks["task"].likelihood == result.tasks["task"].likelihood


def test_a_start_is_kept_unless_another_machine_is_likelier():
    traces = sensed(episodes(CHAIN))
    for edges in ("u0 u1 c; u1 accept b", "u0 accept b"):
        assert equivalent(rmlearn.fit(traces, label_noise=True, start=library(task=edges)).library, CHAIN, LABELS)
    twins = [
        Trace([[*label, "twin"] if "a" in label else label for label in t.labels], t.outcome) for t in episodes(CHAIN)
    ]
    for name in ("a", "twin"):
        start = library(task=f"u0 u1 {name}; u1 accept b")
        assert rmlearn.fit(twins, label_noise=True, start=start).library.tested_by(["task"]) == {name, "b"}


def test_a_rule_may_call_a_machine_of_the_library_and_a_start_keeps_the_call_unless_it_is_to_be_flat(cli, tmp_path):
    rmlearn.save(
        library(both="u0 u1 a; u0 u2 b&!a; u1 accept b; u2 accept a", other="u0 accept d"), tmp_path / "l.json"
    )
    write_traces(tmp_path / "t.jsonl", traces := sensed(episodes(ANY_ORDER, 400)))
    result = cli("fit", "t.jsonl", "--label-noise", "--library", "l.json", "-o", "m.json")
    learned = rmlearn.load(tmp_path / "m.json")
    assert (learned.machines["task"].callees, " both" in result.stdout) == (("both",), True)
    assert [each.name for each in learned.machines["task"].fit.sensing.rates] == ["a", "b", "c"]
    assert cli("verify", "m.json", "t.jsonl").exit_code == 0
    for flat, callees in ((False, ("both",)), (True, ())):
        again = rmlearn.fit(traces, label_noise=True, start=learned, flat=flat).library
        assert (again.machines["task"].callees, equivalent(again.select("task"), ANY_ORDER, LABELS)) == (callees, True)


def test_a_given_machine_that_a_belief_cannot_hold_is_passed_over_with_a_warning():
    long = library(long=";".join([*(f"u{n} u{n + 1} a" for n in range(70)), "u70 accept b"]))
    with pytest.warns(rmlearn.InputWarning, match="'long' is not used"):
        assert rmlearn.fit(sensed(episodes(CHAIN)), label_noise=True, library=long).solved


def test_tasks_are_learned_side_by_side_with_the_same_bytes_and_each_stage_is_logged(cli, tmp_path):
    write_traces(tmp_path / "t.jsonl", sensed([*episodes(CHAIN), *(replace(t, task="other") for t in episodes(FATAL))]))
    in_processes = cli("fit", "t.jsonl", "--label-noise", "--jobs", 2, "-v", "-o", "local.json")
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster:
        cli("fit", "t.jsonl", "--label-noise", "--jobs", 1, "--scheduler", cluster.scheduler_address, "-o", "far.json")
        assert cluster.scheduler.n_tasks > 0
    assert (tmp_path / "local.json").read_bytes() == (tmp_path / "far.json").read_bytes()
    assert all(f"other: {stage}" in in_processes.stderr for stage in ("search", "rates", "rivals"))


def test_a_start_is_kept_however_soon_the_time_runs_out(counted_time):
    result = rmlearn.fit(sensed(episodes(ANY_ORDER, 400)), label_noise=True, start=ANY_ORDER, time_limit=0.001)
    assert equivalent(result.library, ANY_ORDER, LABELS)
    assert (result.timed_out, result.library.machines["task"].fit.verdict) == (True, "open")


def test_a_search_goes_on_from_round_to_round(monkeypatch):
    monkeypatch.setattr(tuning, "FIRST_ROUND_UNDER_A_BELIEF", 10_000)
    result = rmlearn.fit(sensed(episodes(FATAL), probabilities=True), probabilities=True)
    assert (equivalent(result.library, FATAL, LABELS), result.timed_out) == (True, False)


def test_a_search_that_the_clock_cuts_off_gives_an_open_machine_with_rates(counted_time):
    result = rmlearn.fit(sensed(episodes(ANY_ORDER, 400)), label_noise=True, time_limit=0.15)
    fit = result.library.machines["task"].fit
    assert (result.timed_out, fit.verdict, bool(fit.sensing.rates)) == (True, "open", True)


@pytest.mark.parametrize("fixed_horizon", [False, True])
def test_the_compiled_pass_agrees_with_the_belief_replay(fixed_horizon):
    def draft(*rules):
        return tuple(NumberedRule(*rule) for rule in rules)

    rng = random.Random(0)
    steps = ([{name: rng.random() for name in "abc"} for _ in range(rng.randint(2, 5))] for _ in range(80))
    traces = [Trace(each, rng.choice(list(rmlearn.Outcome))) for each in steps]
    callee = draft((0, 0b001, 0, None, 1), (1, 0b100, 0, None, 0), (1, 0b010, 0, None, ACCEPT), (1, 0, 1, None, REJECT))
    caller = draft((EVERYWHERE, 0b110, 0, None, REJECT), (0, 0b011, 0, None, 2), (0, 0, 0b100, "callee", 1))
    caller += draft((0, 0b010, 0, None, ACCEPT), (1, 0b010, 0, None, STAY), (1, 0, 0b001, None, 0))
    caller += draft((1, 0b100, 0, None, 2), (2, 0, 0, None, ACCEPT))

    def end(trace):
        return None if fixed_horizon and trace.outcome != "incomplete" else len(trace.labels)

    world = rmlearn.Library({"callee": assemble(named_rules(callee, "abc"), {})})
    machines = {**world.machines, "task": assemble(named_rules(caller, "abc"), world.starts)}
    world = rmlearn.Library(machines, "task", reading=ReadingOptions(probabilities=True))
    replayed = rmlearn.verify(world, traces, fixed_horizon=fixed_horizon).tasks["task"].likelihood.log_likelihood
    detections = detections_of(traces, "abc", True, end, rng)
    evidence = Evidence(np.stack([detections.seen] * 2, 2), detections)
    scales = Scales(evidence, Surroundings(callees={"callee": callee}), Budget(Clock()))
    exact = scales.uncalibrated(eagerness=0)._replace(strays=0.01)
    exact.chances[:-4, :2] = evidence.ranges.repeat(2, 0)
    # At a fixed horizon the search has a rougher baseline for the strays.
    compiled = sum(scales.tuned(caller, exact, rounds=0).by_batch)
    assert compiled == pytest.approx(replayed, rel=1e-2 if fixed_horizon else 1e-4)
