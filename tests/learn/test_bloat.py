"""A machine that spends states on a handful of lines is refused, but rare behaviour is not."""

import json
import random
from dataclasses import replace

import pytest
from support import KEY_DOOR, guided, library, paying, record, single_labels, steps, write_traces

import rmlearn
from rmlearn import Diagnosis, FitResult, InputWarning, TaskResult, Trace
from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.learn.diagnosis.blame import could_be_slips
from rmlearn.model.traces import numbered
from rmlearn.verdicts.refusals import without_the_refused

TRUTH = library(task="u0 u1 key; u1 accept door")
CLEAN = record(TRUTH, single_labels(["key", "door", "coin", "lamp"]), count=200, length=16)
pytestmark = pytest.mark.filterwarnings("error::rmlearn.InputWarning")


def flipped(line):
    traces = rmlearn.read_traces(KEY_DOOR)
    traces[line - 1] = replace(traces[line - 1], outcome="goal")
    return traces


def test_one_wrong_line_is_exit_3_with_both_ways_on(cli, tmp_path):
    result = cli("fit", write_traces(tmp_path / "runs.jsonl", flipped(102)).name, "-o", "m.json", "--json")
    assert (result.exit_code, (tmp_path / "m.json").exists()) == (3, False)
    assert "but 1: runs.jsonl:102" in result.stderr
    assert "Use --noise 0.01 to set that line aside, or --noise 0 to insist" in result.stderr
    assert json.loads(result.stdout)["tasks"]["key-door"]["refusal"] == "bloated"


def test_python_refuses_it_too_unless_told_to_insist():
    with pytest.warns(InputWarning) as warned:
        result = rmlearn.fit(flipped(102), minimize="size")
    assert (result.solved, result.library.machines, "is not kept" in str(warned[-1].message)) == (False, {}, True)
    with pytest.warns(InputWarning, match="but 1: .*:102"):
        insisted = rmlearn.fit(flipped(102), minimize="size", noise=0)
    assert rmlearn.verify(insisted.library, flipped(102)).ok


def test_a_wrong_line_in_a_recipe_is_refused_and_the_other_tasks_are_written(cli, tmp_path):
    world = library(recipe="u0 u1 a; u1 u2 b; u2 u3 c; u3 u4 a; u4 accept d")
    traces = guided(world, "recipe", count=100, length=25)
    wrong = max((n for n, t in enumerate(traces) if t.outcome == "goal"), key=lambda n: len(traces[n].labels))
    traces[wrong] = replace(traces[wrong], outcome="incomplete")
    result = cli("fit", write_traces(tmp_path / "runs.jsonl", traces).name, KEY_DOOR, "-o", "m.json")
    assert (result.exit_code, list(rmlearn.load("m.json").machines)) == (3, ["key-door"])
    assert f"but 1: runs.jsonl:{wrong + 1}." in result.stderr and "--noise 0 " in result.stderr


def test_a_task_that_calls_a_refused_machine_is_refused_too():
    world = library(part="u0 accept a", other="u0 accept b", task="u0 accept true part")
    tasks = {name: TaskResult(machine, 0, "all", 1) for name, machine in world.machines.items()}
    tasks["part"] = replace(tasks["part"], diagnosis=Diagnosis(world.machines["part"], (), 0.01, False, False, 2, True))
    result = without_the_refused(FitResult(world, tasks, "size"), insists=False)
    assert {name: task.refusal for name, task in result.tasks.items()} == {
        "other": None,
        "part": "bloated",
        "task": "callee",
    }
    assert (list(result.library.machines), result.library.root) == (["other"], "other")


@pytest.mark.usefixtures("brief_searches")
def test_an_answer_to_a_question_is_never_blamed():
    traces = flipped(102)
    traces[101] = replace(traces[101], asked=True)
    assert rmlearn.fit(traces, minimize="size").solved


@pytest.mark.parametrize(
    "rare",
    [
        [Trace(steps("coin key dead"), "dead-end")],
        [Trace(steps("crowbar coin ladder window"), "goal"), Trace(steps("window ladder window"), "incomplete")],
    ],
    ids=["a death", "a route"],
)
def test_rare_behaviour_is_neither_refused_nor_blamed(rare):
    result = rmlearn.fit([*CLEAN, *(replace(trace, task="task") for trace in rare)])
    assert (result.solved, result.tasks["task"].diagnosis) == (True, None)


@pytest.mark.usefixtures("brief_searches")
def test_a_rare_route_of_everyday_steps_is_not_refused():
    world = library(task="u0 u1 key; u1 accept door; u0 u2 lamp&!key; u2 u1 key; u2 accept coin&!key")
    traces = list(numbered(record(world, single_labels(["key", "door", "coin", "lamp"]), count=200, length=16)))
    theirs = [mismatch.origin for mismatch in rmlearn.verify(TRUTH, traces).mismatches]
    kept = [trace for trace in traces if trace.origin not in theirs[2:]]
    assert rmlearn.fit(kept).solved


def test_errors_that_go_with_a_proposition_are_not_slips():
    rng = random.Random(0)
    ended = [trace for trace in CLEAN if trace.outcome == "goal"] * 3
    ended += [Trace(steps("coin " * n + "lava"), "dead-end") for n in range(200)]
    small = library(task="u0 u1 key&!lava; u1 accept door; u0 reject lava")

    def with_errors(marked):
        traces, wrong = list(ended), rng.sample(range(len(ended)), 40)
        for index in wrong:
            other = "goal" if traces[index].outcome == "dead-end" else "dead-end"
            traces[index] = Trace([*[["arrow"]] * marked, *[[]] * index, *traces[index].labels], other)
        traces = list(numbered(traces))
        return could_be_slips(traces, rmlearn.verify(small, traces).mismatches)

    assert with_errors(marked=False) and not with_errors(marked=True)


def test_a_reward_for_the_first_time_only_is_not_blamed_on_the_lines():
    once = paying("u0 u1 a; u0 u0 b&!a; u1 u1 b", [1, 1, 1])
    traces = list(numbered(record(once, single_labels("abxyzvw"), count=200, length=8, paid=True)))
    mismatches = rmlearn.verify(paying("u0 u0 a|b", [1]), traces).mismatches
    assert len(mismatches) > 3 and not could_be_slips(traces, mismatches)


def test_short_logs_that_run_on_end_at_random_though_new_events_grow_rarer():
    rng = random.Random(0)
    assert end_at_random(Trace(rng.choices("abcdef", k=5), "goal") for _ in range(400))


def test_short_logs_that_run_on_are_diagnosed(brief_searches):
    rng, traces = random.Random(0), []
    for _ in range(300):
        events = rng.choices(["key", "door", "coin", ""], k=6)
        is_done = "key" in events and "door" in events[events.index("key") :]
        traces.append(Trace([[each] if each else [] for each in events], "goal" if is_done else "incomplete"))
    with pytest.warns(InputWarning):
        assert rmlearn.fit(traces, minimize="size").tasks["task"].diagnosis.fixed_horizon


def test_episodes_that_end_on_their_first_repeat_do_not_end_at_random():
    rng = random.Random(0)
    tours = (rng.sample("abcdef", k=4) for _ in range(400))
    assert not end_at_random(Trace([*tour, rng.choice(tour)], "dead-end") for tour in tours)


def test_goals_that_end_on_one_step_twice_do_not_end_at_random():
    rng = random.Random(0)
    assert not end_at_random(Trace([*rng.choices("abcd", k=8), "a", "a"], "goal") for _ in range(100))
