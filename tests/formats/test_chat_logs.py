"""Logs of tool-using agents, in OpenAI's format of messages."""

import json
import random
from pathlib import Path

import pytest
from support import steps

import rmlearn
from rmlearn import InputError, InputWarning, Trace

pytestmark = pytest.mark.filterwarnings("error")

OPENING = [{"role": "system", "content": "Follow the examples."}, {"role": "user", "content": "Error: no refund"}]


def call(tool, id="1", arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}}


def calls(*each):
    return {"role": "assistant", "content": None, "tool_calls": list(each)}


def result(content="ok", id="1", **more):
    return {"role": "tool", "tool_call_id": id, "content": content, **more}


def run(*messages, **keys):
    return {"messages": [*OPENING, *messages, {"role": "assistant", "content": "Bye"}], **(keys or {"reward": 1})}


def as_lines(runs):
    return "".join(json.dumps(each) + "\n" for each in runs)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(*runs, write=as_lines, **options):
        Path("runs.json").write_text(write(runs))
        return rmlearn.read_traces("runs.json", **options)

    return read


@pytest.mark.parametrize("write", [as_lines, json.dumps, lambda runs: json.dumps(runs, indent=2)])
@pytest.mark.parametrize("key", ["messages", "traj", "Chat_History", "trace", "events"])
def test_each_call_is_a_step_and_so_is_the_end(read, write, key):
    talk = run(calls(call("find")), result(), calls(call("pay")), result("Error: no such card"))["messages"]
    runs = [
        {"task_id": 3, "reward": 1.0, "info": {"reward": 0}, key: talk, "steps": 7, "examples_shown": []},
        {"task_id": 4, "reward": 0.0, key: OPENING},
    ]
    expected = [Trace(steps("find pay,error end"), "goal"), Trace(["end"], "dead-end")]
    assert read(*runs, write=write) == expected
    assert rmlearn.read_traces(".") == expected


def test_an_episode_with_steps_of_its_own_keeps_them(read):
    episode = run(calls(call("find")), outcome="goal", events=[["key"]])
    assert read(episode) == [Trace(["key"], "goal")]
    assert read(episode, columns={"events": "messages"}) == [Trace(["find", "end"], "goal")]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([calls(call("a"), call("b", "2")), result("Error: x", "2"), result()], "a b,error"),
        ([calls(call("a")), calls(call("b", "2")), result(id="2"), result("Error: x")], "a,error b"),
        ([result("Error: x"), calls(call("a"))], "a,error"),
        ([calls(call("a"), call("b", "2")), result("Error: x", "2")], "a b,error"),
        ([calls(call("a")), calls(call("b")), result("Error: x")], "a b,error"),
        ([calls(call("a", ""), call("b", "")), result(id=""), result("Error: x", "")], "a b,error"),
        ([calls(call("a", None), call("b", None)), result("Error: x", None, name="b"), result(id=None)], "a b,error"),
        ([calls({"id": 1, "name": "a"}, {"id": 2, "custom": {"name": "b"}}), result("Error: x", 1)], "a,error b"),
        ([calls(call("end")), calls(call("error"))], "end() error()"),
        (
            [
                {"role": "assistant", "function_call": {"name": "a", "arguments": "{}"}, "tool_calls": None},
                {"role": "function", "name": "a", "content": "Error: x"},
            ],
            "a,error",
        ),
    ],
)
def test_a_result_finds_its_call(read, messages, expected):
    assert read(run(*messages)) == [Trace(steps(f"{expected} end"), "goal")]


def test_what_counts_as_an_error(read):
    texts = ["Error: x", " ERROR", "KeyError('x')", "Error executing tool a", "Traceback (most recent call last):"]
    contents = [*texts, '{"error": "x"}', {"status": "error"}, [{"type": "text", "text": "Error: x"}]]
    errors = [*map(result, contents), result(is_error=True), result(error="x"), result(status="error")]
    contents = [
        "Errors: 0",
        "Error rates fell",
        "No error: fine",
        '{"error": null}',
        "{error",
        None,
        "",
        3,
        [],
        "\ud83d",
    ]
    others = [*map(result, contents), result("Error: x", is_error=False), result(error=None, status="success")]
    traces = read(*(run(calls(call("a")), each) for each in errors + others))
    assert ["error" in trace.labels[0] for trace in traces] == [True] * len(errors) + [False] * len(others)


@pytest.mark.parametrize(
    ("content", "expected"),
    [({"error": "HUGE"}, "a,error end"), ('{"error": 0, "sum": "HUGE"}', "a end"), ('{"error":' + "[" * 5000, "a end")],
    ids=["long number", "long number in text", "deep text"],
)
def test_a_result_may_be_more_than_python_would_read(read, content, expected):
    def write(runs):
        return as_lines(runs).replace('\\"HUGE\\"', "7" * 5000).replace('"HUGE"', "7" * 5000)

    assert read(run(calls(call("a")), result(content)), write=write) == [Trace(steps(expected), "goal")]


def test_outcomes_are_numbers_truth_values_or_words(read):
    grades = {"goal": [1, 1.0, True, "1", "PASS", "success"], "dead-end": [0, 0.0, False, "false", "failure"]}
    for outcome, values in grades.items():
        runs = [run(**{key: value}) for value in values for key in ("reward", "success", "outcome", "status")]
        assert set(read(*runs)) == {Trace(["end"], outcome)}
    assert read(run(calls(call("a")), outcome="timeout")) == [Trace(["a"], "incomplete")]
    assert read(run(status="completed", reward=0)) == [Trace(["end"], "dead-end")]


@pytest.mark.parametrize("role", ["outcome", "success", "reward"])
def test_keys_can_be_named_even_within_others(read, role):
    record = {"log": {"turns": OPENING}, "reward": 0.5, "info": {"ok": True, "shop": "books", "user": "ada"}}
    [trace] = read(record, columns={role: "info.ok", "events": "log.turns", "task": "info.shop", "param": "info.user"})
    assert trace == Trace(["end"], "goal", "books", params={"info.user": "ada"})


def test_ignoring_leaves_out_a_call_with_all_that_is_its_own_or_a_key(read):
    record = run(calls(call("think", arguments={"of": "x"})), result("Error: x"), reward=1, task={"text": "Help"})
    [trace] = read(record, ignore=["think", "task"], relational=True)
    assert (trace.labels, trace.facts, trace.task) == ((set(), {"end"}), ((), ()), None)


@pytest.mark.parametrize("write", [dict, json.dumps, lambda arguments: json.dumps(json.dumps(arguments))])
def test_arguments_become_objects(read, write):
    arguments = {"to": "Oslo, (N)", "seats": 2.0, "legs": [{"no": 7}, {"no": 8}], "paid": True, "gift": None}
    arguments |= {"why": "so " * 40, "note": "a\nb", "name": " "}
    record = run(calls(call("book", arguments=write(arguments))), reward=1, params={"city": "Oslo, (N)"})
    [trace] = read(record, relational=True)
    assert trace.labels == ({"book"}, {"end"})
    expected = {"book.seats(2)", "book.legs.no(7)", "book.legs.no(8)", "book.paid(true)"}
    assert set(trace.facts[0]) == {*expected, f"book.to({trace.params['city']})"}


@pytest.mark.parametrize("arguments", ['{"to": "Os', "[1]", "Oslo", "[" * 5000])
def test_arguments_that_the_agent_wrote_wrongly_give_no_objects(read, arguments):
    record = run(calls(call("book", arguments=arguments), call("wait", "2", "")))
    assert read(record) == [Trace(steps("book wait end"), "goal")]
    with pytest.warns(InputWarning, match="runs.json:1: the arguments in message 3 are no JSON object"):
        assert read(record, relational=True)[0].facts == ((), (), ())


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (run(passed=True), "has no outcome. Its keys are 'messages', 'passed'.* --column outcome=KEY"),
        (run(reward=0.5), "'reward' is 0.5, but an outcome is 1 or 0"),
        (run(reward=float("nan"), status="success"), "'reward' is null or NaN"),
        (run(reward=[0, 1]), r"'reward' is \[0, 1\]"),
        (run(reward=0, status="success"), "'reward' and 'status' give different outcomes"),
        (run(reward=1, task="Please help. " * 10), "--ignore task"),
        (run(reward=1, task={"id": 1}), "--ignore task"),
        (run(result(id="7")), "message 3 is a result, but no call with the id '7'"),
        (run(calls(call("a")), result(), result()), "message 5 is a result"),
        (run(calls(call(""))), "a call in message 3 names no tool"),
        (run({"role": "model", "parts": []}), "message 3 has the role 'model'"),
        (run({"from": "gpt", "value": "Hi"}), r"missing required field `role` - at `messages\[2\]`"),
        (run({"role": "assistant", "content": [{"type": "tool_use", "name": "a"}]}), "message 3 has a 'tool_use'"),
        ({"messages": "[]", "reward": 1}, "Expected `array`, got `str` - at `messages`"),
        ({"turns": OPENING, "reward": 1}, "--column events=KEY"),
        (OPENING[0], "this is one message"),
    ],
)
def test_bad_runs_are_refused_with_their_line(read, record, cause):
    with pytest.raises(InputError, match=f"^runs.json:2: .*{cause}"):
        read(run(), record)


def test_a_frame_of_runs_is_refused_with_advice_that_works(tmp_path):
    frame = pytest.importorskip("pandas").DataFrame([run(calls(call("find")), result())])
    with pytest.raises(InputError, match="a chat log in each row"):
        rmlearn.read_traces(frame)
    frame.to_json(path := tmp_path / "runs.jsonl", orient="records", lines=True)
    assert rmlearn.read_traces(path)[0].labels == ({"find"}, {"end"})


def test_a_named_key_must_be_in_every_run(read):
    with pytest.raises(InputError, match=r"runs\.json:2: this run lacks the key 'passed'"):
        read(run(passed=True), run(), columns={"outcome": "passed"})


def test_a_machine_over_arguments_is_learned_and_its_file_says_how_to_read_the_log(cli):
    rng, runs = random.Random(0), []
    for _ in range(60):
        wanted, *_ = orders = [f"#{n}" for n in rng.sample(range(1000), 2)]
        made = [(rng.choice(["look", "refund"]), rng.choice(orders)) for _ in range(rng.randint(1, 3))]
        messages = [calls(call(tool, arguments=json.dumps({"order": order}))) for tool, order in made]
        runs.append(run(*messages, passed=("refund", wanted) in made, wanted=wanted))
    Path("runs.jsonl").write_text(as_lines(runs))
    options = "--relational", "--column", "outcome=passed", "--column", "param=wanted", "--minimize", "size"
    fitted = cli("fit", "runs.jsonl", *options, "-o", "m.json")
    assert (fitted.exit_code, "Warning" in fitted.stderr) == (0, False)
    assert "refund.order($wanted)" in rmlearn.to_text(rmlearn.load("m.json"))
    assert cli("verify", "m.json", "runs.jsonl").exit_code == 0
