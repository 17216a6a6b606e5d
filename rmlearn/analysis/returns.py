"""What each state is worth to an agent that can choose its labels, and how it is earned, with nothing made flat."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rmlearn.analysis.legs import Branches, Leg
from rmlearn.analysis.routes import Routes, plainest
from rmlearn.analysis.values import best_returns
from rmlearn.model import running
from rmlearn.model.branching import TooLarge
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.machines import Tariff
from rmlearn.model.stacks import Fork, Frame, Stack
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

LONGEST_WAY = 1000
"""Calls can make a way exponentially long, and nobody reads a longer one."""


class Play(NamedTuple):
    """The steps `first`, and then, unless they end the episode, the steps `repeated` for ever."""

    first: tuple[Label, ...]
    repeated: tuple[Label, ...]


class Returns:
    """Only the `tasks` pay rewards of their own. Any other machine is worth what its distance says."""

    def __init__(self, routes: Routes, tasks: Collection[str], discount: float) -> None:
        self._routes, self._machines, self._discount = routes, routes.library.machines, discount
        self._paying = {name for name in tasks if self._machines[name].has_own_rewards}
        self._iterated: dict[Stack, float] = {}
        self._deaths_in_forks: dict[Fork, list[int]] = {}
        flat = [at for at in routes.legs if at.machine in self._paying and not self._machines[at.machine].callees]
        # `best_returns` is fastest with the states far from the goal first.
        self._iterate([(frame,) for frame in sorted(flat, key=lambda frame: -routes.distance.get(frame, 0))])

    def of(self, stack: Stack) -> float:
        if stack in self._iterated:
            return self._iterated[stack]
        steps = self._routes.steps_left(stack)
        if (tariff := self._machines[stack[0].machine].tariff) and stack[0].machine in self._paying:
            return self._under_tariff(stack, tariff, steps)
        return self._discounted(steps) if steps else 0.0

    def best(self, frame: Frame) -> list[Label]:
        if frame.machine not in self._paying:
            return [label for label, _ in self._routes.shortest_steps(frame)]
        returns = [(self._by((frame,), leg), leg) for leg in self._routes.legs[frame]]
        most = max(value for value, _ in returns)
        return [label for label, _ in plainest(leg for value, leg in returns if math.isclose(value, most))]

    def play(self, stack: Stack) -> Play | None:
        """None if the task pays only at the goal, or the play is too long to list."""
        if stack[0].machine not in self._paying:
            return None
        labels: list[Label] = []
        visited: dict[Stack, int] = {}
        while running.outcome_of(self._routes.library, stack) is Outcome.INCOMPLETE and stack not in visited:
            if len(labels) > max(LONGEST_WAY, len(self._routes.legs)):
                return None
            visited[stack] = len(labels)
            label, leg = self._best_step(stack)
            labels.append(label)
            stack = running.follow(self._routes.library, stack, leg.taken).stack
        loop = visited.get(stack, len(labels))
        return Play(tuple(labels[:loop]), tuple(labels[loop:]))

    def _best_step(self, stack: Stack) -> tuple[Label, Leg]:
        """Of steps that are as good, one that gets nearer the goal: far from it, their values round to the same."""
        for step in self._routes.shortest_steps(stack[-1]):
            if math.isclose(self._by(stack, step[1]), self.of(stack)):
                return step
        steps = [(self._by(stack, step[1]), step) for step in plainest(self._routes.legs_from(stack[-1]))]
        most = max(value for value, _ in steps)
        best = (step for value, step in steps if math.isclose(value, most))
        return min(best, key=lambda step: math.inf if (n := self._routes.steps_left(step[1].stack)) is None else n)

    def _by(self, stack: Stack, leg: Leg) -> float:
        after, reward, outcome = running.follow(self._routes.library, stack, leg.taken)
        return reward + self._discount * self.of(after) if outcome is Outcome.INCOMPLETE else reward

    def _discounted(self, steps: int) -> float:
        return self._discount ** min(steps - 1, sys.maxsize)

    def _under_tariff(self, stack: Stack, tariff: Tariff, to_goal: int | None) -> float:
        """An ending that is better than going on for ever is best reached soon. Any other is best put off."""
        for_ever = tariff.step / (1 - self._discount)
        ends = ((to_goal, tariff.prize), (self._steps_to_die(stack, self._deaths), tariff.penalty))
        if gains := [self._discounted(steps) * (paid - for_ever) for steps, paid in ends if steps and paid >= for_ever]:
            return for_ever + max(gains)
        if any(not taken for taken, _ in self._routes.cases.examples(stack[-1])):
            return for_ever
        self._iterate([stack])
        return self._iterated[stack]

    def _iterate(self, stacks: list[Stack]) -> None:
        """Value iteration over these positions and all that follow. The first row stands for the final ones."""
        number, most = {stack: row for row, stack in enumerate(stacks, 1)}, len(stacks) + MAX_FLAT_STATES
        choices: list[list[tuple[int, float]]] = [[]]
        for stack in stacks:
            choices.append([])
            for leg in self._routes.legs_from(stack[-1]):
                after, reward, outcome = running.follow(self._routes.library, stack, leg.taken)
                if outcome is Outcome.INCOMPLETE and after not in number:
                    stacks.append(after)
                    number[after] = len(stacks)
                choices[-1].append((number.get(after, 0), reward))
            if len(stacks) > most:
                raise TooLarge(f"made flat, {stack[0].machine!r} would have more than {MAX_FLAT_STATES} states")
        self._iterated |= zip(stacks, best_returns(choices, self._discount)[1:], strict=True)

    @cached_property
    def _deaths(self) -> dict[Frame, int]:
        """The fewest steps to a dead end before its machine accepts, for each state that has a way to one."""
        import networkx as nx

        routes, deaths = self._routes, dict[Frame, int]()
        for name in dict.fromkeys(frame.machine for frame in routes.legs):  # Callees come first.
            backwards, machine = nx.MultiDiGraph(), self._machines[name]
            backwards.add_edge(Outcome.DEAD_END, Frame(name, machine.rejecting or ""), weight=0)
            for leg in chain.from_iterable(routes.legs.get(Frame(name, state), ()) for state in machine.states):
                if (steps := routes.joins.steps(name, leg.calls)) is not None:
                    backwards.add_edge(leg.target, leg.source, weight=1 + steps)
                for steps in self._deaths_in(leg.calls, deaths):
                    backwards.add_edge(Outcome.DEAD_END, leg.source, weight=1 + steps)
            deaths |= nx.single_source_dijkstra_path_length(backwards, Outcome.DEAD_END)
        return deaths

    def _deaths_in(self, branches: Branches, deaths: dict[Frame, int]) -> Iterator[int]:
        return (steps for branch in branches if (steps := self._steps_to_die(branch, deaths)) is not None)

    def _steps_to_die(self, stack: Stack, deaths: dict[Frame, int]) -> int | None:
        """In any one branch, or in a caller once its callees have accepted."""
        top, found = stack[-1], list[int]()
        before: int | None = 0
        if isinstance(top, Fork):
            if top not in self._deaths_in_forks:
                self._deaths_in_forks[top] = sorted(self._deaths_in(top.branches, deaths))[:1]
            found, before = [*self._deaths_in_forks[top]], self._routes.joins.steps(top.machine, top.branches)
        for frame in (Frame(item.machine, item.state) for item in reversed(stack)):
            if before is None:
                break
            if frame in deaths:
                found.append(before + deaths[frame])
            before = before + self._routes.distance[frame] if frame in self._routes.distance else None
        return min(found, default=None)
