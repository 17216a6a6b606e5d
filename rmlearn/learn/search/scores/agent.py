"""The agent as a score: the length of a draft, and of the episodes as the model of the agent codes them with it."""

from __future__ import annotations

import math
from typing import NamedTuple

from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.description.agent import Agent
from rmlearn.learn.hypothesis.description.length import Description, machine_bits, stated_size
from rmlearn.learn.hypothesis.description.safe_ways import SAFEGUARDS
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.score import Score
from rmlearn.learn.search.vocabulary import Vocabulary

BITS_PER_MISFIT = 15
"""For a trace that has to be fitted, and is not yet. It is about the rule that would mend one."""
_WORK_PER_READING, _STEPS_PER_UNIT_OF_WORK = 30_000, 2


class Reading(NamedTuple):
    """What the description's words make of a draft."""

    agent: Agent
    misfits: int


class AgentScore(Score):
    """It is finite for a draft that does not fit, so that it also ranks those on the way."""

    def __init__(self, description: Description, problem: Problem, budget: Budget) -> None:
        super().__init__(Vocabulary([Propositions(description.propositions)], description.propositions), budget)
        self._description, self._problem = description, problem
        self.allows_misfits = bool(problem.sample.max_wrong_traces)
        self.bits_per_misfit = DESCRIPTION.price if self.allows_misfits else BITS_PER_MISFIT
        self._readings: dict[Candidate, Reading] = {}

    def cost(self, draft: Candidate) -> float:
        return self.bits(draft) * math.log(2)

    def bits(self, draft: Candidate) -> float:
        agent, misfits = self.reading(draft)
        own = machine_bits(stated_size(draft), self._description.propositions)
        return own + agent.bits + self.bits_per_misfit * misfits

    def with_endings(self, wiring: Candidate, by_majority: Candidate) -> Candidate:
        """Given a draft without endings, and the same where each rule ends the episode as most of its steps do."""
        return by_majority

    def made_safe(self, draft: Candidate) -> Candidate:
        """It must make no calls."""
        for correction in SAFEGUARDS:
            draft = correction(draft, self._description)
        return draft

    def reading(self, draft: Candidate) -> Reading:
        if draft not in self._readings:
            description, problem = self._description, self._problem
            self.budget.charge(_WORK_PER_READING + len(description.steps.symbol) // _STEPS_PER_UNIT_OF_WORK)
            self._readings[draft] = Reading(description.agent(draft, problem), description.misfits(draft, problem))
        return self._readings[draft]
