"""What `fit` says, unasked, about traces that are wrong, run on, or are too few."""

import json
import random
import warnings
from dataclasses import replace

import pytest
from support import CRAFTING, library, logged_on, mislabelled, paying, record, single_labels, steps, write_traces

import rmlearn
from rmlearn import InputWarning, Trace
from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.learn.diagnosis.blame import could_be_slips
from rmlearn.learn.diagnosis.signs import seem_to_run_on
from rmlearn.model.traces import numbered

TRUTH = library(task="u0 u1 key; u1 accept door")
SEEN = single_labels(["key", "door", "coin", "lamp"])
CLEAN = record(TRUTH, SEEN, count=200, length=16)
WRONG = Trace(steps("lamp coin lamp door coin lamp coin key coin lamp"), "goal", "task")


def test_a_line_that_bloats_the_machine_is_named_with_the_small_machine(cli, tmp_path):
    write_traces(tmp_path / "runs.jsonl", [*CLEAN[:30], WRONG, *CLEAN[30:]])
    result = cli("fit", "runs.jsonl", "--json", "--noise", 0)
    assert result.exit_code == 0
    assert result.stderr.count("a machine of size 4 fits all 201 traces of 'task' but 1: runs.jsonl:31.") == 1
    assert "use --noise 0.01. If not, record more like it. That machine is:\n  u0 -> u1      key" in result.stderr
    report = json.loads(result.stdout)["tasks"]["task"]
    assert (report["set_aside"], report["diagnosis"]["suspects"]) == ([], [{"file": "runs.jsonl", "line": 31}])


def test_a_wrong_reward_is_not_taken_for_a_log_that_runs_on():
    traces = record(paying("u0 u1 key; u1 accept door", [0.5, 1]), SEEN, count=200, length=16, paid=True)
    index = max(range(200), key=lambda n: len(traces[n].labels) * (traces[n].outcome == "goal"))
    traces[index] = replace(traces[index], rewards=[*traces[index].rewards[:-3], 9, *traces[index].rewards[-2:]])
    with pytest.warns(InputWarning, match=f"but 1: traces:{index + 1}.\nIf that line is wrong"):
        assert not rmlearn.fit(traces, noise=0).tasks["task"].diagnosis.fixed_horizon


@pytest.mark.usefixtures("brief_searches")
def test_logs_that_run_on_are_recognised_and_the_old_file_is_kept(cli, tmp_path):
    (tmp_path / "m.json").write_text("old")
    result = cli("fit", write_traces(tmp_path / "runs.jsonl", logged_on(CLEAN, SEEN, 30)), "-o", "m.json")
    assert (result.exit_code, (tmp_path / "m.json").read_text()) == (3, "old")
    assert "seem to run on past the end of their episodes" in result.stderr
    assert "use --fixed-horizon. That machine is:\n  u0 -> u1      key\n  u1 -> accept  door" in result.stderr


@pytest.mark.parametrize("runs_on", [False, True])
def test_goals_that_end_on_an_event_do_not_seem_to_run_on(runs_on):
    traces = list(numbered(logged_on(CLEAN, SEEN, 30) if runs_on else CLEAN))
    too_soon = rmlearn.verify(library(task="u0 accept key"), traces).mismatches
    assert seem_to_run_on(traces, too_soon) is runs_on
    assert not seem_to_run_on(traces[:12], too_soon)
    assert not seem_to_run_on([trace for trace in traces if trace.outcome == "goal"], too_soon)


@pytest.mark.usefixtures("brief_searches")
def test_a_machine_that_counts_to_the_horizon_is_doubted():
    short = [trace for trace in CLEAN if len(trace.labels) < 9]
    traces = [replace(t, labels=[*t.labels, *[["door"]] * 9][:9]) if t.outcome == "goal" else t for t in short]
    with pytest.warns(InputWarning, match="seem to run on"):
        assert rmlearn.fit(traces).solved


def test_collecting_in_any_order_does_not_end_at_random():
    rng = random.Random(0)
    words = [rng.choices("abcd", k=60) for _ in range(200)]
    assert not end_at_random(Trace(word[: 1 + max(map(word.index, "abcd"))], "goal") for word in words)
    assert end_at_random(Trace(word, "goal") for word in words)


@pytest.mark.usefixtures("brief_searches")
def test_many_wrong_outcomes_end_the_run_early_with_their_lines():
    wrong = range(0, 400, 20)
    traces = mislabelled([trace for trace in record(TRUTH, SEEN, 900, 30) if len(trace.labels) > 7][:400], wrong)
    with pytest.warns(InputWarning, match="or use --noise 0.05"):
        result = rmlearn.fit(traces)
    assert (result.solved, result.timed_out) == (False, False)
    assert [origin.line - 1 for origin in result.tasks["task"].diagnosis.suspects] == list(wrong)


@pytest.mark.usefixtures("brief_searches")
def test_a_prize_that_grows_with_time_is_recognised():
    def prize(trace):
        return (0.1 + 0.9 * len(trace.labels) / 100) * (trace.outcome == "goal")

    traces = [replace(t, rewards=[0] * (len(t.labels) - 1) + [prize(t)]) for t in record(TRUTH, SEEN, 200, 40)]
    with pytest.warns(InputWarning, match="Without them, a machine of size 4(.|\n)*--reward-tolerance inf"):
        result = rmlearn.fit(traces)
    assert (result.timed_out, result.tasks["task"].diagnosis.ignores_rewards) == (False, True)


@pytest.mark.parametrize(
    ("traces", "hint"),
    [
        (logged_on(CLEAN, SEEN, 30), "use --fixed-horizon"),
        ([Trace(["KEY", "DOOR"], "goal")], "none of the propositions that the machine tests, such as 'door'"),
        ([*CLEAN, WRONG], "learned with traces set aside"),
    ],
)
def test_verify_hints_at_why_it_failed(cli, tmp_path, traces, hint):
    rmlearn.save(rmlearn.fit([*CLEAN, WRONG], noise=0.01).library, "m.json")
    result = cli("verify", "m.json", write_traces(tmp_path / "runs.jsonl", traces), "--noise", 0)
    assert (result.exit_code, hint in result.stderr) == (1, True)
    assert cli("verify", "m.json", write_traces(tmp_path / "runs.jsonl", CLEAN)).stderr == ""


@pytest.mark.usefixtures("brief_searches")
def test_sound_traces_raise_no_doubt():
    with warnings.catch_warnings():
        warnings.simplefilter("error", InputWarning)
        result = rmlearn.fit(rmlearn.read_traces(CRAFTING / "crate.jsonl", CRAFTING / "nails.jsonl"), flat=True)
    assert [task.diagnosis for task in result.tasks.values()] == [None, None]


def test_rewards_that_are_all_zero_are_named():
    traces = [replace(trace, rewards=[0] * len(trace.labels)) for trace in CLEAN]
    with pytest.warns(InputWarning, match="no step of 'task' is paid"):
        rmlearn.fit(traces)
    with warnings.catch_warnings():
        warnings.simplefilter("error", InputWarning)
        assert rmlearn.fit(traces, reward_tolerance=float("inf")).solved


def test_no_goal_gives_no_accepting_state_and_a_warning():
    with pytest.warns(InputWarning, match="no trace of 'task' reached a goal"):
        learned = rmlearn.fit(record(library(task="u0 reject lamp"), SEEN)).library
    assert learned.machines["task"].accepting is None


def test_errors_that_all_go_one_way_are_not_taken_for_slips():
    noisy = list(numbered(mislabelled(CLEAN, range(0, 200, 10))))
    assert could_be_slips(noisy, rmlearn.verify(TRUTH, noisy).mismatches)
    rare_way = library(task="u0 u1 key; u1 accept door; u0 u2 lamp&!key; u2 u1 key; u2 accept coin&!key")
    clean = list(numbered(record(rare_way, SEEN, count=200, length=16)))
    assert not could_be_slips(clean, rmlearn.verify(TRUTH, clean).mismatches)
