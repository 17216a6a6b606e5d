"""Machines that are hard on a file format or on an analysis."""

from dataclasses import replace
from itertools import pairwise

from hypothesis import strategies as st
from strategies import guards, hierarchies
from support import guard, library, machine

from rmlearn import Edge, Guard, Library, Machine

AWKWARD = [
    *("room:1", "NODE", "end", "a|b", "!not", "true", "True", "", " ", "clé", "鍵", "two\nlines", "\r", "\0"),
    *('say "hi"', "it's", "back\\", "\\N", '"""', "%s", "{0}", "#35;", "&amp;", "<b>", "_a_", "`a`", "%%{init}%%"),
    "'+str(1/0)+'",
    "\n1/0#",
]


def chain_of(names):
    """The names are the states, and the propositions that lead from each to the next. The last names the task too."""
    states = (*names, "accept")
    edges = tuple(Edge(name, states[n + 1], Guard.of({name: True})) for n, name in enumerate(names))
    return Library({names[-1]: Machine(states, states[0], "accept", None, edges)}, names[-1])


def patrol(idle_reward=-0.25):
    """Never ends. Two edges join the same states, and a self-loop pays."""
    edges = [
        Edge("u0", "u1", guard("a&!pit"), reward=0.5),
        Edge("u0", "u1", guard("b&!a&!pit"), reward=1000001),
        Edge("u1", "u2", guard("b&!pit")),
        Edge("u2", "u0", guard("a&!pit"), reward=2),
        *(Edge(state, state, guard("pit"), reward=-1) for state in ("u0", "u1", "u2")),
    ]
    return Library({"patrol": Machine(("u0", "u1", "u2"), "u0", None, None, tuple(edges), idle_reward)}, "patrol")


def two_stop_patrol():
    rounds = machine("u0 u1 a&!pit; u1 u0 b&!pit; u0 u0 pit; u1 u1 pit")
    edges = tuple(replace(edge, reward=reward) for edge, reward in zip(rounds.edges, [0, 2, -1, -1], strict=True))
    return Library({"patrol": replace(rounds, edges=edges, idle_reward=-0.25)}, "patrol")


def doubling(levels, bottom="u0 accept a"):
    """Each level calls the one below twice, so the flat form is exponentially large."""
    return library(m0=bottom, **{f"m{n + 1}": f"u0 u1 true m{n}; u1 accept true m{n}" for n in range(levels)})


def tech_tree(needs, fatal="lava"):
    """Each achievement calls all that it needs at once, and then waits for its event. `top` needs all the others."""
    safe, dies = (f"!{fatal}", f"; {{}} reject {fatal}") if fatal else ("true", "")
    texts = {}
    for name, before in needs.items():
        event = f"accept {name}" + (f"&{safe}" if fatal else "") + dies.format("u1" if before else "u0")
        texts[name] = f"u0 u1 {safe} {' '.join(before)}{dies.format('u0')}; u1 {event}" if before else f"u0 {event}"
    last = [name for name in needs if not any(name in before for before in needs.values())]
    return library(**texts, top=f"u0 accept {safe} {' '.join(last)}{dies.format('u0')}")


def any_order(count, fatal="lava"):
    return tech_tree({f"e{n:02}": [] for n in range(count)}, fatal)


@st.composite
def paying_machines(draw):
    states, rewards = ("u0", "u1", "accept", "reject"), [0, 1, -0.1, 1e-7, 2e20]
    edges = []
    for source in states[:2]:
        taken = Guard()
        for when in draw(st.lists(guards, max_size=4)):
            target, reward = draw(st.sampled_from(states)), draw(st.sampled_from([None, *rewards]))
            edges.append(Edge(source, target, when - taken, reward=reward))
            taken |= when
    paying = Machine(states, "u0", "accept", "reject", tuple(edges), draw(st.sampled_from(rewards)))
    return Library({"task": paying}, "task")


worlds = hierarchies() | paying_machines()


def braid(layers, strands="xyz", fatal=None):
    """Each thing needs two of the layer before, so the calls in progress double with each layer if none is shared."""
    names = [[f"{strand}{layer:02}" for strand in strands] for layer in range(layers)]
    needs = {name: [] for name in names[0]}
    for before, layer in pairwise(names):
        needs |= {name: [before[n - 1], before[n]] for n, name in enumerate(layer)}
    return tech_tree(needs, fatal)
