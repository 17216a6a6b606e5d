"""What listings and pictures leave out, put inside their callers, or say only once."""

import json
import random
import runpy
from dataclasses import replace
from itertools import combinations, pairwise

import pygraphviz
import pytest
from machine_samples import chain_of, patrol, tech_tree
from strategies import PROPOSITIONS, parallel_hierarchy
from support import ROOT, all_labels, library

import rmlearn
from rmlearn import Edge, Guard, Library, Machine
from rmlearn.formats.abridging import SHORTENED, with_short_guards
from rmlearn.formats.drawings.dot import to_dot
from rmlearn.formats.drawings.panels import panels
from rmlearn.model.exclusive import exclusive_groups
from rmlearn.model.guards import Term
from rmlearn.model.library import start_of
from rmlearn.model.machines import Tariff


def invented(world):
    """All but the root."""
    machines = {name: replace(machine, invented=name != world.root) for name, machine in world.machines.items()}
    return replace(world, machines=machines)


def links(panel):
    name = {node.id: " ".join(node.lines) or node.id.rpartition("_")[2] for node in panel.nodes}
    return sorted(f"{name[arrow.source]} > {name[arrow.target]}" for arrow in panel.arrows[1:])


TOOLS = invented(tech_tree({"wood": [], "ore": [], "axe": ["wood"], "pick": ["ore", "wood", "axe"], "boat": ["wood"]}))
ROUNDS = "; ".join(f"u{2 * n} u{2 * n + 1} true part; u{2 * n + 1} u{2 * n + 2} address{n}" for n in range(10))
DELIVERIES = invented(
    library(nut="u0 accept nut", bolt="u0 accept bolt", part="u0 u1 true nut bolt; u1 accept bench", top=ROUNDS)
)


def test_prerequisites_are_one_graph_between_a_fork_and_a_join():
    (panel,) = panels(TOOLS)
    ways = ["u0 fork wood axe pick join goal", "fork ore pick", "wood boat join"]
    expected = [f"{a} > {b}" for way in ways for a, b in pairwise(way.split())]
    assert links(panel) == sorted([*expected, "anywhere > dead end"])
    assert "lava" not in str([node.lines for node in panel.nodes])


def test_an_event_that_is_awaited_from_two_moments_is_two_boxes():
    world = invented(library(a="u0 accept a", b="u0 u1 b; u1 accept true a", top="u0 accept true a b"))
    assert [node.lines for node in panels(world)[0].nodes].count(["a"]) == 2


def test_a_part_that_is_called_many_times_has_a_panel_and_a_long_chain_has_rows():
    part, top = panels(DELIVERIES)
    assert part.title == ["part (invented)"]
    assert {"fork > nut", "bolt > join", "join > u1"} < set(links(part))
    rows = [node for node in top.nodes if node.kind == "dots"]
    assert len(rows) >= 2
    assert len(top.arrows) == 21 + len(rows)


def test_dot_keeps_every_machine_and_has_a_box_for_each_callee():
    graph = pygraphviz.AGraph(string=rmlearn.export(TOOLS))
    assert len(graph.subgraphs()) == 6
    assert {"call pick", "call boat"} < {node.attr["label"] for node in graph.nodes()}
    assert rmlearn.export(TOOLS, "mermaid").count(":::bar") == 2


def test_a_dead_end_that_one_callee_lacks_is_not_said_of_all():
    world = invented(library(a="u0 accept a", b="u0 accept b&!l; u0 reject l", top="u0 accept true a b"))
    assert "anywhere" not in rmlearn.export(world, "mermaid")
    assert "u0 -> reject  l" in rmlearn.to_text(world)


def test_the_listing_gives_an_invented_chain_one_line():
    lines = [" ".join(line.split()) for line in rmlearn.to_text(TOOLS).splitlines()]
    assert "pick: call ore, wood and axe in parallel, then pick" in lines
    assert sum("lava" in line for line in lines) == 1
    assert rmlearn.export(TOOLS, "text", every_edge=True).count("-> reject") == 9


@pytest.mark.parametrize("format", ["text", "dot", "mermaid"])
def test_a_tariff_is_stated_once(format):
    top = replace(TOOLS.machines["top"], tariff=Tariff(-1, 20, -5))
    shown = rmlearn.export(replace(TOOLS, machines={**TOOLS.machines, "top": top}), format)
    assert shown.count("pays") == shown.count("pays -1 a step, 20 at the goal, -5 at a dead end") == 1


def test_short_guards_are_right_on_the_labels_seen():
    def applying(world, machine, label):
        edges = (e for e in machine.edges if e.guard.holds(label) and start_of(e.call, world.starts).holds(label))
        return [(edge.source, edge.target, edge.call) for edge in edges]

    shortened = 0
    for seed in range(60):
        seen = random.Random(seed).sample(all_labels(PROPOSITIONS), 3)
        world = replace(parallel_hierarchy(seed), exclusive=exclusive_groups(seen, PROPOSITIONS))
        for name, short in with_short_guards(world.machines, world).items():
            shortened += short != world.machines[name]
            assert all(applying(world, short, label) == applying(world, world.machines[name], label) for label in seen)
    assert shortened > 10


@pytest.mark.parametrize("format", ["text", "mermaid"])
def test_short_guards_are_announced_once_and_the_exact_ones_are_a_flag_away(format):
    world = library(taxi="u0 u1 pickup; u0 u0 dropoff&!pickup; u1 accept dropoff&!full&!pickup")
    world = rmlearn.from_json(rmlearn.to_json(replace(world, exclusive=(("dropoff", "pickup"),))))
    short, exact = (rmlearn.export(world, format, every_edge=flag) for flag in (False, True))
    assert [short.count(text) for text in (SHORTENED, "pickup", "full")] == [1, 1, 1]
    assert [exact.count(text) for text in (SHORTENED, "pickup", "full")] == [0, 3, 1]


def overlapping_labels(world):
    """Graphviz says where it draws each line of text, how wide it is, and in what size."""
    graph = pygraphviz.AGraph(string=to_dot(panels(world), for_picture=True))
    drawing, lines = json.loads(graph.draw(format="json", prog="dot")), []
    for owner, thing in enumerate([drawing, *drawing["objects"], *drawing["edges"]]):
        for step in thing.get("_ldraw_", ()):
            if step["op"] == "F":
                size = step["size"]
            elif step["op"] == "T":
                (x, y), width = step["pt"], step["width"]
                left = x - width * {"l": 0, "c": 0.5, "r": 1}[step["align"]]
                lines.append((owner, step["text"], left, left + width, y - 0.2 * size, y + 0.8 * size))
    assert lines
    pairs = ((a, b) for a, b in combinations(lines, 2) if a[0] != b[0])
    return [(a[1], b[1]) for a, b in pairs if a[2] < b[3] and b[2] < a[3] and a[4] < b[5] and b[4] < a[5]]


def family_machine(task):
    """The true machine, flat, with guards that name every proposition that matters."""
    name = {state: f"u{n}" for n, state in enumerate(task.moves)} | {"goal": "accept", "dead-end": "reject"}
    moves = [(name[s], name[to], label) for s, row in task.moves.items() for label, to in row.items() if to != s]
    tested, guards = frozenset().union(*(label for *_, label in moves)), {}
    for *ends, label in moves:
        guards.setdefault(tuple(ends), {})[Term(label & tested, tested - label)] = None
    edges = tuple(Edge(*ends, Guard(tuple(terms)).simplified()) for ends, terms in guards.items())
    machine = Machine(tuple(name.values()), "u0", "accept", "reject", edges)
    return Library({"task": machine}, exclusive=exclusive_groups(task.labels, tested))


def test_no_two_labels_overlap_in_the_families():
    families = runpy.run_path(ROOT / "benchmarks" / "families.py")["FAMILIES"]
    # A larger member has the same shapes, and takes longer to lay out.
    smallest = {family: sizes for family, *sizes in reversed(families.values())}
    for family, sizes in smallest.items():
        assert overlapping_labels(family_machine(family(random.Random(0), *sizes))) == [], family.__name__


def test_no_two_labels_overlap_in_the_corpus():
    for folder in ("craft", "craft-lava", "office", "water", "water-black"):
        truths = [rmlearn.load(path) for path in sorted(ROOT.glob(f"benchmarks/corpus/{folder}/truth/*.json"))]
        called = {callee for truth in truths for machine in truth.machines.values() for callee in machine.callees}
        for truth in truths:
            assert truth.root in called or overlapping_labels(truth) == [], (folder, truth.root)


def test_no_two_labels_overlap_on_loops_or_between_bars():
    wrong = "|".join(f"pickup&!passenger-{n}&stand-{n}" for n in range(4))
    taxi = library(
        taxi="; ".join(f"u{n} u{n} x{n}&{wrong.replace('|', f'|x{n}&')}; u{n} u{n + 1} !x{n}" for n in range(3))
    )
    for world in (taxi, patrol(), TOOLS, DELIVERIES, chain_of([f"event-{n}" for n in range(30)])):
        assert overlapping_labels(world) == []
