"""Signs that a machine leaves out something that the agent knows. They are cheap, and say when a search is worth it."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import STAY, Candidate, has_cycles
from rmlearn.learn.hypothesis.description.agent import Agent, fitted_agent
from rmlearn.learn.hypothesis.description.labels import NO_EVENT
from rmlearn.learn.hypothesis.description.length import Description, Replay
from rmlearn.learn.hypothesis.description.safe_ways import bypassed_landmarks
from rmlearn.learn.hypothesis.description.successes import LEAST_SURPRISE, Successes
from rmlearn.learn.hypothesis.memorising import HARDLY_ANY, first_misjudged
from rmlearn.learn.hypothesis.problem import Problem

_SURPRISE_WITHIN_A_STATE = 12
"""In bits. There are many pairs of a state and a proposition, so one of them shows less by chance."""
_BITS_FOR_A_SETBACK = 25
"""About twice what its rule would cost, since the best of many is taken."""
_SHARE_OF_THE_USUAL_PROGRESS = 1 / 3
"""After a step that has undone its work, the agent does what the machine expects at most this often."""
_TIMES_RARER = 8
"""Than in the other states. What lies in the way makes a smaller difference."""
_SHARE_OF_A_HABIT = 0.85
"""Of the successes that pass its state."""
_AMPLE_WORDS = 100
"""Among fewer words, a true step may well be needed by hardly any."""
_MOST_CELLS = 2_000_000
"""Of steps times states."""


def leaves_something_out(
    description: Description, replay: Replay, seems_contrived: Callable[[], bool] = lambda: False
) -> bool:
    """The last test replays the words for each rule, so it is made only if it would count."""
    successes, is_idle = Successes(description, replay), replay.choices.is_idle[replay.path, description.steps.symbol]
    if _skips_a_step(successes, replay, is_idle) or bypassed_landmarks(description, replay):
        return True
    if not (agent := fitted_agent(description.steps, replay.choices)).has_purpose:
        return False
    states = len(replay.target) - len(description.afterlives)
    if seems_contrived() or _skips_a_choice(successes, replay, is_idle, states):
        return True
    return misses_a_setback(description, replay, agent)


def _skips_a_step(successes: Successes, replay: Replay, is_idle: Array) -> bool:
    """Every success, or every one that passes some state, shows an event there that the machine ignores."""
    if successes.shared(is_idle, np.ones(len(is_idle), bool), LEAST_SURPRISE):
        return True
    stays = (replay.path == state for state in range(len(replay.target)))
    return any(successes.shared(is_idle, there, _SURPRISE_WITHIN_A_STATE) for there in stays)


def is_contrived(rules: Candidate, problem: Problem, budget: Budget) -> bool:
    """Shrinking makes use of any cycle or open guard that the outcomes happen to allow, and patches up stray words."""
    if has_cycles(rules) or any(not rule.present and rule.call is None and rule.target != STAY for rule in rules):
        return True
    if len(problem.sample.words) < _AMPLE_WORDS:
        return False
    without_a_step = (rules[:index] + rules[index + 1 :] for index, rule in enumerate(rules) if rule.target >= 0)
    return any(len(first_misjudged(fewer, problem, budget)) <= HARDLY_ANY for fewer in without_a_step)


def _skips_a_choice(successes: Successes, replay: Replay, is_idle: Array, states: int) -> bool:
    """A step with alternatives shows only in that hardly a success goes straight through some state.

    If one event alone is the cause, it is a habit, since the successes that lack it show that it is not required.
    """
    counts = np.array([successes.passing(is_idle, replay.path == state) for state in range(states)])
    (visits, straight), (all_visits, all_straight) = counts.T, counts.sum(axis=0)
    expected = visits * (all_straight - straight) / np.maximum(1, all_visits - visits)
    slow = np.flatnonzero((straight + 1) * _TIMES_RARER < expected)
    return any(successes.commonest(is_idle & (replay.path == at)) < _SHARE_OF_A_HABIT * visits[at] for at in slow)


def misses_a_setback(description: Description, replay: Replay, agent: Agent) -> bool:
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
    letters = int(steps.letter.max()) + 1
    cells, cell = np.unique(source * letters + steps.letter[steps.symbol[now]], return_inverse=True)
    hits, expected = (np.bincount(cell, each) for each in (is_progress[source, following], skill[following]))
    gains = np.zeros((len(cells), states))
    np.add.at(gains, cell, odds[:, following].T - odds[source, following][:, None])
    is_earlier = replay.distance > replay.distance[cells // letters, None]
    is_thrown = hits < _SHARE_OF_THE_USUAL_PROGRESS * expected
    is_on_a_way = replay.distance <= states
    return bool((gains[is_thrown] * (is_earlier & is_on_a_way)[is_thrown] > _BITS_FOR_A_SETBACK * math.log(2)).any())


def _odds(description: Description, wanted: Array, background: Array, skill: Array) -> Array:
    """By state and symbol, the log of how much likelier the agent's purpose makes it."""
    context = description.steps.context - NO_EVENT
    chance = np.array([np.bincount(context, row) for row in wanted * background])[:, context]
    return np.asarray(np.log(np.where(chance > 0, 1 - skill + skill * wanted / np.maximum(chance, 1e-12), 1)))
