"""Random guards and hierarchies."""

import random
from itertools import combinations

from hypothesis import strategies as st

from rmlearn import Edge, Guard, Library, Machine, Rule, Term
from rmlearn.learn.hypothesis.assembly import assemble
from rmlearn.model.library import start_of
from rmlearn.model.machines import Tariff

PROPOSITIONS = ["a", "b", "c"]

conjunctions = st.dictionaries(st.sampled_from(PROPOSITIONS), st.booleans(), max_size=2)
guards = st.lists(conjunctions, max_size=4).map(lambda terms: Guard.of(*terms))


@st.composite
def rule_lists(draw, callees):
    rules = []
    for source in [None] * draw(st.integers(0, 1)) + ["u0", "u0", "u1", "u1", "u2"]:
        target = draw(st.sampled_from(["u1", "u2", "accept", "accept", "u0", "reject", None]))
        call = draw(st.sampled_from([None, *callees])) if source and target else None
        rules.append(Rule(source, Term.of(draw(conjunctions)), target, call))
    return rules


@st.composite
def hierarchies(draw, depth=3):
    world = Library({})
    for name in ["low", "middle", "top"][: draw(st.integers(1, depth))]:
        rules = draw(rule_lists(list(world.machines)))
        world = Library({**world.machines, name: assemble(rules, world.starts)}, name)
    return world


def parallel_hierarchy(seed):
    """Two machines, one that calls both at once, and a root that calls any of them. Half of them have a tariff."""
    rng, world = random.Random(seed), Library({})
    for name in ("left", "right", "both", "top"):
        calls = [call for count in (2, 3) for call in combinations(world.machines, count)]
        edges, taken = [], {"u0": Guard(), "u1": Guard()}
        for source, onward in rng.sample([("u0", "u1"), ("u0", "accept"), ("u1", "accept"), ("u1", "u0")], 4):
            call = rng.choice([*calls, rng.choice([None, *world.machines])])
            literals = {each: rng.random() < 0.8 for each in rng.sample(PROPOSITIONS, rng.randint(call is None, 2))}
            when = Guard.of(literals) - taken[source]
            taken[source] |= when & start_of(call, world.starts)
            edges.append(Edge(source, rng.choice([*[onward] * 5, "reject"]), when, call))
        tariff = rng.choice([None, Tariff(*rng.choices([-3, -0.1, 0, 0.5, 2], k=3))])
        machine = Machine(("u0", "u1", "accept", "reject"), "u0", "accept", "reject", tuple(edges), tariff=tariff)
        world = Library({**world.machines, name: machine}, name)
    return world
