"""What to record next."""

import json
import random
import warnings
from dataclasses import replace

import pytest
from click.testing import CliRunner
from support import equivalent, guard, library, record, run, single_labels, steps, write_traces

import rmlearn
from rmlearn import Edge, InputError, InputWarning, Library, Machine, Runner, Trace, fit, suggest, verify
from rmlearn.analysis.verify import Judge
from rmlearn.cli.main import main
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.model.leniency import Leniency
from rmlearn.suggestions import asking, edits, table
from rmlearn.suggestions.crowd import Crowd
from rmlearn.suggestions.evidence import Evidence

pytestmark = pytest.mark.filterwarnings("ignore:.*too little to trust")

KEY_DOOR = library(task="u0 u1 key; u1 accept door")
PATROL = Library(
    {
        "task": Machine(
            ("u0", "u1"),
            "u0",
            None,
            None,
            (Edge("u0", "u1", guard("a"), reward=0.1), Edge("u1", "u0", guard("b"), reward=5)),
            idle_reward=-0.3,
        )
    },
    "task",
)


def episode(world, labels, task=None, may_end_early=False, paid=False):
    runner, rewards = Runner(world, task), []
    labels = steps(labels) if isinstance(labels, str) else labels
    for label in labels:
        rewards.append((result := runner.step(label)).reward)
        if result.done:
            break
    length = len(labels) if may_end_early else len(rewards)
    rewards += [0] * (length - len(rewards))
    return Trace(labels[:length], runner.outcome, runner.task, rewards if paid else None)


def taught(world, traces, **options):
    """The machines that come of answering every question."""
    traces = list(traces)
    for _ in range(20):
        learned = fit(traces, jobs=1).library
        if not (questions := suggest(learned, traces, **options)):
            return learned
        traces += [episode(world, question.labels, question.task) for question in questions]
    pytest.fail("the questions do not end")


def random_world(rng):
    targets = ["u0", "u1", "u2", "accept", "reject"]
    others = (f"u{state} {rng.choice(targets)} {name}&!{own}" for state, (own, name) in enumerate(["ab", "bc", "ca"]))
    part = "; ".join(["u0 u1 a; u1 u2 b; u2 accept c", *others])
    return library(part=part, task=rng.choice([part, "u0 u1 true part; u1 accept a"]))


def invoke(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


@pytest.mark.parametrize(
    ("truth", "start"),
    [
        pytest.param("u0 u1 a; u1 u2 b; u2 accept c", ["a b c"], id="a step that every episode took"),
        pytest.param("u0 u1 a; u0 u2 b&!a; u1 accept b; u2 accept a", ["a b", "b a"], id="both, or either twice"),
        pytest.param("u0 u1 a; u1 accept b; u1 reject c&!b", ["c a b", "b a b", "c b"], id="fatal in one state"),
        pytest.param("u0 u1 a; u1 accept b; u1 u0 c&!b", ["c a b", "b a b", "c b"], id="a setback"),
        pytest.param("u0 accept a; u0 u1 b&!a; u1 accept a|c", ["a", "c b a", "c c b b"], id="a hidden second way"),
        pytest.param("u0 u1 d; u0 u2 a&!d; u1 u2 b; u2 accept c", ["a c", "c d b c", "b c"], id="a longer second way"),
    ],
)
def test_answers_lead_to_the_truth(truth, start):
    world = library(task=truth)
    traces = [episode(world, text) for text in start]
    labels = {label for trace in traces for label in trace.labels}
    assert not equivalent(fit(traces, minimize="size", jobs=1).library, world, labels)
    assert equivalent(taught(world, traces, solver=False), world, labels)


def test_answers_lead_to_the_truth_of_a_hierarchy():
    world = library(part="u0 u1 a; u1 accept b", task="u0 u1 true part; u1 u2 true part; u2 accept c")
    traces = [episode(world, "c a b", "part"), episode(world, "a b a b c")]
    learned = taught(world, traces)
    assert all(equivalent(learned, world, single_labels("abc")[1:], task) for task in world.machines)


@pytest.mark.parametrize("seed", range(7))
def test_questions_are_new_use_seen_labels_and_are_predicted_rightly(seed):
    world = random_world(random.Random(seed))
    traces = record(world, [*single_labels("abc"), frozenset("ab")], count=6, seed=seed)
    seen = {label for trace in traces for label in trace.labels}
    questions = suggest(world, traces, count=200, solver=seed < 3)
    assert 0 < len(questions) == len({question.labels for question in questions}) < 200
    for question in questions:
        assert set(question.labels) <= seen
        assert run(world, question.labels) == (question.prediction, len(question.labels))
        assert all(trace.labels[: len(question.labels)] != question.labels for trace in traces)
    rest = suggest(world, [*traces, *(episode(world, question.labels) for question in questions)], solver=False)
    assert (rest, rest.settled, rest.cut_short) == ([], ["task"], [])


def as_library(cells, rival):
    """A rival as an ordinary machine, so that `verify` can judge it."""
    names = frozenset().union(*cells.alphabet)
    name = {ACCEPT: "accept", REJECT: "reject"} | {n: f"u{n}" for n in range(2 * len(cells.rows))}
    edges = []
    for state in range(2 * len(cells.rows)):
        for letter, label in enumerate(cells.alphabet):
            target, reward = rival.effect(cells, state, letter)
            when = rmlearn.Guard.of({proposition: proposition in label for proposition in names})
            edges.append(Edge(name[state], name[target], when, reward=reward if cells.has_rewards else None))
    return Library({"task": Machine(tuple(name.values()), "u0", "accept", "reject", tuple(edges))}, "task")


@pytest.mark.parametrize("world", [library(task="u0 u1 a; u1 accept b; u1 reject c&!b"), PATROL])
@pytest.mark.parametrize("paid", [False, True])
@pytest.mark.parametrize("fixed_horizon", [False, True])
def test_the_rivals_that_survive_are_those_that_verify_accepts(world, paid, fixed_horizon):
    rng, labels = random.Random(1), single_labels("abc")
    texts = ["c a - b a", "a c b", *(rng.choices(labels, k=4) for _ in range(2))]
    traces = [episode(world, text, may_end_early=fixed_horizon, paid=paid) for text in texts]
    assert_survivors_are_those_that_verify_accepts(world, traces, labels, fixed_horizon)


def assert_survivors_are_those_that_verify_accepts(world, traces, labels, fixed_horizon):
    paid = traces[0].rewards is not None
    cells = table.Table(world, "task", labels, paid, Leniency(fixed_horizon=fixed_horizon))
    evidence = Evidence(cells, traces, Judge(world, "task", cells.leniency, traces))
    rivals = [*edits.redirected(cells, evidence, random.Random(1)), *edits.with_memory(cells)]
    rivals += edits.with_a_hidden_step(cells)
    crowd = Crowd(cells, rivals, Budget(Clock()))
    crowd.face(evidence.requirements)
    expected = [verify(as_library(cells, rival), traces, fixed_horizon=fixed_horizon).ok for rival in rivals]
    assert [bool(crowd.alive >> index & 1) for index in range(len(rivals))] == expected
    assert len(set(expected)) == 2


@pytest.mark.parametrize("removed", ["repeats_removed", "empty_steps_removed"])
@pytest.mark.parametrize("fixed_horizon", [False, True])
def test_a_rival_that_a_removed_step_would_move_is_refuted(removed, fixed_horizon):
    traces = [replace(episode(KEY_DOOR, text), **{removed: True}) for text in ["door key coin door", "coin key"]]
    assert_survivors_are_those_that_verify_accepts(
        KEY_DOOR, traces, single_labels(["key", "door", "coin"]), fixed_horizon
    )


def test_a_reward_that_is_logged_at_the_horizon_refutes_rivals():
    edges = Edge("u0", "u1", guard("a"), reward=2), Edge("u1", "accept", guard("b"), reward=5)
    world = Library({"task": Machine(("u0", "u1", "accept"), "u0", "accept", None, edges)}, "task")
    traces = [Trace(steps("c a b c c"), "goal", rewards=[0, 2, 0, 0, 5])]
    assert_survivors_are_those_that_verify_accepts(world, traces, single_labels("abc"), fixed_horizon=True)


def test_a_rival_of_the_same_size_is_found_by_the_solver_alone():
    traces = [Trace(steps("key,coin door"), "goal"), Trace(steps("door door"), "incomplete")]
    found, without = (suggest(KEY_DOOR, traces, labels=["coin"], solver=solver) for solver in (True, False))
    assert found[0].reason == "rival"
    assert found[0].explanation.endswith("it has size 4, and the machine 4")
    assert not any("has size" in question.explanation for question in without)


def test_untried_steps_are_named():
    traces = [episode(KEY_DOOR, text) for text in ["door lava key key door", "key door", "lava door", "key key"]]
    named = {
        (question.labels[step - 1], label, state)
        for question in suggest(KEY_DOOR, traces, count=50)
        for step, label, state in question.untried
    }
    assert named == {(frozenset(["lava"]), frozenset(["lava"]), "u1")}
    first = next(question for question in suggest(KEY_DOOR, traces, solver=False) if question.reason == "untried")
    assert first.explanation.startswith("no trace tried {lava} in u1 (step ")


def test_further_labels_are_used_only_if_given():
    traces = [episode(KEY_DOOR, "key door")]
    for labels in ([], ["lava"]):
        used = {label for question in suggest(KEY_DOOR, traces, labels=labels) for label in question.labels}
        assert used == {frozenset([name]) for name in ["key", "door", *labels]}


def test_fewer_questions_are_the_first_of_more():
    traces = [episode(KEY_DOOR, "coin lava - key door")]
    assert suggest(KEY_DOOR, traces, count=2) == suggest(KEY_DOOR, traces, count=5)[:2]


def test_rewards_are_predicted_and_questioned_if_the_traces_record_them():
    traces = [episode(PATROL, "b a b", paid=True)]
    questions = suggest(PATROL, traces, count=50)
    assert all(q.predicted_rewards == episode(PATROL, q.labels, paid=True).rewards for q in questions)
    assert {(label, state) for q in questions for _, label, state in q.untried} == {(frozenset("a"), "u1")}
    assert "rewards" not in json.loads(questions[0].to_line())
    assert suggest(PATROL, traces + [episode(PATROL, q.labels, paid=True) for q in questions]).settled == ["task"]
    assert {q.predicted_rewards for q in suggest(PATROL, [episode(PATROL, "b a b")])} == {None}


@pytest.mark.parametrize(("error", "tolerance"), [(1e-8, 0), (0.05, 0.1), (1.5, 2)])
def test_measured_rewards_fit(error, tolerance):
    trace = episode(PATROL, "b a b", paid=True)
    trace = replace(trace, rewards=[reward + error for reward in trace.rewards])
    with warnings.catch_warnings(action="error"):
        assert suggest(PATROL, [trace], reward_tolerance=tolerance)


def test_a_fixed_horizon_leaves_open_when_the_goal_came():
    traces = [episode(KEY_DOOR, "key door coin", may_end_early=True)]
    with pytest.warns(InputWarning, match="--fixed-horizon"):
        suggest(KEY_DOOR, traces)
    with warnings.catch_warnings(action="error"):
        questions = suggest(KEY_DOOR, traces, count=50, fixed_horizon=True)
    too_soon = library(task="u0 accept key")
    assert verify(too_soon, traces, fixed_horizon=True).ok
    traces += [episode(KEY_DOOR, question.labels, may_end_early=True) for question in questions]
    assert not verify(too_soon, traces, fixed_horizon=True).ok
    assert suggest(KEY_DOOR, traces, fixed_horizon=True, solver=False).settled == ["task"]


def test_misjudged_traces_are_named_and_not_asked_again():
    traces = [episode(KEY_DOOR, "key door"), Trace(["door"], "goal")]
    with pytest.warns(InputWarning, match="misjudges 1 of 2 traces, first traces:2"):
        questions = suggest(KEY_DOOR, traces, count=50)
    assert questions
    assert all(question.labels[0] != {"door"} for question in questions)
    with warnings.catch_warnings(action="error"):
        assert suggest(KEY_DOOR, traces, count=50, noise=0.5) == questions


def test_a_search_that_is_cut_short_is_not_called_settled(monkeypatch):
    traces = [episode(KEY_DOOR, "key door")]
    traces += [episode(KEY_DOOR, question.labels) for question in suggest(KEY_DOOR, traces, count=50)]
    monkeypatch.setattr(asking, "_RIVALS_PER_CROWD", 1)
    monkeypatch.setattr(asking, "_WORK_PER_QUESTION", 0)
    result = suggest(KEY_DOOR, traces, solver=False)
    assert (result, result.settled, result.cut_short) == ([], [], ["task"])


@pytest.mark.parametrize(
    ("traces", "options", "message"),
    [
        ([], {}, "there are no traces"),
        ([Trace([], "incomplete")], {}, "have no steps"),
        ([Trace(["key"], "incomplete", "other")], {}, "no machine for the task 'other'"),
        ([Trace(["key"], "incomplete")], {"count": 0}, "at least 1"),
        ([Trace(["key"], "incomplete")], {"labels": "lava"}, "not the text 'lava'"),
    ],
)
def test_bad_input(traces, options, message):
    with pytest.raises(InputError, match=message):
        suggest(KEY_DOOR, traces, **options)


def test_a_machine_that_is_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 3)
    with pytest.raises(InputError, match="too large to question"):
        suggest(KEY_DOOR, [episode(KEY_DOOR, "key door")])


def test_the_output_is_refused_as_traces_until_it_has_outcomes(tmp_path):
    machine, asked = tmp_path / "machine.json", tmp_path / "asked.jsonl"
    traces = write_traces(tmp_path / "task.jsonl", [episode(KEY_DOOR, "key door")])
    assert invoke("fit", traces, "-o", machine, "--jobs", 1).exit_code == 0
    for _ in range(10):
        result = invoke("suggest", machine, traces, "-n", 3)
        if not result.stdout:
            break
        asked.write_text(result.stdout)
        refusal = invoke("fit", traces, asked)
        assert refusal.exit_code == 2
        assert "asked.jsonl:1" in refusal.stderr
        with traces.open("a") as file:
            for line in map(json.loads, result.stdout.splitlines()):
                outcome, length = run(KEY_DOOR, line["trace"])
                print(json.dumps(line | {"outcome": outcome, "trace": line["trace"][:length]}), file=file)
        assert invoke("fit", traces, "-o", machine, "--jobs", 1).exit_code == 0
    assert (result.exit_code, result.stderr.startswith("Nothing left to ask about 'task'")) == (0, True)
    assert equivalent(rmlearn.load(machine), KEY_DOOR, single_labels(["key", "door"])[1:])


def test_the_command_selects_tasks_and_takes_labels_from_other_traces(tmp_path):
    world = library(part="u0 accept a", task="u0 u1 true part; u1 accept b")
    rmlearn.save(world, machine := tmp_path / "machine.json")
    traces = write_traces(tmp_path / "runs.jsonl", [episode(world, "b a", "part"), episode(world, "a b")])
    other = write_traces(tmp_path / "other.jsonl", [Trace(["\x1b[0m"], "incomplete")])

    def lines(*options):
        return [json.loads(line) for line in invoke("suggest", machine, traces, *options).stdout.splitlines()]

    assert [line["task"] for line in lines("-n", 1)] == ["part", "task"]
    chosen = lines("--task", "task", "--labels-from", other)
    assert {line["task"] for line in chosen} == {"task"}
    assert any(["\x1b[0m"] in line["trace"] for line in chosen)
    assert "only once" in invoke("suggest", machine, "-", "--labels-from", "-").stderr
