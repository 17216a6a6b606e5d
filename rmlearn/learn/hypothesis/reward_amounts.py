"""The last step for a machine with rewards of its own: a number for each rule, from the raw traces that it fits."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from statistics import fmean

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import Spelling, named_rules
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, Candidate, calls
from rmlearn.learn.hypothesis.payments import IDLE
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import OUTCOME_AT, Node
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Tariff
from rmlearn.model.traces import Outcome

_STANDARD_ERRORS = 3
"""A rounder reward is preferred while chance could put the mean that far from it."""


def spelling_of(candidate: Candidate, data: TaskData) -> Spelling:
    """The candidate as the file spells it."""
    if calls(candidate):
        return Spelling(data.fatal.rules(None) + named_rules(candidate, data.sample.propositions), 0, tariff_of(data))
    rewards, idle_reward = _amounts(candidate, data) if data.has_own_rewards else ([], 0)
    fatal = data.fatal.rules(_penalty(data, idle_reward) if data.has_own_rewards else None)
    return Spelling(fatal + named_rules(candidate, data.sample.propositions, rewards), idle_reward)


def tariff_of(data: TaskData) -> Tariff | None:
    """What a task that makes calls pays, if not just 1 at the goal. Its traces must have `one_tariff`."""
    if not data.has_own_rewards:
        return None
    paid = data.paid_by_outcome
    step = fair_reward(paid[Outcome.INCOMPLETE], data.leniency) if paid[Outcome.INCOMPLETE] else 0.0
    prize, penalty = (
        fair_reward(paid[outcome], data.leniency, [step]) if paid[outcome] else unseen
        for outcome, unseen in ((Outcome.GOAL, 1.0), (Outcome.DEAD_END, step))
    )
    return Tariff(step, prize, penalty)


def _penalty(data: TaskData, idle_reward: float) -> float:
    """For a dead end that no trace shows: what the others mostly pay, since a cheaper one would be a way out."""
    paid = Counter(t.rewards[-1] for t in data.traces if t.rewards and t.outcome is Outcome.DEAD_END)
    return max(sorted(paid), key=paid.__getitem__, default=idle_reward)


def _amounts(candidate: Candidate, data: TaskData) -> tuple[list[float], float]:
    """Each rule's reward, and the idle reward."""
    problem = Problem(data.sample, (), False)
    misjudged = problem.misjudged(candidate, Budget(Clock())) if data.sample.max_wrong_traces else ()
    set_aside = {word._replace(copies=1) for word in misjudged}
    payments = problem.payments(candidate)
    steps: Counter[tuple[Node, int, float]] = Counter()
    asked: dict[int, Counter[float]] = defaultdict(Counter)
    for trace in data.traces:
        if trace.rewards and (word := data.word(trace)) and word not in set_aside:
            taken = payments.steps(word.letters, trace.rewards)
            if data.pays_late:
                asked[IDLE].update(trace.rewards[:-1])  # The steps between the end and its prize count as idle.
                taken = ((at, on, trace.rewards[-1] if at[on] in OUTCOME_AT else paid) for at, on, paid in taken)
            steps.update(taken)
    for (node, letter, reward), count in steps.items():
        if (payer := payments.payer_of(node, letter)) is not None:
            asked[payer][reward] += count
    paid: dict[int, float] = {}
    for payer in sorted(filter(asked.get, asked), key=lambda payer: (-asked[payer].total(), payer)):
        paid[payer] = fair_reward(asked[payer], data.leniency, paid.values())
    idle = paid.get(IDLE, 0.0)
    unseen = {ACCEPT: 1.0, REJECT: _penalty(data, idle)}
    return [paid.get(index, unseen.get(rule.target, idle)) for index, rule in enumerate(candidate)], idle


def fair_reward(counts: Mapping[float, int], leniency: Leniency, paid_elsewhere: Collection[float] = ()) -> float:
    """Within the margin of all of these, and as near to their mean as chance allows: a known reward, or a short one.

    >>> fair_reward({0.1 + 0.2: 5}, Leniency())
    0.3
    >>> fair_reward({-5.699999809265137: 5}, Leniency())  # Single precision
    -5.7
    >>> fair_reward({0.243: 1, 0.251: 2, 0.259: 1}, Leniency(reward_tolerance=0.5))
    0.25
    """
    rewards = sorted(counts)
    weights = [counts[reward] for reward in rewards]
    mean = rewards[0] + fmean([reward - rewards[0] for reward in rewards], weights)
    error = math.hypot(*((reward - mean) * counts[reward] ** 0.5 for reward in rewards)) / sum(weights)
    low, high = rewards[-1] - leniency.margin(rewards[-1]), rewards[0] + leniency.margin(rewards[0])
    centre = min(max(mean, low), high)
    leeway = _STANDARD_ERRORS * error + min(Leniency().margin(centre) / 2, abs(centre) / 1e6 + 1e-12)
    options = [*paid_elsewhere, 0.0, *(float(f"{centre:.{digits}g}") for digits in range(1, 18))]
    near = (reward for reward in options if abs(reward - centre) <= leeway)
    fair = (reward for reward in near if leniency.accepts(rewards[0], reward) and leniency.accepts(rewards[-1], reward))
    return next(fair, (low + high) / 2)
