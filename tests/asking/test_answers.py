"""No answer is lost or asked for twice, and the file of answers harms no other."""

import json
import time
from pathlib import Path

import pytest
from judges import Truthful, steps
from support import equivalent, library, write_traces

import rmlearn
from rmlearn import InputError, InputWarning, JudgeError, Trace
from rmlearn.asking.answers import _is_cut_off

TRUTH = library(task="u0 u1 a; u1 accept b")
TRACES = [Trace(steps("c a b"), "goal", "task"), Trace(steps("c a"), "incomplete", "task")]
FILE = Path("answers.jsonl")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(ask, traces=TRACES, **options):
    return rmlearn.fit(traces, ask=ask, answers=FILE, minimize="size", jobs=1, **options)


def failing_at(count, judge, failure):
    def ask(question):
        assert len(judge.asked) == (len(FILE.read_text().splitlines()) if FILE.exists() else 0)
        return judge(question) if len(judge.asked) < count else failure(question)

    return ask


def raising(error):
    def fail(question):
        raise error

    return fail


@pytest.mark.parametrize(
    "world",
    [tuple, lambda labels: labels if len(labels) < 4 else None, lambda labels: labels[:3]],
    ids=["exact", "null", "nearest"],
)
def test_the_next_run_goes_on_where_ctrl_c_stopped_one(world, ctrl_c):
    judge = Truthful(TRUTH, world=world)
    with pytest.raises(rmlearn.Interrupted) as stop:
        fit(failing_at(3, judge, raising(KeyboardInterrupt)))
    assert rmlearn.verify(stop.value.result.library, TRACES + rmlearn.read_traces(FILE)).ok
    result = fit(judge)
    assert result.asking.earlier_answers == 3
    assert equivalent(result.library, TRUTH, steps("a b c"))
    assert fit(judge).asking.questions == 0 or world is not tuple
    answers = rmlearn.read_traces(FILE)
    assert len(answers) == len(judge.asked)
    assert all(answer.asked for answer in answers)


@pytest.mark.parametrize("rest", [b'{"task":"task","outc', b'{"task":"\xc3', b"\0\0\0"])
def test_a_line_that_a_crash_cut_off_is_removed(rest):
    FILE.write_bytes(b'\xef\xbb\xbf{"outcome":"goal","trace":[["a"],["b"]]}\r\n' + rest)
    with pytest.warns(InputWarning, match=r"answers\.jsonl:2: this last line was cut off"):
        result = fit(judge := Truthful(TRUTH))
    assert len(rmlearn.read_traces(FILE)) == 1 + len(judge.asked) == result.tasks["task"].traces - 2


def test_whole_lines_are_kept_however_they_end():
    FILE.write_bytes(b'{"outcome":"goal","trace":[["a"],["b"]]}\r{"outcome":"incomplete","trace":[["b"]]}')
    assert fit(Truthful(TRUTH)).asking.earlier_answers == 2
    assert rmlearn.read_traces(FILE)[0].labels == tuple(steps("a b"))


@pytest.mark.parametrize(
    "text", ["notes", '{\n "format": "rmlearn"\n}', '{"a":1}\n', '{"a":1}{"b":2}', '{"outc\n{"a":1}\n{"b']
)
def test_a_file_that_holds_something_else_is_left_alone(text):
    FILE.write_text(text)
    with pytest.raises(InputError, match=r"answers\.jsonl:1: "):
        fit(Truthful(TRUTH))
    assert FILE.read_text() == text


def test_a_line_may_be_cut_off_anywhere():
    line = rb'{"asked":true,"possible":false,"task":null,"trace":[["\u00e9"],{"heat":-1.5e-07}],"rewards":[0.5,-1]}'
    assert [end for end in range(1, len(line) + 1) if not _is_cut_off(line[:end])] == [len(line)]


def test_answers_in_the_folder_of_traces_count_once():
    write_traces(Path("task.jsonl"), TRACES)
    judge = Truthful(TRUTH)
    first, again = (fit(judge, rmlearn.read_traces(".")) for _ in range(2))
    assert first.tasks["task"].traces == again.tasks["task"].traces == 2 + len(judge.asked)


def test_recordings_are_not_appended_to():
    write_traces(FILE, TRACES)
    with pytest.raises(InputError, match="is also an input"):
        fit(Truthful(TRUTH), rmlearn.read_traces(FILE))
    assert rmlearn.read_traces(FILE) == TRACES


def test_a_judge_may_add_an_outcome_to_the_questions_line():
    judge = Truthful(TRUTH)

    def ask(question):
        answer = judge(question)
        return json.loads(question.to_line()) | {"trace": answer.labels, "outcome": answer.outcome}

    assert equivalent(fit(ask).library, TRUTH, steps("a b c"))
    assert "prediction" not in FILE.read_text()


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (raising(OSError("no simulator")), "failed with OSError: no simulator"),
        (lambda question: True, "not a bool"),
        (lambda question: "goal", "'goal' is neither null nor a trace"),
        (lambda question: question.to_line(), "missing required field `outcome`"),
        (lambda question: Trace(["a"], "goal", "other"), "about the task 'other'"),
        (
            lambda question: Trace(steps("c a"), "goal"),
            r"answers\.jsonl:3 and traces:2 are the same trace|answers\.jsonl:3",
        ),
    ],
)
def test_a_judge_that_fails_leaves_the_best_machine_so_far(failure, message, recwarn):
    judge, calls = Truthful(TRUTH), iter([failure])
    with pytest.raises(JudgeError, match=message) as error:
        fit(lambda question: (next(calls, judge) if len(judge.asked) == 2 else judge)(question))
    assert rmlearn.verify(error.value.result.library, TRACES + rmlearn.read_traces(FILE)[:2]).ok


def test_a_function_that_hangs_is_ended(ctrl_c, impatient):
    with pytest.raises(JudgeError, match="gave no answer") as error:
        fit(lambda question: impatient() or time.sleep(60))
    assert error.value.result.solved


def test_when_the_time_is_up_the_machine_fits_the_answers_so_far(impatient):
    judge = Truthful(TRUTH)
    result = fit(lambda question: (len(judge.asked) == 1 and impatient(), judge(question))[1])
    assert (result.timed_out, result.asking.questions, result.asking.unfinished) == (True, 2, ("task",))
    assert rmlearn.verify(result.library, TRACES + rmlearn.read_traces(FILE)).ok


def test_answers_need_a_judge():
    with pytest.raises(InputError, match="give ask= too"):
        fit(None)


def test_answers_about_other_tasks_are_named():
    FILE.write_text('{"task":"old","outcome":"goal","trace":[["c"]]}\n')
    with pytest.warns(InputWarning, match="about other tasks, such as 'old'"):
        assert fit(Truthful(TRUTH)).asking.earlier_answers == 0


def test_a_refuted_machine_is_kept_and_called_open_if_no_other_fits():
    contradicting = Trace(steps("c a"), "goal")
    with pytest.warns(InputWarning, match=r"misjudges \d+ of the last answers"), pytest.raises(JudgeError) as error:
        fit(lambda question: contradicting)
    assert error.value.result.library.machines["task"].fit.verdict == "open"
