from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from machine_samples import any_order
from strategies import PROPOSITIONS, hierarchies, parallel_hierarchy
from support import all_labels, equivalent, library, machine

from rmlearn import InputError, Library, flatten

LABELS = all_labels(PROPOSITIONS)


@given(hierarchies())
def test_a_flattened_hierarchy_behaves_like_the_hierarchy(world):
    flat = flatten(world)
    assert list(flat.machines) == [world.root]
    assert not flat.machines[world.root].callees
    assert equivalent(world, flat, LABELS)


def test_flattening_keeps_the_behaviour_of_parallel_calls_and_turns_a_tariff_into_edge_rewards():
    for world in map(parallel_hierarchy, range(40)):
        flat = flatten(world)
        assert not flat.machines["top"].callees and flat.machines["top"].tariff is None
        assert equivalent(world, flat, LABELS)


def test_things_in_any_order_are_a_state_for_each_subset_until_there_are_too_many():
    assert len(flatten(any_order(5)).machines["top"].states) == 2**5 + 1
    with pytest.raises(InputError, match="'top' runs so many machines side by side"):
        flatten(any_order(30))


def test_without_a_root_only_the_tasks_are_flattened():
    world = library(part="u0 accept a", x="u0 accept true part", y="u0 u1 true part; u1 accept b")
    flat = flatten(Library({**world.machines, "part": replace(world.machines["part"], invented=True)}))
    assert sorted(flat.machines) == ["x", "y"]


@given(hierarchies())
def test_no_two_flat_states_are_alike(world):
    flat = flatten(world).machines[world.root]
    inner = [state for state in flat.states if state not in (flat.accepting, flat.rejecting)]
    from_each = [Library({"m": replace(flat, initial=state)}, "m") for state in inner]
    assert not any(equivalent(a, b, LABELS) for a, b in combinations(from_each, 2))


def test_states_that_differ_only_in_spelling_are_merged():
    world = library(m="u0 u1 a; u0 u2 b&!a; u1 accept c; u2 accept c&a|c&!a")
    assert flatten(world).machines["m"].states == ("u0", "u1", "accept")


def test_states_that_pay_differently_stay_apart():
    plain = machine("u0 u1 a; u0 u2 b&!a; u1 accept c; u2 accept c; u3 accept c")
    edges = (*plain.edges[:2], replace(plain.edges[2], reward=5), *plain.edges[3:])
    world = Library({"m": replace(plain, edges=edges, idle_reward=-1)}, "m")
    assert len(flatten(world).machines["m"].states) == 4
    assert equivalent(world, flatten(world), LABELS)


def test_a_library_without_a_root_is_flattened_task_by_task(crafting):
    flat = flatten(replace(crafting.library, root=None))
    assert {name: len(m.states) for name, m in flat.machines.items()} == {
        "plank": 3, "ingot": 3, "rope": 3, "nails": 4, "crate": 11, "raft": 14,
    }  # fmt: skip


def test_a_long_ring_that_pays_once_keeps_its_states_and_one_that_pays_twice_halves():
    ring = machine(";".join(f"u{n} u{(n + 1) % 2000} a" for n in range(2000)))
    for period in (2000, 1000):
        edges = tuple(replace(edge, reward=float(n % period == 0)) for n, edge in enumerate(ring.edges))
        assert len(flatten(Library({"m": replace(ring, edges=edges)}, "m")).machines["m"].states) == period


@pytest.mark.parametrize(
    ("terms", "levels", "message"), [(1, 40, "20000 states"), (100, 40, "conjunctions"), (1, 600, "open calls")]
)
def test_an_exploding_hierarchy_is_refused(terms, levels, message):
    doubling = {f"m{n}": f"u0 u1 true m{n - 1}; u1 accept true m{n - 1}" for n in range(1, levels)}
    with pytest.raises(InputError, match=f"more than .*{message}"):
        flatten(library(m0="u0 u1 a; u1 accept " + "|".join(f"p{n}" for n in range(terms)), **doubling))
