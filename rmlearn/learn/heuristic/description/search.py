"""The search for the machine with the shortest description: iterated local search, with restarts.

A restart grows a machine without cycles on the first steps of some words, and moves that horizon out bit by bit.
Each new state then has a sound machine behind it, whereas on whole words cheap cycles would predict a little of
everything. Between restarts the leading machine is shaken up. Either way the result is annealed under the true code,
at first with errors allowed, and is made to fit only if it is promising.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.heuristic.description.annealer import Annealer, Phase
from rmlearn.learn.heuristic.description.kernel import Score
from rmlearn.learn.hypothesis.candidates import (
    Candidate,
    size,
)
from rmlearn.learn.hypothesis.description.agent import Agent
from rmlearn.learn.hypothesis.description.length import Description, machine_bits, stated_size
from rmlearn.learn.hypothesis.description.safe_ways import SAFEGUARDS
from rmlearn.learn.hypothesis.description.steps import sampled
from rmlearn.learn.hypothesis.description.successes import Successes

_ATTEMPTS_PER_RESTART = 3
_FIRST_WORDS = 256
"""The first restart works on so many. Each later one takes twice as many, for machines with rarely visited states."""
_FIRST_HORIZON, _HORIZON_GROWTH = 3, 1.5
_BITS_PER_MISFIT = 15
"""While machines that do not fit yet are compared. It is about the rule that would mend one."""
_PROMISING_BITS = 50
"""A machine this far behind the leader is still made to fit."""
_FAR_AHEAD_BITS = 300
"""A leader that does not fit yet, but is this far ahead of all that do, is worth waiting for."""
_MENDABLE_SHARE = 0.02
"""Mending more traces than this would memorise them. The share grows while the search makes no headway."""
_NATS_PER_ERROR = (20, 200, 2000)
"""Prices that rise until the machine fits."""
_NATS_PER_BYPASS = 4
"""For each trace. It is more than a way round a landmark could save, since the machine would not be taken so."""
_MOST_LANDMARKS = 62
"""They share the bits of one number."""
_IDLE_ATTEMPTS, _IDLE_WORK = 6, 48_000_000
"""With a machine, the search ends after either of these without a better one."""
_HOPELESS_ATTEMPTS = 30
"""Without a machine, it ends after so many without headway."""
_WORK_PER_STEP_MEASURED, _WORK_PER_MEASURE = 40, 2_000_000

_GROW = Phase(is_exploring=True, patience=60)
_QUENCH = Phase(temperature=0.001, patience=50)


class _Machine(NamedTuple):
    rules: Candidate
    agent: Agent
    bits: float
    """Of the rules alone."""
    misfits: int


class Search:
    """With a finite `bits_per_misfit` machines need not fit, and pay that for each trace that they misjudge.

    Without `with_episodes` only a machine's own bits count, so the smallest wins. The episodes still guide the way.
    """

    def __init__(
        self, description: Description, budget: Budget, seed: int, with_episodes: bool, bits_per_misfit: float
    ) -> None:
        self._description, self._budget = description, budget
        self._with_episodes, self._bits_per_misfit = with_episodes, bits_per_misfit
        self._rng = np.random.default_rng(seed % 2**64)
        self._annealer = Annealer(self._rng, budget)
        self._words = len(description.steps.copies)
        landmarks = Successes(description).landmarks()[:_MOST_LANDMARKS] if with_episodes else []
        shown = description.labels.present[landmarks][:, description.steps.letter]
        self._landmarks = (1 << np.arange(len(landmarks), dtype=np.int64)) @ shown
        self._per_bypass = float(_NATS_PER_BYPASS * description.steps.copies.sum() * bool(landmarks))
        self._blank = self._measured(())

    def machines(self, start: Candidate) -> Iterator[Candidate]:
        """Each is better than the last. It stops by itself once the gains do."""
        leader, best = self._measured(start), math.inf
        if start and (best := self._cost(leader)) < math.inf:
            yield leader.rules
        last_headway, last_gain, spent_at_last_gain = 0, 0, 0
        for attempt in count(-1 if start else 0):
            machine = self._attempt(attempt, leader)
            # The leader may never come to fit, so what is far ahead of the best that does is finished too.
            to_beat = max(self._promise(leader) + _PROMISING_BITS, best - _FAR_AHEAD_BITS if best < math.inf else 0)
            if self._promise(machine) < to_beat:
                finished = self._finished(machine, _MENDABLE_SHARE * 2 ** ((attempt - last_headway) / 2))
                machine = min(finished, machine, key=self._promise)
                if not self._with_episodes:
                    finished = min(finished, self._shrunk(finished), key=self._cost)
                if self._cost(finished) < best - 1:
                    best, last_gain, spent_at_last_gain = self._cost(finished), attempt, self._annealer.spent
                    yield finished.rules
            if self._promise(machine) < self._promise(leader) - _PROMISING_BITS:
                last_headway = attempt
            leader = min(machine, leader, key=self._promise)
            if self._with_episodes and self._promise(leader) < best - _FAR_AHEAD_BITS and best < math.inf:
                is_over = attempt - max(last_headway, last_gain) >= _HOPELESS_ATTEMPTS // 2
            elif best == math.inf:
                is_over = attempt - last_headway >= _HOPELESS_ATTEMPTS
            else:
                idle_work = self._annealer.spent - spent_at_last_gain
                is_over = attempt - last_gain >= _IDLE_ATTEMPTS or idle_work >= _IDLE_WORK
            if is_over or self._budget.left <= 0:
                return

    def _cost(self, machine: _Machine) -> float:
        """What the caller asked to minimise."""
        misfits = machine.misfits and self._bits_per_misfit * machine.misfits
        return machine.bits + self._with_episodes * machine.agent.bits + misfits

    def _promise(self, machine: _Machine) -> float:
        """Like the cost, but finite, so that it also ranks machines on the way."""
        return machine.bits + machine.agent.bits + min(_BITS_PER_MISFIT, self._bits_per_misfit) * machine.misfits

    def _attempt(self, attempt: int, leader: _Machine) -> _Machine:
        """Attempt -1 only settles a warm start."""
        restarts, turn = divmod(attempt, _ATTEMPTS_PER_RESTART)
        machine = leader if attempt < 0 else self._shaken(leader) if turn else self._grown(restarts)
        return self._annealed(machine, Phase(per_error=min(_BITS_PER_MISFIT, self._bits_per_misfit) * math.log(2) / 2))

    def _grown(self, restarts: int) -> _Machine:
        """Every other restart allows cycles from the first, for tasks in which most steps lead back."""
        words = min(_FIRST_WORDS << restarts, self._words)
        grow = _GROW._replace(price=self._price_of_exploring(words), is_forward=restarts % 2 == 0)
        rules: Candidate = ()
        horizon, longest = _FIRST_HORIZON, np.quantile(np.diff(self._description.steps.bounds), 0.9)
        while horizon < longest:
            steps = sampled(self._description.steps, self._rng, words, horizon)
            rules = self._annealer.run(steps, rules, self._score(rules, self._blank.agent, grow), grow)
            horizon = int(horizon * _HORIZON_GROWTH) + 1
        machine = self._annealed(self._blank._replace(rules=rules), grow, words)
        machine = self._annealed(machine, Phase(grow.price, is_exploring=True), words)
        return self._annealed(machine, Phase(per_error=1), words) if words < self._words else machine

    def _shaken(self, machine: _Machine) -> _Machine:
        """By exploring, or by heat while rules are cheap. An agent without skill leaves nothing to explore."""
        if machine.agent.skill.any() and self._rng.random() < 2 / 3:
            price = self._between(0.4, 1.3) * self._price_of_exploring(self._words)
            phase = Phase(price, self._between(0.25, 0.8), 5.0 * self._rng.integers(2), is_exploring=True)
        else:
            phase = Phase(self._between(0.3, 0.7), self._between(0.5, 1.2))
        return self._annealed(machine, phase)

    def _finished(self, machine: _Machine, mendable_share: float) -> _Machine:
        """Made to fit if few traces are wrong, rid of what heat has left behind, and made safe."""
        traces = self._description.steps.copies.sum()
        for per_error in _NATS_PER_ERROR if self._bits_per_misfit == math.inf else ():
            if 0 < machine.misfits <= mendable_share * traces:
                machine = self._annealed(machine, Phase(temperature=0.15, per_error=per_error, patience=200))
                mendable_share /= 4
        if self._cost(machine) == math.inf:
            return machine
        machine = self._annealed(machine, self._insisting(_QUENCH))
        safe = machine.rules
        for correction in SAFEGUARDS if self._with_episodes else ():
            safe = correction(safe, self._description) if safe else safe
        return machine if safe == machine.rules else self._measured(safe)

    def _shrunk(self, machine: _Machine) -> _Machine:
        """Annealed as if its agent had no skill."""
        for phase in (Phase(), _QUENCH) if self._cost(machine) < math.inf else ():
            machine = self._annealed(machine._replace(agent=self._blank.agent), self._insisting(phase))
        return machine

    def _insisting(self, phase: Phase) -> Phase:
        return phase._replace(per_error=min(self._bits_per_misfit * math.log(2), 1e9))

    def _annealed(self, machine: _Machine, phase: Phase, words: int | None = None) -> _Machine:
        steps = sampled(self._description.steps, self._rng, words, None)
        rules = self._annealer.run(steps, machine.rules, self._score(machine.rules, machine.agent, phase), phase)
        return self._measured(self._description.with_endings(rules))

    def _score(self, rules: Candidate, agent: Agent, phase: Phase) -> Score:
        own_size, propositions = size(rules), self._description.propositions
        per_size = (machine_bits(own_size + 1, propositions) - machine_bits(own_size, propositions)) * math.log(2)
        per_bypass = self._per_bypass * (not phase.is_exploring)
        prices = phase.price * per_size, float(phase.per_error)
        return Score(*prices, phase.is_exploring, self._with_episodes, self._landmarks, per_bypass, *agent[:4])

    def _measured(self, rules: Candidate) -> _Machine:
        description = self._description
        self._annealer.charge(_WORK_PER_MEASURE + _WORK_PER_STEP_MEASURED * len(description.steps.symbol))
        bits = machine_bits(stated_size(rules) if self._with_episodes else size(rules), description.propositions)
        return _Machine(rules, description.agent(rules), bits, description.misfits(rules))

    def _between(self, low: float, high: float) -> float:
        return math.exp(self._rng.uniform(math.log(low), math.log(high)))

    @staticmethod
    def _price_of_exploring(words: int) -> float:
        """The more words there are, the more a state would gain by merely remembering the agent's skill."""
        return math.cbrt(2 * words / _FIRST_WORDS)
