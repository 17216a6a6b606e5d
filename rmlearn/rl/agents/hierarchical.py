"""The agent of Furelos-Blanco et al., ICML 2023: each guard and each call is an option, shared among tasks.

In each state of each machine it chooses an edge. If that is a call it chooses again in the callee, down to a guard,
whose option then acts. The choices are learned by SMDP Q-learning, each machine being paid 1 when it accepts.

In a parallel call each callee chooses like that, and the agent takes the option that expects to end soonest. Values
for each order would have to be learned for every subset of the callees.
"""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rmlearn.model import running
from rmlearn.model.chances import refuse_chances
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.running import Move
from rmlearn.model.stacks import Fork, Frame, Stack, running_frames, stacks_within
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.rl.agents.options import Avoid, Options
from rmlearn.rl.agents.tabular import Learning, choose
from rmlearn.rl.episodes import Episode, Task


class _Menu(NamedTuple):
    """The edges that lead on from a state of a machine, and their values in each state of the environment."""

    edges: list[Edge]
    triggers: list[Guard]
    values: defaultdict[Hashable, list[float]]


class _Choice(NamedTuple):
    frame: Frame
    menu: _Menu
    number: int
    state: Hashable
    step: int


_Made = dict[tuple[Frame, Guard], list[_Choice]]
"""The choices of one decision, so that a callee which many branches share chooses once."""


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
        refuse_chances(library, library.machines, "A tabular agent")
        same: set[str] = set()
        for name in library.starts:
            if library.machines[name] == self._library.machines.get(name) and same >= {*library.machines[name].callees}:
                same.add(name)
        self._menus = {key: menu for key, menu in self._menus.items() if key[0].machine in same}
        self._library, self._moves = library, {}
        self._distances = {name: _edges_to_accept(machine) for name, machine in library.machines.items()}

    def play(self, episode: Episode, learn: bool = True, machine: str | None = None) -> None:
        """Act until the episode or the task's machine ends, from wherever the episode has got to.

        With `machine`, start that one now instead, as a call would.
        """
        name = self._library.task(episode.task.name if machine is None else machine)
        if (own := self._library.machines[name]).accepting is None and own.has_own_rewards:
            raise InputError(f"{name!r} pays for ever, but this agent aims only for a goal: use QAgent")
        if self._library.counters_of([name]):
            raise InputError(f"{name!r} has counters, but this agent's options aim only at guards: use QAgent")
        if self._library.definitions:
            episode.label_with(Labeller.of(self._library, name))
        move = Move(running.start(self._library, name), 0, Outcome.INCOMPLETE)
        for label in episode.labels if machine is None else ():
            if move.outcome is Outcome.INCOMPLETE:
                move = self._move(move.stack, label)
        under_way: dict[str, _Choice] = {}  # By machine.
        while not episode.is_over and move.outcome is Outcome.INCOMPLETE:
            stack = move.stack
            frames = running_frames(stack[-1])
            choices = self._choose(frames, TRUE, episode, self._learning.epsilon if learn else 0, {})
            exits = self._exits(frames, choices[0].frame if choices else None)
            while not episode.is_over and move.stack == stack:
                move = self._move(stack, self.options.step_towards(episode, _aim(choices), learn, avoid=exits))
            for choice in choices:
                under_way[choice.frame.machine] = choice
                if not choice.menu.triggers[choice.number].holds(episode.labels[-1]):
                    break  # The call did not start, so nothing came of the choices within it.
            if learn:
                self._learn(under_way, move, episode)

    def _choose(
        self, frames: Iterable[Frame], context: Guard, episode: Episode, epsilon: float, made: _Made
    ) -> list[_Choice]:
        """From one of these frames down to a guard. The guards of the calls on the way are the callee's context."""
        ways = []
        for frame in frames:
            if (frame, context) not in made and (menu := self._menu(frame, context)).edges:
                numbers = [n for n, trigger in enumerate(menu.triggers) if self.options.can_satisfy(trigger)]
                numbers = numbers or list(range(len(menu.edges)))
                number = numbers[choose([menu.values[episode.state][n] for n in numbers], epsilon, self._rng)]
                edge = menu.edges[number]
                callees = (running.initial_frame(self._library, callee) for callee in edge.callees)
                within = self._choose(callees, context & edge.guard, episode, epsilon, made) if edge.call else []
                made[frame, context] = [_Choice(frame, menu, number, episode.state, len(episode.labels)), *within]
            if way := made.get((frame, context)):
                ways.append(way)
        if len(ways) < 2:
            return ways[0] if ways else []
        return ways[choose([max(self.options.merits(episode.state, _aim(way))) for way in ways], epsilon, self._rng)]

    def _exits(self, frames: Iterable[Frame], chosen: Frame | None) -> Avoid:
        """What would move the chosen frame, or not bring another nearer its goal: it could be a step back, or fatal."""
        triggers: dict[Guard, None] = {}
        for frame in frames:
            distance = self._distances[frame.machine]
            for edge in self._library.machines[frame.machine].outgoing[frame.state]:
                is_progress = distance.get(edge.target, math.inf) < distance.get(edge.source, math.inf)
                if (edge.call or edge.target != edge.source) and (frame == chosen or not is_progress):
                    triggers[self._library.trigger(edge)] = None
        return tuple(trigger.holds for trigger in triggers)

    def _learn(self, under_way: dict[str, _Choice], move: Move, episode: Episode) -> None:
        """Settle the choices of the machines that are now running, and of those that have returned."""
        is_lost = Outcome.DEAD_END in (move.outcome, episode.outcome)
        frames = {frame.machine: frame for frame in running_frames(move.stack[-1])}
        waiting = set() if is_lost else _callers(move.stack) - frames.keys()
        for name in [name for name in under_way if name not in waiting]:
            _, menu, number, state, step = under_way.pop(name)
            if is_lost:
                onward = 0.0
            elif name not in frames or move.outcome is Outcome.GOAL:
                onward = 1.0
            else:
                onward = max(self._menu(frames[name], TRUE).values[episode.state], default=0)
            target = self._learning.discount ** (len(episode.labels) - step) * onward
            menu.values[state][number] += self._learning.rate * (target - menu.values[state][number])

    def _menu(self, frame: Frame, context: Guard) -> _Menu:
        if (frame, context) not in self._menus:
            machine, distance = self._library.machines[frame.machine], self._distances[frame.machine]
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


def _aim(choices: list[_Choice]) -> Guard:
    return choices[-1].menu.triggers[choices[-1].number] if choices else FALSE


def _callers(stack: Stack) -> set[str]:
    """The machines that wait for a callee."""
    waiting = (each if isinstance(each[-1], Fork) else each[:-1] for each in stacks_within(stack))
    return {caller.machine for callers in waiting for caller in callers}


def _edges_to_accept(machine: Machine) -> dict[str, int]:
    """The fewest edges to the accepting state, from each state that can reach it."""
    import networkx as nx

    backwards = nx.DiGraph((edge.target, edge.source) for edge in machine.edges)
    return nx.shortest_path_length(backwards, machine.accepting) if machine.accepting in backwards else {}
