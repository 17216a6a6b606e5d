"""Propositions that the user knows to be fatal everywhere.

Their rules come first in every machine, so the search need not see the steps on which they hold.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rmlearn.model.errors import quoted
from rmlearn.model.guards import Term
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Rule
from rmlearn.model.traces import Outcome, Trace


class Fatal:
    def __init__(self, names: Sequence[str], traces: Sequence[Trace], leniency: Leniency) -> None:
        self.names, self._leniency = tuple(sorted(set(names))), leniency
        paid: dict[str, Counter[float]] = {}
        for trace in traces if names else ():
            if trace.rewards and trace.outcome is Outcome.DEAD_END and (name := self._name_at(trace, -1)):
                paid.setdefault(name, Counter())[trace.rewards[-1]] += 1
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
        for step in range(len(trace.labels) if self.names else 0):
            if name := self._name_at(trace, step):
                if step + 1 < len(trace.labels) or trace.outcome is not Outcome.DEAD_END:
                    sequel = "goes on" if step + 1 < len(trace.labels) else f"says {trace.outcome}"
                    return f"step {step + 1} holds {quoted(name)}, which is said to be fatal, but the trace {sequel}"
                if trace.rewards and not self._leniency.accepts(trace.rewards[-1], amount := self._rewards[name]):
                    return f"the fatal {quoted(name)} pays {trace.rewards[-1]:g} here, but {amount:g} elsewhere"
        return None

    def before_the_end(self, trace: Trace) -> Trace | None:
        """The trace without its fatal step, if it has one. None if it contradicts what the user knows."""
        if self.contradiction(trace):
            return None
        if not self.names or not trace.labels or not self._name_at(trace, -1):
            return trace
        rewards = trace.rewards and trace.rewards[:-1]
        return replace(trace.with_labels(trace.labels[:-1]), outcome=Outcome.INCOMPLETE, rewards=rewards)

    def _name_at(self, trace: Trace, step: int) -> str | None:
        return min(trace.labels[step].intersection(self.names), default=None)


def _one_amount(rewards: Counter[float], leniency: Leniency) -> float:
    """The commonest, unless only the middle of their range is within the tolerance of them all."""
    commonest, middle = max(sorted(rewards), key=rewards.__getitem__), (min(rewards) + max(rewards)) / 2
    return next(
        (paid for paid in (commonest, middle) if all(leniency.accepts(each, paid) for each in rewards)), commonest
    )
