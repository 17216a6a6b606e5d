"""The names under which logs keep an episode's bookkeeping. As propositions they would give the outcome away."""

from __future__ import annotations

import re

_REWARD = "(env|step|extrinsic|raw|sparse|dense|next|prev|info)?(rewards?|rew|rwd)"
_ENDING = (
    "(is|next|episode)?(dones?|terminals?|terminateds?|terminations?|truncateds?|truncations?|success(es|ful)?)"
    "|is(first|last)|(timelimit|info)(truncated|(is)?success)|episode(starts?|end|over)|(episode|total|cumulative)"
    "(return|reward)|returns?|timeouts|notdone|gameover"
)
_AMBIGUOUS = re.compile("r|rt|timeout|discount|score")
_LOGGING = re.compile(f"{_REWARD}|{_ENDING}|{_AMBIGUOUS.pattern}")
_COUNTER = re.compile("t|time(stamp)?|(time)?steps?(id|no|nr|num|number|index|idx)?")
_REWARDS = re.compile(f"{_REWARD}|r|rt")


def plain(name: str) -> str:
    """A key or a column's name without what people vary.

    >>> plain(" Episode_ID")
    'episodeid'
    """
    return re.sub(r"[\W_]", "", name).casefold()


def is_logging_field(name: str) -> bool:
    """Whether logs use this name for a reward, or for whether or how an episode ended.

    >>> [is_logging_field(name) for name in ("env_reward", "Is Terminal", "r", "door")]
    [True, True, True, False]
    """
    return bool(_LOGGING.fullmatch(plain(name)))


def is_ambiguous(name: str) -> bool:
    """Whether a logging field's name can well be a real proposition's, as `r` is for red."""
    return bool(_AMBIGUOUS.fullmatch(plain(name)))


def is_action(name: str) -> bool:
    """With two actions, the agent's choice looks like a proposition."""
    return plain(name) in ("action", "actions")


def is_counter(name: str) -> bool:
    """Whether logs number or time their steps under this name."""
    return bool(_COUNTER.fullmatch(plain(name)))


def is_bookkeeping(name: str) -> bool:
    """Whether a number under this name is more likely about the log than about the world."""
    return is_logging_field(name) or is_action(name) or is_counter(name)


def is_reward_field(name: str) -> bool:
    return bool(_REWARDS.fullmatch(plain(name)))
