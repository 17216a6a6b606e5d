"""Rewards as clauses: no rule is asked for two levels that one reward cannot pay."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping

from rmlearn.learn.data.reward_levels import RewardLevels
from rmlearn.learn.exact.solver import Solver


class RewardClauses:
    def __init__(self, solver: Solver, levels: RewardLevels) -> None:
        self._solver, self._levels = solver, levels
        self._of_steps: dict[tuple[int, int, int], int] = {}
        self._of_payers: dict[Hashable, dict[int, int]] = defaultdict(dict)

    def on_step(self, state: int, letter: int, level: int, payers: Mapping[Hashable, int]) -> int:
        """A variable that says that the state pays the level on the letter. One of `payers` applies there."""
        if (state, letter, level) not in self._of_steps:
            asked = self._of_steps[state, letter, level] = self._solver.variable()
            self._solver.add([(-asked, -applies, self._on_payer(payer, level)) for payer, applies in payers.items()])
        return self._of_steps[state, letter, level]

    def _on_payer(self, payer: Hashable, level: int) -> int:
        levels = self._of_payers[payer]
        if level not in levels:
            asked = levels[level] = self._solver.variable()
            self._solver.add((-asked, -levels[other]) for other in levels if not self._levels.are_alike((level, other)))
        return levels[level]
