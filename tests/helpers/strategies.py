"""Random guards and hierarchies."""

import random
from dataclasses import replace
from itertools import combinations

from hypothesis import strategies as st

from rmlearn import Guard, Library, Rule, Term
from rmlearn.learn.hypothesis.assembly import assemble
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


@st.composite
def parallel_hierarchies(draw):
    """Two machines, one that calls both at once, and a root that calls any of them, alone or together."""
    rng, world = random.Random(draw(st.integers(0, 10**6))), Library({})
    for name in ("left", "right", "both", "top"):
        calls = [call for count in (2, 3) for call in combinations(world.machines, count)]
        rules = []
        for source, onward in (("u0", "u1"), ("u0", "accept"), ("u1", "accept"), ("u1", "u0")):
            call = rng.choice([*calls, *calls, rng.choice([None, *world.machines])])
            literals = {each: rng.random() < 0.8 for each in rng.sample(PROPOSITIONS, rng.randint(call is None, 2))}
            rules.append(Rule(source, Term.of(literals), rng.choice([*[onward] * 5, "reject"]), call))
        machine = assemble(rng.sample(rules, len(rules)), world.starts)
        if rng.random() < 0.5:
            machine = replace(machine, tariff=Tariff(*(rng.choice([-3, -0.1, 0, 0.5, 2]) for _ in range(3))))
        world = Library({**world.machines, name: machine}, name)
    return world
