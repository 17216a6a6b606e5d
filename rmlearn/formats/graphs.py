"""A machine as a NetworkX graph."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from rmlearn.formats.legends import CountingLegend
from rmlearn.model.library import Library, require_library
from rmlearn.model.notation import term_text
from rmlearn.model.traces import Outcome

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(library: Library, task: str | None = None) -> nx.MultiDiGraph:
    """The states and edges of a task, by default the root. For a graph without calls, pass `flatten(library, task)`.

    Every attribute is text, a number or a truth value, so that NetworkX can write the graph in any of its formats.
    """
    import networkx as nx

    require_library(library)
    task = library.task(task)
    machine = library.machines[task]
    graph = nx.MultiDiGraph(name=task, initial=machine.initial, idle_reward=float(machine.idle_reward))
    graph.graph["legend"] = CountingLegend.of(library.select(task)).text()
    ends = {machine.accepting: Outcome.GOAL, machine.rejecting: Outcome.DEAD_END}
    for state in machine.states:
        graph.add_node(state, initial=state == machine.initial, outcome=ends.get(state, Outcome.INCOMPLETE).value)
    for edge in machine.edges:
        graph.add_edge(
            edge.source,
            edge.target,
            label=" | ".join(map(term_text, edge.guard.terms)) or "false",
            when=json.dumps([term.literals for term in edge.guard.terms]),
            call=json.dumps(edge.callees),
            reward=machine.reward_of(edge),
            assumed=edge.assumed,
            **({"chance": edge.chance} if edge.chance else {}),
        )
    return graph
