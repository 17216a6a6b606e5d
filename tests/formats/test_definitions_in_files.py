"""The definitions in a machine file, and the labels that they give."""

import copy
from dataclasses import replace

import pytest
from support import ROOT

import rmlearn
from rmlearn import InputError, Term, Trace
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.notation import LOGIC, term_text

TEXT = (ROOT / "tests" / "data" / "version-3.json").read_text(encoding="utf-8")
BAKE, UNTIDY = rmlearn.from_json(TEXT), "some X Y: wanted(X,Y) & !on(X,Y)"
STEPS = [
    {"heat": 81, "open(red)": True, "wanted(a,b)": True, "near(a,b)": True, "draught": 0.3},
    {"heat": 30, "open(red)": True, "wanted(a,b)": True, "on(a, b)": True, "draught": 0.3, "debug_x": 7},
    {"heat": 1, "door": 1, "open(blue)": True, "draught": 0.1},
]
TRACE = Trace(STEPS, "goal", rewards=[-0.1, -0.1, 4.2], params={"first": "red"})


def test_a_stored_machine_judges_raw_traces():
    assert rmlearn.verify(BAKE, [TRACE]).ok
    assert not rmlearn.verify(BAKE, [replace(TRACE, params={"first": "green"})]).ok
    assert rmlearn.verify(BAKE, [Trace([["heat > 80"]], "incomplete", labelled=True)]).ok


def test_steps_get_the_same_labels_one_by_one():
    expected = [{"heat > 80", "open($first)", UNTIDY}, {"open($first)"}, {"heat < 30", "door"}]
    labeller = copy.deepcopy(Labeller.of(BAKE))
    assert [labeller.label(step, TRACE.params) for step in STEPS] == expected
    assert [step.label for step in rmlearn.explain_trace(BAKE, TRACE).steps] == expected


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (replace(TRACE, params={}), "the parameter 'first' is missing"),
        (Trace(["door"], "goal", params=TRACE.params), "the reading 'heat' is missing"),
        (Trace([{"heat": 3, "on(a)": True}], "goal", params=TRACE.params), "the relation 'on' has two arities"),
    ],
)
def test_a_trace_must_have_what_the_guards_read(trace, cause):
    with pytest.raises(InputError, match=f"traces:1: {cause}"):
        rmlearn.verify(BAKE, [trace])


def test_a_task_needs_and_keeps_only_its_own_definitions():
    assert list(BAKE.select("stack").definitions) == ["open($first)", UNTIDY]
    assert rmlearn.flatten(BAKE).definitions == BAKE.definitions
    assert rmlearn.verify(BAKE, [Trace(["open(red)"], "goal", "stack", params=TRACE.params)]).ok


def test_a_file_written_by_hand_need_not_say_how_to_read():
    reading = rmlearn.from_json(TEXT.replace('"relational": true, "readings": ["*"],', "")).reading
    assert (reading.relational, reading.readings) == (True, ("heat",))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"kind": "threshold"', '"kind": "cut"', "definition 'heat < 30': it needs a \"kind\""),
        ('{"kind": "relational"}', "[]", 'it needs a "kind"'),
        ('"above": 80.0', '"above": 81', "definition 'heat > 80'"),
        ('"above": 80.0', '"above": "hot"', "definition 'heat > 80': Expected"),
        ("wanted(X,Y) & !on(X,Y)", "wanted(X,Y) & !on(X, Y)", r"!on\(X,Y\)"),
        ("open($first)", "open($first", "definition 'open"),
        ("open($first)", "on($first)", "the relation 'on' two arities"),
        ("open($first)", f"open({'x' * 10_000})", "more than 10,000 characters in a definition"),
        ('"relational": true', '"probabilities": true', "--probabilities does not work with"),
    ],
    ids=range(9),
)
def test_a_faulty_definition_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(InputError, match=cause):
        rmlearn.from_json(TEXT.replace(old, new))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("heat < -2.5", "heat ≥ -2.5"),
        ("pole angle > 1", '"pole angle" ≤ 1'),
        ("open($first)", "¬open($first)"),
        (UNTIDY, "¬(some X Y: wanted(X,Y) ∧ ¬on(X,Y))"),
        ('at("a & !b")', '¬(at("a & !b"))'),
        ("paper (library)", '¬"paper (library)"'),
    ],
)
def test_guards_print_as_people_write_them(name, text):
    assert term_text(Term.of({name: False}), LOGIC) == text
