"""Facts, readings and parameters in the wrappers and the agents."""

import pytest
from corridor import play
from raw_steps import KILN, KILN_STEPS, Kiln

import rmlearn
from rmlearn import InputError
from rmlearn.rl import Episode, HierarchicalAgent, QAgent, RecordTraces, RunMachine, Task

RED, ACTIONS = {"first": "red"}, [0] * len(KILN_STEPS)


def states(steps):
    return [observation["machine"] for observation, *_ in steps]


def test_the_machine_reads_raw_steps_with_the_parameters_of_the_reset():
    assert states(play(RunMachine(Kiln(params=RED), KILN), ACTIONS)) == [0, 1, 1, 2, 3]
    env = RunMachine(Kiln(mission="blue"), KILN, params=lambda observation, info: {"first": info["mission"]})
    assert states(play(env, ACTIONS)) == [1, 1, 1, 2, 3]
    env.reset(options={"params": RED})
    assert env.step(0)[0]["machine"] == 0
    with pytest.raises(InputError, match="the parameter 'first' is missing"):
        RunMachine(Kiln(), KILN).reset()


def test_what_is_recorded_verifies_and_can_be_added_to(tmp_path):
    for _ in range(2):
        play(RecordTraces(Kiln(params=RED), tmp_path / "kiln.jsonl", readings="*"), ACTIONS)
    traces = list(rmlearn.read_traces(tmp_path / "kiln.jsonl", like=KILN))
    assert [(trace.params, list(trace.numbers["heat"])) for trace in traces] == [(RED, [90, 1, 80.5, 80.75, 0])] * 2
    assert rmlearn.verify(KILN, traces).ok


def test_the_recorder_refuses_numbers_that_were_not_asked_for(tmp_path):
    with pytest.raises(InputError, match="give readings='wind'"):
        play(RecordTraces(Kiln(), tmp_path / "t.jsonl", readings="heat"), ACTIONS)


@pytest.mark.parametrize(
    ("second", "message"), [({}, "missing from some steps"), ({"x": float("nan")}, "not a finite")]
)
def test_the_recorder_refuses_a_gap_in_a_reading(tmp_path, second, message):
    with pytest.raises(InputError, match=message):
        play(
            RecordTraces(
                Kiln(), tmp_path / "t.jsonl", lambda time, *_: {"x": 0.5} if time == 1 else second, readings="x"
            ),
            ACTIONS,
        )
    assert (tmp_path / "t.jsonl").read_text() == ""


def test_params_that_name_no_objects_are_the_environments_own_business(tmp_path):
    play(RecordTraces(Kiln(params={"gravity": 9.8}), tmp_path / "t.jsonl", readings="*"), ACTIONS)
    assert "params" not in (tmp_path / "t.jsonl").read_text()


@pytest.mark.parametrize("kind", [QAgent, HierarchicalAgent])
def test_the_agents_label_raw_steps(kind):
    task = Task("kiln", Kiln(params=RED))
    kind(task, KILN).play(episode := Episode(task))
    assert episode.labels[:2] == [{"heat > 80.5"}, {"open($first)"}]
    assert rmlearn.verify(KILN, [episode.trace()]).ok
