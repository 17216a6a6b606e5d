import re
from xml.etree import ElementTree

import pydot
import pytest
from machine_samples import AWKWARD, chain_of, patrol
from support import ROOT, library

import rmlearn
from rmlearn import InputError
from rmlearn.formats.drawings import pictures
from rmlearn.formats.drawings.panels import panels
from rmlearn.model.notation import name_text, printable

LAVA = library(task="u0 u1 a&!l; u1 u2 b&!l; u2 accept c&!l; u0 reject l; u1 reject l; u2 reject l")


@pytest.fixture
def without_render(monkeypatch):
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)


def texts_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def arrows_of(world, **options):
    (panel,) = panels(world.machines, **options)
    name = {node.id: " ".join(node.lines) for node in panel.nodes}
    return {(name[arrow.source], name[arrow.target], "; ".join(arrow.lines)) for arrow in panel.arrows[1:]}


def test_dot_has_a_cluster_per_machine_and_tells_calls_and_ends_apart():
    world = library(low="u0 accept a|b; u0 reject c&!a&!b", top="u0 u1 !d low; u1 accept a&b|c")
    low, top = pydot.graph_from_dot_data(rmlearn.export(world))[0].get_subgraphs()
    assert [(c.get_name()[:7], c.get_label()) for c in (low, top)] == [("cluster", '"low"'), ("cluster", '"top"')]
    assert {node.get_shape() for node in low.get_nodes()} == {"point", None, "doublecircle", "octagon"}
    assert low.get_edges()[1].get_label() == '"a \N{LOGICAL OR} b"'
    assert [(e.get_style(), e.get_label()) for e in top.get_edges()[1:]] == [
        ("dashed", '"call low\\nif ¬d"'),
        (None, '"a ∧ b\\n\N{LOGICAL OR} c"'),
    ]


@pytest.mark.parametrize("world", [chain_of(AWKWARD), LAVA])
def test_dot_has_a_node_per_state_and_an_arrow_per_edge(world):
    (cluster,) = pydot.graph_from_dot_data(rmlearn.export(world))[0].get_subgraphs()
    machine = world.machines[world.root]
    assert (len(cluster.get_nodes()), len(cluster.get_edges())) == (len(machine.states) + 1, len(machine.edges) + 1)


def test_an_edge_that_every_state_has_is_drawn_once():
    way = {("u0", "u1", "a"), ("u1", "u2", "b"), ("u2", "goal", "c")}
    assert arrows_of(LAVA) == way | {("any state", "dead end", "l; (checked first)")}
    assert {("u0", "u1", "a ∧ ¬l"), ("u0", "dead end", "l")} < arrows_of(LAVA, every_edge=True)


def test_a_state_without_the_shared_edge_keeps_its_whole_guard():
    safe = [f"u{n} u{n + 1} a&!l; u{n} reject l" for n in range(5)]
    arrows = arrows_of(library(task="; ".join([*safe, "u5 accept a&!l"])))
    assert {("any state but u5", "dead end", "l; (checked first)"), ("u5", "goal", "a ∧ ¬l")} < arrows


def test_a_shared_conjunction_takes_no_literal_from_other_edges():
    world = library(task="; ".join(f"u{n} u{n + 1} a&!l; u{n} reject l&m" for n in range(3)))
    assert ("u0", "u1", "a ∧ ¬l") in arrows_of(world)


@pytest.mark.parametrize("format", ["text", "dot", "mermaid", "svg"])
def test_rewards_are_shown(format):
    shown = rmlearn.export(patrol(), format).replace("&#45;", "-")
    assert set(re.findall(r"pays ([-\d.]+)", shown)) == {"0.5", "1000001", "0", "2", "-1", "-0.25"}
    assert "pays" not in rmlearn.export(LAVA, format)


def test_svg_shows_awkward_names_as_they_are():
    names = [name for name in AWKWARD if name.strip(" ")]
    shown = texts_in(rmlearn.export(chain_of(names), "svg"))
    assert {*map(printable, names), *map(name_text, names)} - set(shown) == set()


def test_mermaid_holds_awkward_names_only_as_entities():
    labels = re.findall(r'\|"(.*)"\|', rmlearn.export(chain_of(AWKWARD), "mermaid"))
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels] == [
        name_text(name) for name in AWKWARD
    ]
    assert all(re.fullmatch(r"([^\W_]|[ ()]|#\d+;)*", label) for label in labels)


def test_mermaid_leaves_ordinary_names_readable():
    drawing = rmlearn.export(library(low="u0 accept has_key|x-1.5", top="u0 accept true low"), "mermaid")
    assert 'm0_0 -->|"has_key \N{LOGICAL OR} x-1.5"| m0_1' in drawing
    assert 'm1_0 -.->|"call low"| m1_1' in drawing


@pytest.mark.parametrize(("name", "start"), [("m.png", b"\x89PNG"), ("m.PDF", b"%PDF"), ("m.svg", b"<?xml")])
def test_pictures_need_no_program_on_the_path(cli, tmp_path, name, start):
    rmlearn.save(LAVA, "m.json")
    assert cli("export", "m.json", "-o", name, env={"PATH": ""}).exit_code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_without_the_extra_a_picture_is_refused_with_the_command(cli, tmp_path, without_render):
    rmlearn.save(LAVA, "m.json")
    result = cli("export", "m.json", "-o", "m.svg")
    assert (result.exit_code, (tmp_path / "m.svg").exists()) == (2, False)
    assert re.search(r"pip install .*\[render\]", result.stderr)


def test_a_picture_too_large_to_read_is_refused():
    with pytest.raises(InputError, match="at most 2,000 states"):
        rmlearn.export(chain_of([f"p{n}" for n in range(pictures.MAX_ARROWS)]), "svg")


def test_a_layout_that_takes_too_long_is_stopped():
    with pytest.raises(InputError, match="no layout within"):
        pictures.to_picture(panels(LAVA.machines), "svg", seconds=0.001)


@pytest.mark.parametrize("shown", [LAVA, LAVA.machines["task"]])
def test_notebooks_get_a_picture_and_a_listing(shown):
    bundle = shown._repr_mimebundle_()
    assert "any state" in texts_in(bundle["image/svg+xml"])
    assert "u0 -> reject  l" in bundle["text/plain"]


def test_notebooks_get_mermaid_without_the_extra(without_render):
    assert LAVA._repr_mimebundle_()["text/vnd.mermaid"] == rmlearn.export(LAVA, "mermaid")


def test_the_picture_of_a_crate_is_of_what_is_learned(crafting):
    drawn = rmlearn.export(crafting.library, "svg", task="crate")
    assert sorted(texts_in((ROOT / "docs" / "crate.svg").read_bytes())) == sorted(texts_in(drawn))
