"""Random guards and hierarchies."""

from hypothesis import strategies as st

from rmlearn import Guard, Library, Rule, Term
from rmlearn.learn.hypothesis.assembly import assemble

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
