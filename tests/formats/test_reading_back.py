"""Whatever is written loads as the same machine, or is refused before it is written."""

import random
from dataclasses import replace
from itertools import product

import pytest
from machine_samples import AWKWARD, any_order, two_stop_patrol
from strategies import PROPOSITIONS, parallel_hierarchy
from support import ROOT, all_labels, equivalent, library, record, single_labels

import rmlearn
from rmlearn import Edge, Fit, Guard, InputError, Library, Machine, Term
from rmlearn.formats import machine_limits
from rmlearn.formats.export import FORMATS
from rmlearn.model.fork_sizes import largest_fork
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Tariff, call_to

pytestmark = pytest.mark.filterwarnings("error", "ignore:no smaller hierarchy")
OPTIONS = [{}, {"flat": True}, {"factored": True}, {"shaping": True}, {"every_edge": True}]
READABLE = ["json", "hoa", "icarte"]
WAYS = [("json", options) for options in OPTIONS] + list(product(READABLE[1:], OPTIONS[:2]))
ROLES = ["accept", "reject", "u0", "u1", "u2", "accept'", "reject'"]
STORED = sorted((ROOT / "tests" / "data").glob("version-*.json"))


def plain_world(rng):
    """It may lack either ending or any edge, have states that are never reached, and pay on its edges."""
    inner, ends = ["u0", "u1", "u2"], rng.choice([["accept", "reject"], ["accept"], ["reject"], []])
    edges, rewards = [], rng.choice([[None], [None, 0, 1, -0.1, 2e20, 1e-7]])
    for source in inner:
        taken = Guard()
        for _ in range(rng.randint(0, 3)):
            when = Guard.of({name: rng.random() < 0.7 for name in rng.sample(PROPOSITIONS, rng.randint(0, 2))})
            edges.append(Edge(source, rng.choice(inner + ends), when - taken, reward=rng.choice(rewards)))
            taken |= when
    finals = (end if end in ends else None for end in ("accept", "reject"))
    return Library({"top": Machine((*inner, *ends), "u0", *finals, tuple(edges), rng.choice(rewards) or 0)}, "top")


def awkward_world(seed):
    """States take each other's usual names, and any name may be hard to write."""
    rng = random.Random(seed)
    world = plain_world(rng) if seed % 3 else parallel_hierarchy(seed)
    tasks = dict(zip(world.machines, rng.sample(AWKWARD, 4), strict=False))
    names = dict(zip(PROPOSITIONS, rng.sample(AWKWARD + list("abc"), 3), strict=True))

    def renamed(old):
        state = dict(zip(old.states, rng.sample(rng.choice([ROLES, ROLES + AWKWARD]), 5), strict=False)).get

        def edge(e):
            terms = (Term.of({names[name]: value for name, value in t.literals.items()}) for t in e.guard.terms)
            call = call_to(map(tasks.get, e.callees))
            return Edge(state(e.source), state(e.target), Guard(tuple(terms)), call, e.reward)

        roles = map(state, (old.initial, old.accepting, old.rejecting))
        return Machine(
            tuple(map(state, old.states)), *roles, tuple(map(edge, old.edges)), old.idle_reward, None, old.tariff
        )

    return Library({tasks[name]: renamed(each) for name, each in world.machines.items()}, tasks["top"])


def read_back(tmp_path, world, format, options):
    (tmp_path / "machine").write_bytes(rmlearn.export(world, format, **options).encode())
    return rmlearn.load(tmp_path / "machine")


@pytest.mark.parametrize(("format", "options"), WAYS, ids=str)
def test_an_export_loads_as_an_equivalent_machine(tmp_path, format, options):
    for world in map(awkward_world, range(14)):
        loaded = read_back(tmp_path, world, format, options)
        assert loaded.root == world.root and equivalent(world, loaded, all_labels(world.propositions))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_stored_machines_keep_their_definitions_and_how_traces_are_judged(tmp_path, path):
    world = rmlearn.load(path)
    # Unrolled in full, the stored counters take hundreds of states, which each format would have to read.
    small = {name: min(most, 3) for name, most in world.counters.maxima.items() if most}
    world = replace(world, counters=replace(world.counters, maxima={**world.counters.maxima, **small}))
    for task, (format, options) in product(world.tasks[-1:], WAYS):
        if world.machines[task].has_chances and (format != "json" or options.get("factored")):
            with pytest.raises(rmlearn.InputError, match="does not work with chances"):
                read_back(tmp_path, world, format, options | {"task": task})
            continue
        loaded = read_back(tmp_path, world, format, options | {"task": task})
        assert rmlearn.compare(world, loaded, task=task) and loaded.reading == world.select(task).reading
        old, new = world.machines[task], loaded.machines[task]
        assert (new.leniency, new.fit and new.fit.sensing) == (old.leniency, old.fit and old.fit.sensing)


@pytest.mark.parametrize(("format", "options"), WAYS, ids=str)
def test_verify_says_the_same_of_every_export(tmp_path, format, options):
    world = any_order(3)
    fit = Fit("size", 9, 0, "all", (), (), leniency=Leniency(0.1, False, 0.05, shrinking_prize=True))
    top = replace(world.machines["top"], tariff=Tariff(-1, 10, 0))
    traces = record(
        replace(world, machines={**world.machines, "top": top}), single_labels(world.propositions), paid=True
    )
    world = replace(world, machines={**world.machines, "top": replace(top, tariff=Tariff(-1.01, 3, 0), fit=fit)})
    assert rmlearn.verify(world, traces).ok and not rmlearn.verify(world, traces, shrinking_prize=False).ok
    assert rmlearn.verify(read_back(tmp_path, world, format, options), traces).ok


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {*READABLE, "svg", "png", "pdf"}))
def test_what_cannot_be_read_back_is_refused_clearly(tmp_path, format):
    content = rmlearn.export(two_stop_patrol(), format)
    (tmp_path / "machine").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError):
        rmlearn.load(tmp_path / "machine")


def test_a_sample_is_read_back_and_fits(cli, tmp_path):
    for seed in range(8):
        rmlearn.save(awkward_world(seed), "m.json")
        assert cli("sample", "m.json", "-n", 10, "-o", "t.jsonl", "--overwrite").exit_code == 0
        assert (run := cli("verify", "m.json", "t.jsonl")).exit_code == 0, run.output


@pytest.mark.parametrize("format", READABLE)
def test_a_file_past_a_limit_of_loading_is_not_written(cli, tmp_path, monkeypatch, format):
    rmlearn.save(any_order(4), "m.json")
    monkeypatch.setitem(machine_limits.LIMITS, "edges and rules", 30)
    monkeypatch.setitem(machine_limits.LIMITS, "conjunctions", 30)
    run = cli("export", "m.json", "--flat", "--format", format, "-o", "out")
    assert run.exit_code == 2 and "could not be read back: " in run.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("world", [Library({}), library(task="u0 accept \ud800")], ids=["empty", "half a character"])
def test_saving_refuses_what_would_not_load(tmp_path, world):
    with pytest.raises(InputError, match="could not be read back"):
        rmlearn.save(world, tmp_path / "m.json")


def test_toro_icartes_format_is_read_in_work_that_does_not_square(monkeypatch):
    monkeypatch.setattr(machine_limits, "STEPS_TO_LOAD", 200_000)
    assert rmlearn.export(any_order(6, fatal=None), "icarte").count("\n") > 3**6


@pytest.mark.parametrize("format", READABLE)
def test_a_call_that_is_too_wide_for_a_file_is_refused_before_it_is_flattened(monkeypatch, format):
    monkeypatch.delattr("rmlearn.formats.export.flatten")
    with pytest.raises(rmlearn.InputError, match="175,099 edges or more, which is too much for a machine file"):
        rmlearn.export(any_order(11), format, flat=True)


@pytest.mark.parametrize(("barring", "size"), [(False, (65, 184)), (True, (0, 0))])
def test_the_least_size_of_a_parallel_call_is_told_from_its_shape(barring, size):
    def machine(guard, call=None):
        return Machine(("u0", "accept"), "u0", "accept", None, (Edge("u0", "accept", Guard.of(guard), call),))

    parts = {name: machine(dict.fromkeys("abcd" * barring, False) | {name: True}) for name in "abcd"}
    world = Library(parts | {"top": machine({}, tuple(parts))}, "top")
    fork, edges = largest_fork(world, "top", at_least=True), rmlearn.flatten(world).machines["top"].edges
    assert (fork.edges, fork.literals) == size
    assert barring or size == (len(edges), sum(len(term.literals) for edge in edges for term in edge.guard.terms))
