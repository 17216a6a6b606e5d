"""The interleaved loop, and `rmlearn train`."""

import csv
import json
import os
import random
import re
import runpy
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import gymnasium
import pytest
import worlds
from support import ROOT, command, library, single_labels

import rmlearn
from rmlearn.asking.refitting import refit
from rmlearn.rl import Episode, RecordTraces, Task, Training, craft
from rmlearn.rl.craft_world import THINGS, true_machines
from rmlearn.rl.loop.exploring import Explorer
from rmlearn.rl.loop.lessons import Lesson, pick
from rmlearn.rl.loop.merging import merged

HELPERS = ROOT / "tests" / "helpers"


@pytest.fixture(autouse=True)
def _keep_the_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def few_tests(monkeypatch):
    """For worlds so small that a machine is right long before it has passed the usual number of tests."""
    monkeypatch.setattr("rmlearn.rl.loop.training._TESTS_TO_PASS", 40)
    monkeypatch.setattr("rmlearn.rl.loop.lessons._TRIES_AT_A_BETTER_RETURN", 100)


@pytest.fixture(scope="module")
def plank():
    training = Training([task := Task("plank", worlds.corridor("plank"), max_steps=40)])
    list(training.run(100_000))
    return training, task


def verified(name):
    machines, traces = rmlearn.load(f"{name}.json"), list(rmlearn.read_traces(f"{name}.traces.jsonl"))
    assert rmlearn.verify(machines, traces).ok
    return machines, traces


def curves(name):
    return list(csv.DictReader(Path(f"{name}.curves.csv").read_text().splitlines()))


def test_a_hierarchy_is_learned_from_no_traces(cli):
    result = cli("train", "craft", "--task", "milk-bucket", "--task", "bucket", "--json")
    assert result.exit_code == 0, result.output
    (machines, traces), report, rows = verified("craft"), json.loads(result.stdout), curves("craft")
    assert machines.machines["milk-bucket"].callees == ("bucket",)
    assert not rmlearn.compare(machines, true_machines(), task=machines.root, labels=single_labels(THINGS)).differences
    assert all(task["settled"] and task["return"] >= 0.9 for task in report["tasks"].values())
    assert report["episodes"] == len(traces) == len(rows)
    assert report["steps"] == sum(len(trace.labels) for trace in traces) == int(rows[-1]["steps"])
    assert {"explore", "shorten", "practise", "test"} <= {row["purpose"] for row in rows}
    assert "2/2 settled" in result.stderr


def test_dead_ends_are_learned(cli):
    assert cli("train", "craft-lava", "--task", "paper", "-o", "out.json").exit_code == 0
    labels = single_labels([*THINGS, "lava"])
    assert not rmlearn.compare(verified("out")[0], true_machines(lava=True), task="paper", labels=labels).differences


def test_equal_seeds_give_equal_files_in_separate_processes(tmp_path):
    for name, hashing in (("a", "1"), ("b", "2")):
        environment = os.environ | {"PYTHONHASHSEED": hashing}
        run = command("train", "worlds:workshop", "-o", tmp_path / name, "--json", cwd=HELPERS, env=environment)
        assert json.loads(run.stdout)["solved"], run.stderr
    for suffix in ("", ".traces.jsonl", ".curves.csv"):
        assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


@pytest.mark.usefixtures("few_tests")
def test_a_refuted_callee_takes_its_callers_along_and_both_are_learned_again():
    training, traces = Training(worlds.workshop()), []
    for played in training.run(100_000):
        traces.append(played.trace)
    assert training.library.machines["box"].callees == ("plank",)
    # Something new, which no trace can have ruled out: a cell with a label that is fatal to plank alone.
    fatal = library(plank="u0 u1 wood&!rot; u1 accept saw&!rot; u0 reject rot; u1 reject rot")
    for name, judge in (("plank", fatal), ("box", worlds.TRUTH)):
        env = training.lessons[name].task.env
        env.labels[3], env.judge = ["rot"], rmlearn.Runner(judge, name)
    training.lessons["plank"].average_return = -1e6
    refutations = []
    for played in training.run(200_000):
        traces.append(played.trace)
        if played.is_counterexample:
            refutations.append(set(training.library.machines))
    assert refutations[0] == set()
    assert set(training.settled) == {"plank", "box"}
    assert rmlearn.verify(training.library, traces).ok


@pytest.mark.usefixtures("few_tests")
def test_suggested_episodes_are_played():
    judge = library(task="u0 u1 wood; u1 u2 glue; u2 accept saw")
    training = Training([Task("task", worlds.corridor("task", judge), max_steps=40)])
    assert "question" in {played.purpose for played in training.run(100_000)}


@pytest.mark.usefixtures("few_tests")
def test_a_question_is_acted_out():
    training = Training([task for task in craft() if task.name == "bucket"])
    list(training.run(100_000))
    lesson, plan = training.lessons["bucket"], [frozenset([thing]) for thing in ("cow", "squid", "cow", "wheat")]
    lesson.doubt()
    lesson.question = rmlearn.Question("bucket", tuple(plan), rmlearn.Outcome.INCOMPLETE, None, "rival", "", ())
    trace = next(played.trace for played in training.run(200_000) if played.purpose == "question")
    assert trace.asked
    rest = iter(trace.labels)
    assert all(label in rest for label in plan)


@pytest.mark.parametrize(
    ("plan", "is_carried_out"),
    [("saw glue", True), ("wood saw glue", True), ("glue", False), ("saw unicorn", False), ("wood glue", False)],
)
def test_a_plan_is_carried_out_only_with_all_its_events_and_no_other(plan, is_carried_out, plank):
    training, task = plank
    explorer, labels = Explorer(training.agent, random.Random(0)), [frozenset([name]) for name in plan.split()]
    assert Counter(explorer.follow(Episode(task), labels) for _ in range(20)).most_common()[0][0] == is_carried_out


@pytest.mark.parametrize("seed", range(2))
def test_a_step_back_that_lies_on_the_short_way_is_learned(seed):
    training = Training([worlds.spill()], seed)
    list(training.run(100_000))
    assert rmlearn.compare(training.library, worlds.SPILL, labels=single_labels(["cup", "bump", "desk"])).equivalent
    assert training.lessons["carry"].average_return >= 0.9


def test_tests_that_went_astray_do_not_count():
    training = Training([Task("box", worlds.corridor("box"), max_steps=40)])
    list(training.run(100_000))
    assert training.lessons["box"].tests_tried > training.lessons["box"].tests_passed >= 200


@pytest.mark.usefixtures("few_tests")
def test_a_machine_that_never_leads_to_the_goal_does_not_settle_nor_hold_up_others(monkeypatch):
    monkeypatch.setattr(Lesson, "add_return", lambda lesson, _, add=Lesson.add_return: add(lesson, 0))
    training = Training(worlds.workshop())
    list(training.run(1_000_000))
    assert training.steps < 1_000_000
    assert (training.settled, training.is_solved) == ([], True)


def test_tasks_with_low_returns_are_played_more():
    box, plank = (Lesson(task, is_tested=True) for task in worlds.workshop())
    box.average_return, plank.average_return = box.best_return, plank.best_return = 0.2, 0.8
    rng = random.Random(0)
    picks = Counter(pick([box, plank], {"box", "plank"}, rng).task.name for _ in range(1000))
    assert picks["box"] == pytest.approx(800, abs=50)


@pytest.mark.usefixtures("few_tests")
def test_a_run_ends_and_says_so_where_chance_keeps_the_return_low(cli):
    result = cli("train", "worlds:slippery", "--max-steps", 10_000, "--json")
    assert (result.exit_code, json.loads(result.stdout)["tasks"]["lake"]["settled"]) == (0, True)
    assert re.search(r"Practice of 'lake' stalled at a return of 0\.\d+\.\n.*chance", result.stderr)


@pytest.mark.parametrize(
    ("world", "code", "message"),
    [("interrupted", 130, "Interrupted."), ("broken", 2, r"worlds.py:\d+: ZeroDivisionError")],
)
@pytest.mark.usefixtures("ctrl_c")
def test_work_is_kept_when_a_run_is_cut_short(world, code, message, cli):
    result = cli("train", f"worlds:{world}", "-o", "out.json")
    assert result.exit_code == code
    assert re.search(message, result.stderr)
    assert "Wrote out.json, out.traces.jsonl, out.curves.csv" in result.stderr
    assert len(verified("out")[1]) == len(curves("out")) == 99


def test_the_machine_of_an_interrupted_fit_is_kept(cli, monkeypatch):
    def interrupted_refit(request):
        refitted = refit(request)
        request.clock.interrupted.set()
        return refitted

    monkeypatch.setattr("rmlearn.rl.loop.training.refit", interrupted_refit)
    assert cli("train", "worlds:by_name", "-o", "out.json").exit_code == 130
    assert verified("out")[0].root == "=plank"


def test_work_is_kept_when_the_process_dies(tmp_path):
    assert command("train", "worlds:killed", "-o", tmp_path / "out.json", cwd=HELPERS).returncode == 9
    assert len(verified(tmp_path / "out")[1]) == 99


def test_contradictory_outcomes_end_with_no_machine_and_name_the_lines(cli):
    result = cli("train", "worlds:fickle", "-o", "out.json")
    assert result.exit_code == 3
    assert "gave up on 'plank'" in result.stderr
    assert "A proposition may be missing" in result.stderr
    assert " --" not in result.stderr
    assert f"out.traces.jsonl:{len(curves('out'))}" in result.stderr
    assert not Path("out.json").exists()


def test_a_goal_that_is_never_reached(cli):
    result = cli("train", "worlds:hopeless", "--max-steps", 500)
    assert result.exit_code == 3
    assert "no episode of 'plank' reached a goal" in result.stderr
    assert len(curves("worlds-hopeless")) == 50


def test_a_long_wait_is_explained_ever_more_seldom(cli, monkeypatch):
    monkeypatch.setattr("rmlearn.cli.reports.training_reports._STEPS_OF_SILENCE", 100)
    result = cli("train", "worlds:hopeless", "--max-steps", 1000)
    assert re.findall(r"'plank' is waiting for a first goal, after (\d+)", result.stderr) == ["10", "30", "70"]
    assert "is_goal" not in result.stderr


def test_goals_that_were_all_taken_for_dead_ends(cli):
    result = cli("train", "worlds:misjudged", "--max-steps", 500)
    assert re.search(r"\d+ terminated, and all were judged dead ends.*is_goal", result.stderr)


@pytest.mark.usefixtures("few_tests")
def test_odd_environments_still_train(cli):
    assert cli("train", "worlds:sets").exit_code == 0
    result = cli("train", "worlds:unclosable")
    assert result.exit_code == 0
    assert re.search(r"closing the environment of 'plank' failed at .*worlds.py:\d+", result.stderr)


@pytest.mark.usefixtures("few_tests")
def test_runs_whose_names_differ_after_a_dot_keep_their_own_files(cli):
    for name in ("run.0", "run.1"):
        assert cli("train", "worlds:by_name", "-o", name).exit_code == 0
        assert len(curves(name)) == len(rmlearn.read_traces(f"{name}.traces.jsonl"))


@pytest.mark.usefixtures("few_tests")
def test_earlier_files_are_replaced_only_on_request(cli):
    arguments = "train", "worlds:by_name", "-o", "out.json"
    Path("out.traces.jsonl").write_text("precious")
    assert "--overwrite" in cli(*arguments).stderr
    assert cli("train", "worlds:unlabelled", "-o", "out.json", "--overwrite").exit_code == 2
    assert Path("out.traces.jsonl").read_text() == "precious"
    assert cli(*arguments, "--overwrite").exit_code == 0
    assert (verified("out")[0].root, curves("out")[0]["task"]) == ("=plank", "'=plank")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kraft"], "craft, craft-lava or module:function"),
        (["worlds.py:workshop"], "such as my_worlds:tasks"),
        (["no_such_module:tasks"], "failed: ModuleNotFoundError: No module named 'no_such_module'"),
        (["worlds:missing"], "has no attribute 'missing'"),
        (["worlds:bare"], "must return rmlearn.rl.Task objects"),
        (["worlds:unhashable"], "an observation cannot index a table"),
        (["worlds:twins"], "two tasks are named 'box'"),
        (["worlds:mixed"], "different actions"),
        (["worlds:unlabelled"], "has no 'label'"),
        (["craft", "--task", "pie"], "craft has no task 'pie', only 'batter'"),
        (["craft", "-o", "nowhere/out.json"], "there is no folder"),
        (["craft", "-o", "out.dot"], "names the JSON machine file"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, message, cli):
    result = cli("train", *arguments)
    assert (result.exit_code, list(Path().iterdir())) == (2, [])
    assert message in result.stderr


def test_without_gymnasium_the_core_works_and_train_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['gymnasium'] = None; from rmlearn.cli.main import main; main()"

    def run(*arguments):
        return subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert run("fit", ROOT / "traces" / "key-door.jsonl").returncode == 0
    result = run("train", "craft")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert 'pip install ".[gym]"' in result.stderr


def test_the_minigrid_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["red_blue_doors.py", "--record", "24", "--train", "5"])
    runpy.run_path(str(ROOT / "examples" / "red_blue_doors.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "after training" in printed and "misjudges 0 of 12 fresh episodes" in printed
    truth = library(doors="u0 u1 red-opened; u0 reject blue-opened&!red-opened; u1 u0 red-closed&!blue-opened; "
                          "u1 accept blue-opened")  # fmt: skip
    labels = single_labels(["red-opened", "red-closed", "blue-opened"])
    assert rmlearn.compare(rmlearn.load(tmp_path / "doors.json"), truth, labels=labels).equivalent
    assert "blue-opened" in (tmp_path / "doors.dot").read_text()


def test_doorkey_needs_no_memory_because_its_physics_keeps_the_order(tmp_path):
    world = gymnasium.make("minigrid:MiniGrid-DoorKey-5x5-v0", max_steps=1000).unwrapped

    def label(*_):
        door = next(cell for cell in world.grid.grid if cell and cell.type == "door")
        return {"key": bool(world.carrying), "door-open": door.is_open, "goal": tuple(world.agent_pos) == (3, 3)}

    env = RecordTraces(world, tmp_path / "t.jsonl", label)
    env.action_space.seed(0)
    for seed in range(5):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    machines = rmlearn.fit(rmlearn.read_traces(tmp_path / "t.jsonl"), diagnose=False).library
    assert rmlearn.compare(machines, library(t="u0 accept goal")).equivalent


def test_invented_machines_get_free_names_and_leave_with_their_task():
    def learned(task, **parts):
        world = library(**parts, **{task: f"u0 accept true {' '.join(parts)}"})
        return replace(world, machines={n: replace(m, invented=n != task) for n, m in world.machines.items()})

    training = Training(worlds.workshop())
    first = learned("plank", saw="u0 accept saw", wood="u0 accept wood")
    second = learned("box", plank="u0 accept nail", saw="u0 accept saw", wood="u0 u1 wood; u1 accept wood")
    machines = merged(merged({}, first, "plank", training.lessons), second, "box", training.lessons)
    assert machines["box"].callees == ("plank-2", "saw", "wood-2")
    training._adopt(machines)
    assert training.is_solved
    training._withdraw("plank")
    assert (training.library.root, training.library.machines.keys()) == ("box", {"box", "plank-2", "saw", "wood-2"})


@pytest.mark.usefixtures("few_tests")
def test_an_unproved_machine_is_only_repaired_until_it_has_passed_its_tests():
    training = Training([Task("plank", worlds.corridor("plank"), max_steps=40)])
    lesson, run = training.lessons["plank"], training.run(100_000)
    next(played for played in run if training.library.machines)
    wrong = library(plank="u0 accept saw")  # Written by hand, so it has no proof.
    training._adopt(wrong.machines)
    assert {(lesson.has_a_draft, lesson.is_tested) for _ in run} >= {(True, False)}
    assert (lesson.has_a_draft, lesson.is_settled) == (False, True)
    assert not rmlearn.compare(training.library, worlds.TRUTH, task="plank", labels=[["wood"], ["saw"]]).differences
