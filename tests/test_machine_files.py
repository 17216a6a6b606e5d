import json
import shutil
import subprocess
from xml.etree import ElementTree

import pydot
import pytest
from hypothesis import given
from strategies import hierarchies
from support import ROOT, library

import rmlearn
from rmlearn import Edge, Guard, InputError, Library, Machine

AWKWARD = [
    "room:1",
    "NODE",
    "a|b",
    'say "hi"',
    "back\\",
    "\\N",
    "!not",
    "clé",
    "<b>",
    "&amp;",
    "two\nlines",
    "",
    "true",
]


def awkward_library():
    states = (*AWKWARD, "accept")
    edges = tuple(Edge(name, states[n + 1], Guard.of({name: True})) for n, name in enumerate(AWKWARD))
    return Library({'graph: "x"': Machine(states, states[0], "accept", None, edges)}, 'graph: "x"')


@given(hierarchies())
def test_a_library_survives_the_file(world):
    assert rmlearn.from_json(rmlearn.to_json(world)) == world


def test_proofs_and_awkward_names_survive_the_file(crafting, tmp_path):
    for world in (crafting.library, awkward_library()):
        rmlearn.save(world, tmp_path / "m.json")
        assert rmlearn.load(tmp_path / "m.json") == world


def test_a_file_of_version_1_opens_whole():
    text = (ROOT / "tests" / "data" / "version-1.json").read_text(encoding="utf-8")
    assert json.loads(rmlearn.to_json(rmlearn.from_json(text)))["machines"] == json.loads(text)["machines"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2 is newer"),
        ('"version": 1', '"version": "1"', "whole number"),
        ("rmlearn-machine", "other", "not a machine file"),
        ('"root": "nails"', '"root": "tacks"', "root 'tacks' is not one of"),
        ('"to": "has-ore"', '"to": "nowhere"', "machine 'ingot': .*unknown state 'nowhere'"),
        ('"initial": "start"', '"initial": "nowhere"', "initial state 'nowhere' is an unknown state"),
        ('"initial": "start"', '"initial": "done"', "both initial and accepting"),
        ('"call": "ingot"', '"call": "gold"', "calls 'gold', which is not one of"),
        ('"call": "ingot"', '"cal": "ingot"', "unknown field `cal`"),
        ('{"ore": true}]', '{"ore": true}], "call": "nails"', "recursive"),
        ('"from": "has-ore"', '"from": "empty-handed"', "overlap in state 'empty-handed'"),
        ('"from": "has-ore"', '"from": "done"', "an edge leaves 'done'"),
        ('"has-ore", "done"]', '"has-ore", "done", "done"]', "listed twice"),
        ('{"ore": true}', '{"ore": "yes"}', "Expected `bool`"),
        ('{"ore": true}', '{"ore": true, "ore": false}', "'ore' appears twice"),
        ('{"ore": true}]', '{"ore": true}], "reward": NaN', "not a finite number"),
        ('"root": "nails",', '"root": "nails"', "line 5, column 3"),
    ],
)
def test_a_faulty_machine_is_exit_2_with_the_cause(cli, tmp_path, old, new, cause):
    (tmp_path / "m.json").write_text((ROOT / "examples" / "handwritten.json").read_text().replace(old, new))
    with pytest.raises(InputError, match=f"m.json: .*{cause}"):
        rmlearn.load("m.json")
    assert cli("export", "m.json").exit_code == 2


def test_a_byte_order_mark_is_no_obstacle():
    text = (ROOT / "examples" / "handwritten.json").read_text()
    assert rmlearn.from_json(text.encode("utf-8-sig")) == rmlearn.from_json(text)


def test_export_covers_a_task_and_what_it_calls(crafting):
    exported = rmlearn.from_json(rmlearn.export(crafting.library, "json", task="nails"))
    assert (exported.root, list(exported.machines)) == ("nails", ["ingot", "nails"])


def test_dot_has_a_cluster_per_machine_and_tells_calls_and_ends_apart():
    world = library(low="u0 accept a|b; u0 reject c&!a&!b", top="u0 u1 !d low; u1 accept a")
    low, top = pydot.graph_from_dot_data(rmlearn.export(world))[0].get_subgraphs()
    assert [(c.get_name()[:7], c.get_label()) for c in (low, top)] == [("cluster", '"low"'), ("cluster", '"top"')]
    assert {node.get_shape() for node in low.get_nodes()} == {"point", None, "doublecircle", "octagon"}
    assert low.get_edges()[1].get_label() == '"a\\n\N{LOGICAL OR} b"'
    assert [(e.get_style(), e.get_label()) for e in top.get_edges()[1:]] == [
        ("dashed", '"call low\\nif ¬d"'),
        (None, '"a"'),
    ]


def test_awkward_names_do_not_change_the_shape_of_the_drawing():
    (cluster,) = pydot.graph_from_dot_data(rmlearn.export(awkward_library()))[0].get_subgraphs()
    assert (len(cluster.get_nodes()), len(cluster.get_edges())) == (len(AWKWARD) + 2, len(AWKWARD) + 1)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_awkward_names_as_they_are():
    drawing = rmlearn.export(awkward_library()).encode()
    svg = subprocess.run(["dot", "-Tsvg"], input=drawing, capture_output=True, check=True).stdout
    shown = {element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {name.replace("\n", "\\n") for name in AWKWARD if name} | {'graph: "x"', '"true"', '"a|b"'} <= shown
