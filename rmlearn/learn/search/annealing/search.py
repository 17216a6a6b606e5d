"""The search for the machine with the shortest description: iterated local search, with restarts.

A restart grows a machine without cycles on the first steps of some words, and moves that horizon out bit by bit.
Each new state then has a sound machine behind it, whereas on whole words cheap cycles would predict a little of
everything. Between restarts the leading machine is shaken up. Either way the result is annealed under the true code,
at first with errors allowed, and is made to fit only if it is promising.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.candidates import Candidate, calls, size
from rmlearn.learn.hypothesis.description.agent import Agent
from rmlearn.learn.hypothesis.description.length import Description, machine_bits
from rmlearn.learn.hypothesis.description.steps import sampled
from rmlearn.learn.hypothesis.description.successes import Successes
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, STATES, Objective
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search import moves
from rmlearn.learn.search.annealing.annealer import Annealed, Annealer, Phase
from rmlearn.learn.search.annealing.episodes import Traits
from rmlearn.learn.search.annealing.running import walk
from rmlearn.learn.search.annealing.scoring import Prices
from rmlearn.learn.search.scores.agent import AgentScore

_MOST_LANDMARKS = 62
"""They share the bits of one number."""

_GROW = Phase(is_exploring=True, patience=60)
_GROW_BY_ENDINGS = Phase(price=0.3, temperature=1.75, per_error=1, patience=1000)
"""The first steps of an aimless agent show nothing. Only whole words do, once heat has made several right rules."""
_QUENCH = Phase(temperature=0.001, patience=50)


class Search:
    """Whatever the objective, the agent's score leads the way. Only the last phases and the ranking differ."""

    def __init__(
        self,
        words: Sequence[Word],
        problem: Problem,
        objective: Objective,
        seed: int,
        budget: Budget,
        score: type[AgentScore] = AgentScore,
    ) -> None:
        self._problem, self._objective, self._budget = problem, objective, budget
        self._description = description = Description(words, problem.sample, walk)
        self._score = score(description, problem, budget)
        self._rng = np.random.default_rng(seed % 2**64)
        self._annealer = Annealer(problem, description.steps, self._rng, budget)
        self._words, self._traces = len(words), int(description.steps.copies.sum())
        self._describes, self._is_noisy = objective == DESCRIPTION, self._score.allows_misfits
        landmarks = Successes(description).landmarks()[:_MOST_LANDMARKS] if self._describes else []
        shown = description.labels.present[landmarks][:, description.steps.letter]
        self._landmarks = (1 << np.arange(len(landmarks), dtype=np.int64)) @ shown
        self._aimless = self._score.reading(()).agent

    def machines(self, start: Candidate) -> Iterator[Candidate]:
        """Each is better than the last. It stops by itself once the gains do."""
        start = start if calls(start) <= set(self._annealer.calls) else ()
        leader, best = Annealed(start, start), math.inf
        if start and (best := self._value(leader)) < math.inf:
            yield start
        last_headway, last_gain, spent_at_last_gain = 0, 0, self._budget.spent
        for attempt in count(-1 if start else 0):
            machine = self._attempt(attempt, leader)
            # The leader may never come to fit, so what is far ahead of the best that does is finished too.
            far_ahead = best - tuning.FAR_AHEAD_BITS if self._describes and best < math.inf else 0
            if self._bits(machine) < max(self._bits(leader) + tuning.PROMISING_BITS, far_ahead):
                finished = self._finished(machine, tuning.MENDABLE_SHARE * 2 ** ((attempt - last_headway) / 2))
                machine = min(finished, machine, key=self._bits)
                finished = finished if self._describes else min(finished, self._shrunk(finished), key=self._value)
                if self._value(finished) <= best - 1 and self._value(finished) < math.inf:
                    best, last_gain, spent_at_last_gain = self._value(finished), attempt, self._budget.spent
                    yield finished.rules
            if self._bits(machine) < self._bits(leader) - tuning.PROMISING_BITS:
                last_headway = attempt
            leader = min(machine, leader, key=self._bits)
            if self._describes and self._bits(leader) < best - tuning.FAR_AHEAD_BITS and best < math.inf:
                is_over = attempt - max(last_headway, last_gain) >= tuning.HOPELESS_ATTEMPTS // 2
            elif best == math.inf:
                is_over = attempt - last_headway >= tuning.HOPELESS_ATTEMPTS
            else:
                is_over = (
                    attempt - last_gain >= tuning.IDLE_ATTEMPTS
                    or self._budget.spent - spent_at_last_gain >= tuning.IDLE_WORK
                )
            if is_over or self._budget.left <= 0:
                return

    def _bits(self, machine: Annealed) -> float:
        return self._score.bits(machine.rules)

    def _value(self, machine: Annealed) -> float:
        """What the caller asked to minimise. It is infinite for a machine that has to fit, and does not."""
        misfits, objective = self._score.reading(machine.rules).misfits, self._objective
        if misfits and not self._is_noisy:
            return math.inf
        if self._describes:
            return self._bits(machine)
        value = objective.measure(machine.rules, self._problem) + objective.price * misfits
        return tuning.SIZE_OF_A_STATE * value + size(machine.rules) if objective == STATES else value

    def _attempt(self, attempt: int, leader: Annealed) -> Annealed:
        """Attempt -1 only settles a warm start."""
        restarts, turn = divmod(attempt, tuning.ATTEMPTS_PER_RESTART)
        machine, (agent, misfits) = leader, self._score.reading(leader.rules)
        with self._budget.allowing(self._budget.left * tuning.SHARE_FOR_A_PHASE):
            if turn == 1 and misfits and not (agent.has_purpose or self._is_noisy):
                machine = self._annealed(Annealed((), ()), _GROW_BY_ENDINGS, self._aimless)
            elif attempt >= 0:
                machine = self._shaken(leader) if turn else self._grown(restarts)
        with self._budget.allowing(self._budget.left * tuning.SHARE_FOR_A_PHASE):
            machine = self._annealed(machine, Phase(per_error=self._score.bits_per_misfit * math.log(2) / 2))
        return machine

    def _grown(self, restarts: int) -> Annealed:
        """Every other restart allows cycles from the first, for tasks in which most steps lead back."""
        words = min(tuning.WORDS_OF_THE_FIRST_RESTART << restarts, self._words)
        grow = _GROW._replace(price=self._price_of_exploring(words), is_forward=restarts % 2 == 0)
        machine = Annealed((), ())
        horizon, longest = tuning.FIRST_HORIZON, np.quantile(np.diff(self._description.steps.bounds), 0.9)
        while horizon < longest:
            machine = self._annealed(machine, grow, self._aimless, words, horizon)
            horizon = int(horizon * tuning.HORIZON_GROWTH) + 1
        machine = self._annealed(machine, grow, self._aimless, words)
        machine = self._annealed(machine, Phase(grow.price, is_exploring=True), None, words)
        return self._annealed(machine, Phase(per_error=1), None, words) if words < self._words else machine

    def _shaken(self, machine: Annealed) -> Annealed:
        """By exploring, or by heat while rules are cheap. An agent without skill leaves nothing to explore."""
        if self._score.reading(machine.rules).agent.skill.any() and self._rng.random() < 2 / 3:
            price = self._between(0.4, 1.3) * self._price_of_exploring(self._words)
            phase = Phase(price, self._between(0.25, 0.8), 5.0 * self._rng.integers(2), is_exploring=True)
        else:
            phase = Phase(self._between(0.3, 0.7), self._between(0.5, 1.2))
        return self._annealed(machine, phase)

    def _finished(self, machine: Annealed, mendable_share: float) -> Annealed:
        """Made to fit if few traces are wrong, rid of what heat has left behind, and made safe."""
        for per_error in () if self._is_noisy else tuning.NATS_PER_ERROR:
            if 0 < self._score.reading(machine.rules).misfits <= mendable_share * self._traces:
                machine = self._annealed(machine, Phase(temperature=0.15, per_error=per_error, patience=200))
                mendable_share /= 4
        if self._value(machine) == math.inf:
            return machine
        rules = self._shared(self._annealed(machine, self._insisting(_QUENCH))).rules
        rules = self._score.made_safe(rules) if self._describes and rules and not calls(rules) else rules
        return Annealed(rules, rules)

    def _shrunk(self, machine: Annealed) -> Annealed:
        """Annealed as if its agent had no skill."""
        per_state = tuning.SIZE_OF_A_STATE * (self._objective == STATES)
        for phase in (Phase(), _QUENCH) if self._value(machine) < math.inf else ():
            machine = self._annealed(machine, self._insisting(phase)._replace(per_state=per_state), self._aimless)
        return self._shared(machine)

    def _shared(self, machine: Annealed) -> Annealed:
        """Where words run on, the annealer makes no rule for every state."""
        while self._description.afterlives:
            others = moves.neighbours(machine.rules, [moves.share], moves.Parts(0, ()))
            if machine == (machine := min(machine, machine, *map(Annealed, others, others), key=self._value)):
                break
        return machine

    def _insisting(self, phase: Phase) -> Phase:
        return phase._replace(per_error=self._score.bits_per_misfit * math.log(2) if self._is_noisy else 1e9)

    def _annealed(
        self,
        machine: Annealed,
        phase: Phase,
        agent: Agent | None = None,
        words: int | None = None,
        horizon: int | None = None,
    ) -> Annealed:
        """By default with the agent that suits the machine, and on all of every word."""
        steps, own_size = sampled(self._description.steps, self._rng, words, horizon), size(machine.rules)
        more, now = (machine_bits(each, self._description.propositions) for each in (own_size + 1, own_size))
        per_size = phase.price * (more - now) * math.log(2)
        prices = Prices(
            per_size=per_size,
            per_state=phase.per_state * per_size,
            per_error=float(phase.per_error),
            per_bypass=float(
                tuning.NATS_PER_BYPASS * self._traces * (self._landmarks.any() and not phase.is_exploring)
            ),
            landmarks=self._landmarks,
            shortens_repeats=self._describes or steps.may_end_early,
            is_exploring=phase.is_exploring,
            agent=Traits(*(agent or self._score.reading(machine.rules).agent)[:4]),
        )
        rules, wiring = self._annealer.run(steps, machine.wiring, prices, phase)
        return Annealed(self._score.with_endings(wiring, rules), wiring)

    def _between(self, low: float, high: float) -> float:
        return math.exp(self._rng.uniform(math.log(low), math.log(high)))

    @staticmethod
    def _price_of_exploring(words: int) -> float:
        """The more words there are, the more a state would gain by merely remembering the agent's skill."""
        return math.cbrt(2 * words / tuning.WORDS_OF_THE_FIRST_RESTART)
