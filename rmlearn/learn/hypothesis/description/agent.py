"""The model of the agent, which codes the episodes given a machine.

At each event the agent either acts with purpose, and shows a label that brings the machine nearer to a prize, or shows
any label. The chance of purpose is its skill. Three more traits are stated where they pay, so that no state has to be
added for them:

- Likings: among labels that make progress, it prefers some, and the same ones in every state.
- Habits: before it leaves a state, it mostly shows one label that does nothing there.
- Blindness: in episodes that fail, its latest events say more about the next than the state does, as with a script.

The annealer has a compiled copy of this code, for an agent that is held fixed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.description.steps import Steps

FIRMEST_HABIT = 0.9
"""No habit is expected more often. So a step that is always taken is better stated as one that the task requires."""
NATS_PER_HABIT, NATS_PER_HABIT_IN_FAILURES = 12, 3
"""More than the rule that would require the step. In the episodes that fail, it mostly repeats one of the others'."""

_LEAST_SKILL, _LEAST_SHARE_OF_EVENTS = 0.25, 0.03
"""Even an aimless agent shows some skill in the episodes in which it happened to succeed, and much if they are few."""
_FITTING_ROUNDS = 25
"""Of expectation maximisation. Later ones would change a length by less than a bit."""
_ROUNDS_FOR_HABITS = 3
"""Habits and the background are estimated in turn."""
_TINY = 1e-12


class Agent(NamedTuple):
    """The one that codes the episodes best, given a machine."""

    skill: Array
    """By context."""
    background: Array
    """By symbol, its share of its context when the agent has no purpose."""
    share: Array
    """By symbol, that of all the symbols with its label."""
    liking: Array
    """By symbol, what its share is multiplied by when the agent has a purpose."""
    bits: float
    has_purpose: bool
    """It has more skill than luck would show, in more than a few of its events."""


class Choices(NamedTuple):
    """By state and symbol."""

    uses: Array
    is_progress: Array
    is_idle: Array


def fitted_agent(steps: Steps, choices: Choices) -> Agent:
    first = steps.context_bounds[0]
    events = _Events(steps)
    uses, is_progress, is_idle = (each[:, first:] for each in choices)
    best = events.fitted(uses, is_progress)
    # An unknown habit swells its label's background, so at first no label is taken to be commoner than most.
    latest = events.with_an_even_background(best) if best.skill.any() else best
    for _ in range(_ROUNDS_FOR_HABITS):
        if not (latest.skill.any() and (habits := events.habits(uses, is_progress, is_idle, latest)).any()):
            break
        best = events.better(best, latest := events.fitted(uses, is_progress, habits))
    skill, *by_symbol, bits = events.better(best, events.without_skill(uses))
    background, share, liking = (np.append(np.zeros(first), each) for each in by_symbol)
    skilled = uses[:, skill[steps.context[first:]] >= _LEAST_SKILL].sum()
    return Agent(skill, background, share, liking, float(bits.sum()), skilled > _LEAST_SHARE_OF_EVENTS * uses.sum())


class _Fit(NamedTuple):
    """Like an agent, for the symbols that are events, and with the bits by context."""

    skill: Array
    background: Array
    share: Array
    liking: Array
    bits: Array


class _Events:
    def __init__(self, steps: Steps) -> None:
        first = steps.context_bounds[0]
        self._context, self._starts = steps.context[first:], steps.context_bounds[:-1] - first
        # Symbols that differ only in their marks are one label, since the machine says the marks.
        labels = self._context * (steps.letter.max() + 1) + steps.letter[first:]
        uses = np.bincount(steps.symbol, np.repeat(steps.copies, np.diff(steps.bounds)))[first:]
        self._attempts = (self._by_context(uses) * steps.attempts_per_event)[self._context]
        fails = np.isfinite(steps.bits_if_blind)[self._context]
        self._nats_per_habit = np.where(fails, NATS_PER_HABIT_IN_FAILURES, NATS_PER_HABIT)
        self._label, self._bits_if_blind = np.unique(labels, return_inverse=True)[1], steps.bits_if_blind

    def _by_context(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts, axis=-1)

    def _by_label(self, values: Array) -> Array:
        return np.bincount(self._label, values)[self._label]

    def _shares(self, values: Array) -> Array:
        return np.asarray((values + _TINY) / self._by_context(values + _TINY)[self._context])

    def better(self, a: _Fit, b: _Fit) -> _Fit:
        """Context by context. So a trait is stated only where that pays, and chance gains nothing."""
        keeps = a.bits < b.bits
        by_symbol = (np.where(keeps[self._context], x, y) for x, y in zip(a[1:4], b[1:4], strict=True))
        return _Fit(np.where(keeps, a.skill, b.skill), *by_symbol, np.minimum(a.bits, b.bits))  # type: ignore[call-arg]

    def with_an_even_background(self, fit: _Fit) -> _Fit:
        background = self._shares(fit.background / fit.share * np.minimum(fit.share, np.median(fit.share)))
        return fit._replace(background=background, share=self._by_label(background))

    def without_skill(self, uses: Array) -> _Fit:
        background = self._shares(totals := uses.sum(axis=0))
        share = self._by_label(background)
        bits = np.minimum(-self._by_context(totals * np.log2(share)), self._bits_if_blind)
        return _Fit(np.zeros(len(bits)), background, share, np.ones(len(share)), bits)

    def fitted(self, uses: Array, is_progress: Array, habits: Array | None = None) -> _Fit:
        """`habits` are the uses that are put down to them."""
        habits = np.zeros_like(uses) if habits is None else habits
        plain = self._maximised(uses - habits, is_progress, habits, None)
        if not plain.skill.any() or not (self._by_context(self._has_a_choice(is_progress))).any():
            return plain
        return self.better(plain, self._maximised(uses - habits, is_progress, habits, plain))

    def _has_a_choice(self, is_progress: Array) -> Array:
        """By symbol, whether it makes progress somewhere beside another label. A label counts once in all."""
        part = 1 / self._by_label(np.ones(len(self._label)))
        is_one_of_several = self._by_context(is_progress * part)[:, self._context] > 1.5
        return np.asarray((is_progress & is_one_of_several).any(axis=0) * part)

    def _maximised(self, uses: Array, is_progress: Array, habits: Array, without_likings: _Fit | None) -> _Fit:
        context, totals, hits = self._context, uses.sum(axis=0), uses * is_progress
        out_of_habit, leaving = self._by_context(habits).sum(axis=0), self._by_context(hits)
        # Where no label of a context makes progress, the agent has no choice to make.
        has_a_purpose = self._by_context(is_progress) > 0
        choices = (self._by_context(uses) * has_a_purpose).sum(axis=0)
        skill = without_likings.skill if without_likings else np.full(len(choices), 0.5)
        wanted = background = without_likings.background if without_likings else self._shares(totals)
        for _ in range(_FITTING_ROUNDS):
            chance = np.maximum(self._by_context(is_progress * wanted), _TINY)[:, context]
            odds = skill[context] * (wanted / background) / chance
            purposeful = hits * odds / (odds + 1 - skill[context])
            by_state, by_symbol = self._by_context(purposeful), purposeful.sum(axis=0)
            skill = (by_state.sum(axis=0) + out_of_habit + 0.5) / (choices + out_of_habit + 1)
            on_offer = (is_progress * by_state[:, context] / chance).sum(axis=0)
            if without_likings:
                within = background / self._by_label(background)
                background = self._shares(within * self._by_label(totals - by_symbol) + 0.5 * within)
                wanted = self._shares(within * (self._by_label(by_symbol) + 0.5) / (on_offer + 0.5 / (wanted / within)))
            else:
                wanted = background = self._shares(totals / (self._by_context(totals - by_symbol)[context] + on_offer))
        chance = np.maximum(self._by_context(is_progress * wanted), _TINY)[:, context]
        share, liking = self._by_label(background), wanted / background
        aimless = 1 - (skill * has_a_purpose)[:, context]
        nats = -uses * np.log(share * (aimless + is_progress * skill[context] * liking / chance))
        nats += self._cost_of_habits(habits, leaving[:, context]) - habits * np.log(
            skill[context] + (1 - skill[context]) * share
        )
        parameters = 1 + (self._by_context(self._has_a_choice(is_progress)) if without_likings else 0)
        nats = self._by_context(nats.sum(axis=0)) + parameters * np.log(self._by_context(totals) + 1) / 2
        return _Fit(skill, background, share, liking, nats / np.log(2))

    def habits(self, uses: Array, is_progress: Array, is_idle: Array, fit: _Fit) -> Array:
        """By state and symbol: the uses beyond what the state's other aimless events suggest, at most one a visit."""
        context, skill = self._context, np.maximum(fit.skill[self._context], _TINY)
        leaving, misses = (self._by_context(uses * kind)[:, context] for kind in (is_progress, ~is_progress))
        rest = 1 - self._by_context(is_progress * fit.background)[:, context] - fit.share
        excess = (uses - (misses - uses) * fit.share / np.maximum(rest, _TINY)).clip(0, leaving)
        excess *= is_idle & (rest > 1e-6)
        gains = excess * np.log(1 + skill / ((1 - skill) * fit.share)) > self._cost_of_habits(excess, leaving, False)
        return np.asarray(excess * gains)

    def _cost_of_habits(self, habits: Array, visits: Array, in_any_order: bool = True) -> Array:
        """To name each, to say in which visits it is kept, and to put those of one state in order.

        An agent that is set back to a state need not keep its habit there a second time in one attempt.
        """
        visits = np.minimum(visits, np.maximum(habits, self._attempts))
        rate = (habits / np.maximum(visits, 1)).clip(_TINY, FIRMEST_HABIT)
        nats = self._nats_per_habit - habits * np.log(rate) - (visits - habits) * np.log(1 - rate)
        if in_any_order:
            so_far = np.cumsum(habits > 0, axis=1)
            before: Array = (so_far - (habits > 0))[:, self._starts][:, self._context]
            nats += habits * np.log(np.maximum(so_far - before, 1))
        return np.asarray(nats * (habits > 0))
