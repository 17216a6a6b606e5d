"""Running and inspecting machines whose propositions are defined on raw steps."""

import json
from dataclasses import replace
from itertools import product

import pytest
from support import all_labels, machine, write_traces

import rmlearn
from rmlearn import Edge, Guard, InputError, Library, Machine, Runner, Trace, compare, explain, sample
from rmlearn.analysis.possibility import Possibility
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold


def defined(text, **meanings):
    """A machine in which these propositions stand for definitions."""
    parsed = {k: Conjunction.parse(v) if "(" in v else Threshold.parse(v, (0.5, 2.5)) for k, v in meanings.items()}

    def renamed(guard):
        return Guard.of(*({meanings.get(name, name): v for name, v in term.literals.items()} for term in guard.terms))

    plain = machine(text)
    edges = tuple(replace(edge, guard=renamed(edge.guard)) for edge in plain.edges)
    return Library({"t": replace(plain, edges=edges)}, "t", definitions={each.name: each for each in parsed.values()})


KILN = defined("u0 u1 hot; u1 accept !warm&door", hot="x > 2", warm="x > 1")
DOORS = defined("u0 u1 first; u1 accept any&!first", first="open($first)", any="some X: open(X)")
FACTS = all_labels(["p(a)", "p(b)", "p(c)", "q(a)", "q(b)", "q(c)"])


def test_the_runner_reads_readings():
    runner = Runner(KILN)
    assert [runner.step({"x": x, "door": True}).state for x in (1.5, 2.5, 1.5, 1)] == [0, 1, 1, 2]
    assert runner.transition(0, {"x": 3}).state == 1
    with pytest.raises(InputError, match="reading 'x' is missing"):
        runner.transition(0, ["door"])


def test_the_runner_takes_parameters_at_reset():
    runner = Runner(DOORS)
    for first, states in (("red", [1, 1, 2]), ("blue", [0, 0, 1])):
        runner.reset(params={"first": first})
        assert [runner.step([f"open({door})"]).state for door in ("red", "red", "blue")] == states
    with pytest.raises(InputError, match="parameter 'first' is missing"):
        runner.reset()


@pytest.mark.parametrize(
    ("texts", "raw_steps"),
    [
        (["x > 1", "x < 1", "x > 2", "x < 3", "y > 1"], [{"x": x / 2, "y": y} for x in range(8) for y in (0, 2)]),
        (["p($k)", "some X: p(X)", "some X: p(X) & q(X)", "some X: p(X) & !q(X)", "q(b)"], FACTS),
    ],
)
def test_a_label_is_possible_if_some_raw_step_has_it(texts, raw_steps):
    meanings = dict(zip("vwxyz", texts, strict=True))
    world = defined("u0 accept " + "&".join(meanings), **meanings)
    labeller, possible = Labeller.of(world), Possibility((world, ["t"]))
    seen = {labeller.label(step, {"k": k}) for step, k in product(raw_steps, "ab")}
    assert {label for label in all_labels(texts) if possible.nearest(label) == label} == seen


def test_labels_that_cannot_occur_make_no_difference():
    spelt_out = defined("u0 u1 hot&warm; u1 accept !warm&!hot&door", hot="x > 2", warm="x > 1")
    assert compare(KILN, spelt_out)
    assert compare(KILN, defined("u0 u1 warm; u1 accept !warm&door", warm="x > 1")).trace == ({"x > 1"}, {"door"})
    assert compare(DOORS, defined("u0 u1 first&any; u1 accept any&!first", first="open($first)", any="some X: open(X)"))


def test_only_labels_that_can_occur_are_offered():
    assert explain(KILN).tasks["t"].shortest_ways == [({"x > 1", "x > 2"}, {"door"})]
    assert all("x > 1" in label for trace in sample(KILN, 50) for label in trace.labels if "x > 2" in label)
    never = defined("u0 accept hot&!warm", hot="x > 2", warm="x > 1")
    assert explain(never).tasks["t"].steps is None and rmlearn.state_values(never) == [0, 0]


@pytest.mark.parametrize(
    ("world", "trace"),
    [
        (KILN, Trace([{"x": 1.5}, {"x": 2.5}, {"x": 0.5, "door": True}], "goal")),
        (DOORS, Trace(["open(red)", [], "open(blue)"], "goal", params={"first": "red"})),
    ],
)
def test_the_commands_read_raw_traces_and_print_what_verify_reads(cli, tmp_path, world, trace):
    rmlearn.save(world, "m.json")
    write_traces(tmp_path / "t.jsonl", [trace])
    text = cli("explain", "m.json", "t.jsonl", "--labels-from", "t.jsonl").stdout
    assert "takes 2 steps" in text and "Every trace fits." in text
    assert ("x > 2: any cut between 0.5 and 2.5 fits" in text) == (world is KILN)
    assert "The trace fits." in cli("explain", "m.json", "t.jsonl", "--line", 1).stdout
    questions = list(map(json.loads, cli("suggest", "m.json", "t.jsonl").stdout.splitlines()))
    answers = "\n".join(json.dumps(question | {"outcome": question["prediction"]}) for question in questions)
    for lines in (answers, cli("sample", "m.json", "-n", 20).stdout):
        assert json.loads(lines.splitlines()[0])["labelled"]
        assert cli("verify", "m.json", "-", input=lines).exit_code == 0


def test_no_question_about_labels_lets_the_solver_take_over_ctrl_c(monkeypatch):
    monkeypatch.delattr("pysat.solvers.Glucose4.solve")
    definitions = {name: Conjunction.parse(name) for name in ("at(home)", "some X: at(X)")}
    edge = Edge("u0", "accept", Guard.of({"at(home)": True, "some X: at(X)": False}))
    world = Library({"task": Machine(("u0", "accept"), "u0", "accept", None, (edge,))}, definitions=definitions)
    assert rmlearn.explain(world).tasks["task"].steps is None
