"""The agent of Furelos-Blanco et al., ICML 2023: each guard and each call is an option, shared among tasks.

In each state of each machine it chooses an edge. If that is a call it chooses again in the callee, down to a guard,
whose option then acts. The choices are learned by SMDP Q-learning, each machine being paid 1 when it accepts.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from rmlearn.model import running
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.running import Frame, Move, Stack
from rmlearn.model.traces import Label, Outcome
from rmlearn.rl.agents.options import Avoid, Options
from rmlearn.rl.agents.tabular import Learning, choose
from rmlearn.rl.episodes import Episode, Task


class _Menu(NamedTuple):
    """The edges that lead on from a state of a machine, and their values in each state of the environment."""

    edges: list[Edge]
    triggers: list[Guard]
    values: defaultdict[Hashable, list[float]]


class _Choice(NamedTuple):
    menu: _Menu
    number: int
    state: Hashable
    step: int


class HierarchicalAgent:
    """Plays any task of `library` whose states and actions mean what those of `task` do. It aims for the goal alone."""

    def __init__(self, task: Task, library: Library, learning: Learning | None = None) -> None:
        self._learning = learning or Learning()
        self._rng = random.Random(self._learning.seed)
        self.options = Options(len(task.actions), self._learning, self._rng)
        self._library = Library({})
        self._menus: dict[tuple[Frame, Guard], _Menu] = {}
        self._moves: dict[tuple[Stack, Label], Move] = {}
        self.use(library)

    def use(self, library: Library) -> None:
        """Change machines. All is kept, except the choices in machines that have changed or call one that has."""
        require_library(library)
        same: set[str] = set()
        for name in library.starts:
            if library.machines[name] == self._library.machines.get(name) and same >= {*library.machines[name].callees}:
                same.add(name)
        self._menus = {key: menu for key, menu in self._menus.items() if key[0].machine in same}
        self._library, self._moves = library, {}

    def play(self, episode: Episode, learn: bool = True, machine: str | None = None) -> None:
        """Act until the episode or the task's machine ends, from wherever the episode has got to.

        With `machine`, start that one now instead, as a call would.
        """
        name = self._library.task(episode.task.name if machine is None else machine)
        move = Move(running.start(self._library, name), 0, Outcome.INCOMPLETE)
        for label in episode.labels if machine is None else ():
            if move.outcome is Outcome.INCOMPLETE:
                move = self._move(move.stack, label)
        under_way: dict[int, _Choice] = {}  # By depth in the stack.
        while not episode.is_over and move.outcome is Outcome.INCOMPLETE:
            stack = move.stack
            choices = self._choose(stack[-1], episode, self._learning.epsilon if learn else 0)
            guard = choices[-1].menu.triggers[choices[-1].number] if choices else FALSE
            exits = self._exits(stack[-1])
            while not episode.is_over and move.stack == stack:
                move = self._move(stack, self.options.step_towards(episode, guard, learn, avoid=exits))
            for depth, choice in enumerate(choices, len(stack) - 1):
                under_way[depth] = choice
                if not choice.menu.triggers[choice.number].holds(episode.labels[-1]):
                    break  # The call did not start, so nothing came of the choices within it.
            if learn:
                self._learn(under_way, move, episode)

    def _choose(self, frame: Frame, episode: Episode, epsilon: float) -> list[_Choice]:
        """From the running machine down to a guard. The guards of the calls on the way are the callee's context."""
        choices: list[_Choice] = []
        context = TRUE
        while (menu := self._menu(frame, context)).edges:
            numbers = [n for n, trigger in enumerate(menu.triggers) if self.options.can_satisfy(trigger)]
            numbers = numbers or list(range(len(menu.edges)))
            number = numbers[choose([menu.values[episode.state][n] for n in numbers], epsilon, self._rng)]
            choices.append(_Choice(menu, number, episode.state, len(episode.labels)))
            if (edge := menu.edges[number]).call is None:
                break
            frame, context = running.start(self._library, edge.call)[0], context & edge.guard
        return choices

    def _exits(self, frame: Frame) -> Avoid:
        """What would move the machine. Any of it but the guard chosen could be a step back, or fatal."""
        edges = self._library.machines[frame.machine].outgoing[frame.state]
        return tuple(self._library.trigger(edge).holds for edge in edges if edge.call or edge.target != edge.source)

    def _learn(self, under_way: dict[int, _Choice], move: Move, episode: Episode) -> None:
        """Settle the choices of the machine that is now running, and of those that have returned to it."""
        running_depth = len(move.stack) - 1
        is_lost = Outcome.DEAD_END in (move.outcome, episode.outcome)
        for depth in [depth for depth in under_way if is_lost or depth >= running_depth]:
            menu, number, state, step = under_way.pop(depth)
            if is_lost:
                onward = 0.0
            elif depth > running_depth or move.outcome is Outcome.GOAL:
                onward = 1.0
            else:
                onward = max(self._menu(move.stack[-1], TRUE).values[episode.state], default=0)
            target = self._learning.discount ** (len(episode.labels) - step) * onward
            menu.values[state][number] += self._learning.rate * (target - menu.values[state][number])

    def _menu(self, frame: Frame, context: Guard) -> _Menu:
        if (frame, context) not in self._menus:
            machine = self._library.machines[frame.machine]
            distance = _edges_to_accept(machine)
            onward = [e for e in machine.outgoing[frame.state] if e.target in distance and e.target != e.source]
            triggers = {edge: trigger for edge in onward if (trigger := context & self._library.trigger(edge))}
            # Each edge takes a step at least, so every edge is tried in time, and those on short ways first.
            hopes = [self._learning.discount ** distance[edge.target] for edge in triggers]
            self._menus[frame, context] = _Menu(list(triggers), list(triggers.values()), defaultdict(hopes.copy))
        return self._menus[frame, context]

    def _move(self, stack: Stack, label: Label) -> Move:
        if (move := self._moves.get((stack, label))) is None:
            move = self._moves[stack, label] = running.step(self._library, stack, label)
        return move


def _edges_to_accept(machine: Machine) -> dict[str, int]:
    """The fewest edges to the accepting state, from each state that can reach it."""
    import networkx as nx

    backwards = nx.DiGraph((edge.target, edge.source) for edge in machine.edges)
    return nx.shortest_path_length(backwards, machine.accepting) if machine.accepting in backwards else {}
