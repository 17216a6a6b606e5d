"""Propositions that the user knows to be fatal everywhere.

Their rules come first in every machine, so the search need not see the steps on which they hold. At a fixed horizon
the episode may have ended before such a step, which then does nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from rmlearn.model.errors import quoted
from rmlearn.model.guards import Term
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Rule
from rmlearn.model.reward_logging import RewardLogging, reward_logging, step_of_the_goal
from rmlearn.model.traces import Outcome, Trace


class Fatal:
    def __init__(self, names: Sequence[str], traces: Sequence[Trace], leniency: Leniency) -> None:
        self.names, self._leniency = tuple(sorted(set(names))), leniency
        self._logging = reward_logging(traces if names and leniency.fixed_horizon else (), leniency)
        paid: dict[str, Counter[float]] = {}
        for trace in traces if names else ():
            step = self._first_step(trace) if trace.rewards and trace.outcome is Outcome.DEAD_END else None
            if step is not None and (leniency.fixed_horizon or step + 1 == len(trace.labels)):
                paid.setdefault(self._name_at(trace, step), Counter())[self._paid_for(trace, step)] += 1
        self._rewards = {name: _one_amount(rewards, leniency) for name, rewards in paid.items()}

    def __len__(self) -> int:
        return len(self.names)

    def rules(self, penalty: float | None) -> tuple[Rule, ...]:
        """A machine without rewards of its own has no penalty. A rule that no trace takes pays the one given."""
        amounts = (None if penalty is None else self._rewards.get(name, penalty) for name in self.names)
        whens = (Term(frozenset([name])) for name in self.names)
        return tuple(Rule(None, when, "reject", None, paid) for when, paid in zip(whens, amounts, strict=True))

    def come_first_in(self, rules: Sequence[Rule]) -> bool:
        return tuple(replace(rule, reward=None) for rule in rules[: len(self)]) == self.rules(None)

    def contradiction(self, trace: Trace) -> str | None:
        if (step := self._first_step(trace)) is None:
            return None
        name, goes_on = self._name_at(trace, step), step + 1 < len(trace.labels) and not self._leniency.fixed_horizon
        may_have_ended = self._leniency.fixed_horizon and trace.outcome is not Outcome.INCOMPLETE
        if may_have_ended and (self._step_of_the_goal(trace) or 1) <= step:
            return None
        if goes_on or trace.outcome is not Outcome.DEAD_END:
            sequel = "goes on" if goes_on else f"says {trace.outcome}"
            return f"step {step + 1} holds {quoted(name)}, which is said to be fatal, but the trace {sequel}"
        if not self._is_paid_as_fatal(trace, step):
            here, elsewhere = self._paid_for(trace, step), self._rewards[name]
            return f"the fatal {quoted(name)} pays {here:g} here, but {elsewhere:g} elsewhere"
        return None

    def before_the_end(self, trace: Trace, misjudges: Callable[[Trace], object] = lambda _: False) -> Trace | None:
        """The trace up to its first fatal step, if it has one. None if it contradicts what the user knows.

        A dead end becomes incomplete, unless it came sooner: by its reward, or by a machine that `misjudges` it so.
        """
        if (step := self._first_step(trace)) is None:
            return trace
        if self.contradiction(trace):
            return None
        step = self._step_of_the_goal(trace) or step
        rewards = trace.rewards and trace.rewards[:step]
        alive = replace(trace.with_labels(trace.labels[:step]), outcome=Outcome.INCOMPLETE, rewards=rewards)
        is_alive = trace.outcome is Outcome.DEAD_END and self._is_paid_as_fatal(trace, step)
        if is_alive and not (self._leniency.fixed_horizon and step and misjudges(alive)):
            return alive
        is_paid_late = self._logging is not RewardLogging.WHEN_EARNED and not self._step_of_the_goal(trace)
        if rewards and trace.rewards and is_paid_late:
            rewards = (*rewards[:-1], trace.rewards[-1])
        return replace(alive, outcome=trace.outcome, rewards=rewards)

    def _first_step(self, trace: Trace) -> int | None:
        steps = enumerate(trace.labels if self.names else ())
        return next((step for step, label in steps if not label.isdisjoint(self.names)), None)

    def _name_at(self, trace: Trace, step: int) -> str:
        return min(trace.labels[step].intersection(self.names))

    def _step_of_the_goal(self, trace: Trace) -> int | None:
        return step_of_the_goal(trace, self._leniency) if self._logging is RewardLogging.GOAL_ONLY else None

    def _paid_for(self, trace: Trace, step: int) -> float:
        assert trace.rewards
        return trace.rewards[-1 if self._logging is RewardLogging.AT_THE_HORIZON else step]

    def _is_paid_as_fatal(self, trace: Trace, step: int) -> bool:
        name = self._name_at(trace, step)
        return not trace.rewards or self._leniency.accepts(self._paid_for(trace, step), self._rewards[name])


def _one_amount(rewards: Counter[float], leniency: Leniency) -> float:
    """The commonest, unless only the middle of their range is within the tolerance of them all."""
    commonest, middle = max(sorted(rewards), key=rewards.__getitem__), (min(rewards) + max(rewards)) / 2
    return next(
        (paid for paid in (commonest, middle) if all(leniency.accepts(each, paid) for each in rewards)), commonest
    )
