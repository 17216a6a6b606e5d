"""Verdicts, doubts and assumed steps: in the file, in other forms of a machine, and wherever it is shown."""

import json
from dataclasses import replace

import jsonschema
import pytest
from machine_samples import tech_tree
from support import ROOT

import rmlearn
from rmlearn.formats.abridging import ABOUT_ASSUMED
from rmlearn.formats.machine_json import machine_schema

PATH = ROOT / "tests" / "data" / "version-1-verdict.json"
TEXT = PATH.read_text(encoding="utf-8")
PICKAXE = rmlearn.from_json(TEXT)


def assumed_events(world):
    edges = (edge for machine in world.machines.values() for edge in machine.edges if edge.assumed)
    return {frozenset.intersection(*(term.present for term in edge.guard.terms)) for edge in edges}


def recipe():
    """Of its events, only `ore` is assumed."""
    world = tech_tree({"ore": [], "coal": [], "wood": [], "iron": ["ore", "coal"]}, fatal=None)
    machines = {name: replace(machine, invented=name != "top") for name, machine in world.machines.items()}
    machines["ore"] = replace(machines["ore"], edges=(replace(machines["ore"].edges[0], assumed=True),))
    return replace(world, machines=machines)


def test_a_stored_verdict_opens_whole():
    fit = PICKAXE.machines["pickaxe"].fit
    assert fit.verdict == "open" and fit.doubts[0].labels == (frozenset(["wood"]), frozenset(["make"]))
    assert assumed_events(PICKAXE) == {frozenset(["table"])}
    closed = json.loads(machine_schema())
    for part in (closed, closed["$defs"]["fit"], closed["$defs"]["doubt"]):
        part["additionalProperties"] = False
    jsonschema.validate(json.loads(TEXT), closed)


def test_an_edge_that_was_edited_is_no_longer_assumed():
    assert not assumed_events(rmlearn.from_json(TEXT.replace('"table": true', '"bench": true', 1)))


def test_flattening_keeps_the_verdict_and_drops_the_bound():
    paying = rmlearn.from_json(TEXT.replace('"edges"', '"rewards": {"step": -1}, "edges"'))
    flat = rmlearn.from_json(rmlearn.export(paying, "json", flat=True))
    fit = flat.machines["pickaxe"].fit
    assert (fit.verdict, len(fit.doubts), fit.proved) == ("open", 1, False)
    assert assumed_events(flat) == {frozenset(["table"])}


def test_marks_survive_flattening_and_factoring():
    flat = rmlearn.flatten(recipe())
    assert all("ore" in events for events in assumed_events(flat)) and frozenset(["ore"]) in assumed_events(flat)
    factored = rmlearn.factor(flat, labels=[[], ["ore"], ["coal"], ["wood"], ["iron"]])
    assert len(factored.machines) > 1 and assumed_events(factored) == {frozenset(["ore"])}


@pytest.mark.parametrize("format", ["text", "dot", "mermaid", "svg"])
@pytest.mark.parametrize("world", [PICKAXE, recipe()], ids=["flat", "recipe"])
def test_drawings_mark_the_one_assumed_step_and_say_what_that_means(world, format):
    text = rmlearn.export(world, format)
    assert text.count("(assumed)") == 1 and ABOUT_ASSUMED[-28:] in text


@pytest.mark.parametrize("format", ["text", "dot", "mermaid"])
def test_without_assumed_steps_there_is_no_legend(format):
    assert "assumed" not in rmlearn.export(tech_tree({"a": [], "b": []}), format)


def test_explain_shows_the_verdict_and_the_assumed_steps(cli):
    text = cli("explain", PATH).stdout
    assert "2. reaches u2 after seeing table (assumed)" in text and "after seeing wood\n" in text
    assert "Its verdict is open" in text and "{wood} {make}: this machine says incomplete." in text
    assert "in u1: table without lava, which leads to u2" in text
    report = json.loads(cli("explain", PATH, "--json").stdout)
    assert report["tasks"]["pickaxe"]["doubts"] == json.loads(TEXT)["machines"]["pickaxe"]["fit"]["doubts"]
    assert [(edge["machine"], edge["from"]) for edge in report["assumed"]] == [("pickaxe", "u1")]
