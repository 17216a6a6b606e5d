"""Signs that a machine leaves out something that the agent knows. They are cheap, and say when a search is worth it."""

from __future__ import annotations

import math

import numpy as np

from rmlearn.learn.hypothesis.description.agent import Agent, fitted_agent
from rmlearn.learn.hypothesis.description.labels import NO_EVENT
from rmlearn.learn.hypothesis.description.length import Description, Replay
from rmlearn.learn.hypothesis.description.safe_ways import bypassed_landmarks
from rmlearn.learn.hypothesis.description.steps import Array
from rmlearn.learn.hypothesis.description.successes import LEAST_SURPRISE, Successes

_SURPRISE_WITHIN_A_STATE = 12
"""In bits. There are many pairs of a state and a proposition, so one of them shows less by chance."""
_BITS_FOR_A_SETBACK = 25
"""About twice what its rule would cost, since the best of many is taken."""
_SHARE_OF_THE_USUAL_PROGRESS = 1 / 3
"""After a step that has undone its work, the agent does what the machine expects at most this often."""
_BITS_OF_DEFIANCE, _SHARE_THAT_IS_INSISTENT = 12, 0.05
"""Of the state's progress. Every world has some labels that lie nearer to hand than others."""
_MOST_CELLS = 2_000_000
"""Of steps times states."""


def leaves_something_out(description: Description, replay: Replay, was_shrunk: bool) -> bool:
    """A machine that `was_shrunk` to the smallest can hide a step in a cycle, so that no success ignores it."""
    if _skips_a_step(description, replay) or bypassed_landmarks(description, replay):
        return True
    agent = fitted_agent(description.steps, replay.choices)
    if not agent.skill.any():
        return False
    turns_back = (replay.distance[replay.target] > replay.distance[:, None]) & (replay.choices.uses > 0)
    if was_shrunk and turns_back.any() and _is_defied(description, replay, agent):
        return True
    return _misses_a_setback(description, replay, agent)


def _is_defied(description: Description, replay: Replay, agent: Agent) -> bool:
    """In some state the agent insists on a label that makes no progress there."""
    context, (uses, is_progress, _) = description.steps.context, replay.choices
    misses, chance = uses * ~is_progress, agent.background * ~is_progress
    expected = chance * _by_context(misses, context) / np.maximum(_by_context(chance, context), 1e-12)
    surprise = misses * np.log2((misses + 1) / (expected + 1)) - (misses - expected) / math.log(2)
    is_often = misses - expected > _SHARE_THAT_IS_INSISTENT * _by_context(uses * is_progress, context)
    return bool((is_often & (surprise > _BITS_OF_DEFIANCE) & (np.append(agent.skill, 0)[context] > 0)).any())


def _by_context(values: Array, context: Array) -> Array:
    """By state and symbol, the sum over the symbols of its context."""
    return np.array([np.bincount(context - NO_EVENT, row) for row in values])[:, context - NO_EVENT]


def _skips_a_step(description: Description, replay: Replay) -> bool:
    """Every success, or every one that passes some state, shows an event there that the machine ignores."""
    successes, is_idle = Successes(description, replay), replay.choices.is_idle[replay.path, description.steps.symbol]
    if successes.shared(is_idle, np.ones(len(is_idle), bool), LEAST_SURPRISE):
        return True
    stays = (replay.path == state for state in range(len(replay.target)))
    return any(successes.shared(is_idle, there, _SURPRISE_WITHIN_A_STATE) for there in stays)


def _misses_a_setback(description: Description, replay: Replay, agent: Agent) -> bool:
    """After some event that the machine ignores in a state, the agent goes on as it would in an earlier state."""
    steps, is_progress, states = description.steps, replay.choices.is_progress, len(replay.target)
    skill = np.append(agent.skill, 0)[steps.context]
    events = np.flatnonzero(steps.context[steps.symbol] != NO_EVENT)
    now, then = events[:-1], events[1:]
    is_pair = (description.labels.word[now] == description.labels.word[then]) & (replay.path[now] == replay.path[then])
    is_pair &= replay.choices.is_idle[replay.path[now], steps.symbol[now]] & (skill[steps.symbol[then]] > 0)
    now, then = (each[is_pair][:: int(is_pair.sum()) * states // _MOST_CELLS + 1] for each in (now, then))
    source, following = replay.path[now], steps.symbol[then]
    odds = _odds(description, is_progress * agent.liking, agent.background, skill)
    cells, cell = np.unique(source * len(steps.letter) + steps.letter[steps.symbol[now]], return_inverse=True)
    hits, expected = (np.bincount(cell, each) for each in (is_progress[source, following], skill[following]))
    gains = np.zeros((len(cells), states))
    np.add.at(gains, cell, odds[:, following].T - odds[source, following][:, None])
    is_earlier = replay.distance > replay.distance[cells // len(steps.letter), None]
    is_thrown = hits < _SHARE_OF_THE_USUAL_PROGRESS * expected
    is_on_a_way = replay.distance <= states
    return bool((gains[is_thrown] * (is_earlier & is_on_a_way)[is_thrown] > _BITS_FOR_A_SETBACK * math.log(2)).any())


def _odds(description: Description, wanted: Array, background: Array, skill: Array) -> Array:
    """By state and symbol, the log of how much likelier the agent's purpose makes it."""
    chance = _by_context(wanted * background, description.steps.context)
    return np.asarray(np.log(np.where(chance > 0, 1 - skill + skill * wanted / np.maximum(chance, 1e-12), 1)))
