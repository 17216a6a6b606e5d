"""`--holdout`: accuracy on traces that a first machine did not see."""

import json
from pathlib import Path

import pytest
from support import CRAFTING, KEY_DOOR, library

import rmlearn
from rmlearn import Trace
from rmlearn.formats.trace_lines import to_line

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

# Each goal has a proposition of its own, so no goal can be foretold from the others.
LONE_GOALS = [Trace([name], "goal") for name in "abcd"] + [Trace([[], [], *"x" * n], "incomplete") for n in range(4)]
LONE_GOALS += [Trace([name], "incomplete") for name in "pqrstuvw"]


def test_the_result_is_that_of_a_plain_fit(crafting):
    result = rmlearn.fit(rmlearn.read_traces(CRAFTING), holdout=0.2)
    assert rmlearn.to_json(result.library) == rmlearn.to_json(crafting.library)
    assert {(t.holdout.fitting.total(), t.holdout.traces.total()) for t in result.tasks.values()} == {(30, 30)}


@pytest.mark.parametrize("has_start", [False, True])
def test_the_first_machine_has_not_seen_what_is_held_out(has_start):
    start = rmlearn.fit(LONE_GOALS).library if has_start else None
    result = rmlearn.fit(LONE_GOALS, holdout=0.25, start=start, diagnose=False)
    tally = result.tasks["task"].holdout
    assert (tally.traces["goal"], tally.traces["incomplete"], tally.fitting["goal"]) == (1, 3, 0)
    assert rmlearn.verify(result.library, LONE_GOALS).ok


def test_a_machine_that_does_no_better_than_the_commonest_outcome_is_refused(cli):
    Path("runs.jsonl").write_text("".join(to_line(trace) + "\n" for trace in LONE_GOALS))
    result = cli("fit", "runs.jsonl", "--holdout", 0.25, "-o", "machine.json")
    assert (result.exit_code, Path("machine.json").exists()) == (3, False)
    assert "no better than the baseline" in result.stderr


def test_the_order_of_the_traces_changes_nothing():
    traces = [*LONE_GOALS, *[Trace(["a"], "goal")] * 4]
    for seed in range(6):
        a, b = (rmlearn.fit(each, holdout=0.3, seed=seed).tasks["task"].holdout for each in (traces, traces[::-1]))
        assert a == b


def test_the_report_shows_it(cli):
    assert "150/150  15/15 (100%)" in cli("fit", KEY_DOOR, "--holdout", 0.1).stdout
    report = json.loads(cli("fit", KEY_DOOR, "--holdout", 0.1, "--json").stdout)
    assert report["tasks"]["key-door"]["holdout"] == {
        "traces": 15,
        "fitting": 15,
        "commonest_outcome": 8,
        "beats_the_baseline": True,
    }


def test_one_trace_leaves_nothing_to_hold_out():
    task = rmlearn.fit([Trace(["a"], "goal")], holdout=0.5, library=library(other="u0 accept b")).tasks["task"]
    assert (task.holdout, task.machine is None) == (None, False)


def test_the_holdout_is_a_share(cli):
    result = cli("fit", KEY_DOOR, "--holdout", 20)
    assert (result.exit_code, "such as 0.2 for 20%" in result.stderr) == (2, True)
