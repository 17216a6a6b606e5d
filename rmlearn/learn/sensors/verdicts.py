"""Whether the likeliest machine is settled, open, or so plainly incomplete that it is not kept."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.analysis.likelihood import Likelihood
from rmlearn.learn.sensors.rivals import Rivals
from rmlearn.model.sensing import Rates

_STRAYS_THAT_LEAVE_IT_OPEN, _STRAYS_THAT_RULE_IT_OUT = 0.08, 0.2
"""Shares of the traces. A true machine has about 1%, and a few times that where the noise is heavy."""
_LEAST_SHARE_EXPLAINED = 0.25
"""Of the uncertainty about the outcomes. Below it, an open machine is seldom the true one."""
_LEAST_SHARE_WITH_LOWERED_ODDS = 0.4
"""A machine that lacks a stage predicts too many goals, and lowering the odds of its steps hides that."""
_LEAST_UNCERTAINTY = 20.0
"""In nats. Where nearly all traces end alike, a share of it says nothing."""
_MOST_MISSES_TO_SETTLE = 0.4
"""Where a detector misses more, whole steps of the task can go unseen, and no rival would show it."""


def is_open(rivals: Rivals, rates: Sequence[Rates] = ()) -> bool:
    is_blind = any(each.misses > _MOST_MISSES_TO_SETTLE for each in rates)
    return is_blind or bool(rivals.close) or not rivals.is_complete or rivals.strays > _STRAYS_THAT_LEAVE_IT_OPEN


def misfit_of(found: Likelihood, rivals: Rivals) -> str | None:
    """What shows that the machine leaves much unexplained, if anything does."""
    if rivals.strays > _STRAYS_THAT_RULE_IT_OUT:
        return f"{rivals.strays:.0%} of the traces end in a way that it does not account for"
    if is_open(rivals) and found.uncertainty > _LEAST_UNCERTAINTY:
        share = max(found.gain_on_outcomes / found.uncertainty, 0)
        may_lack_a_stage = found.favour < 1 and rivals.differ_in_their_steps
        if share < (_LEAST_SHARE_WITH_LOWERED_ODDS if may_lack_a_stage else _LEAST_SHARE_EXPLAINED):
            return f"it removes only {share:.0%} of the uncertainty about the outcomes, and its verdict would be open"
    return None
