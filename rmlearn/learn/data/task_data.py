"""The one place that decides what each trace demands: its outcome, when it may end, and what it must be paid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from rmlearn.learn.budget import Clock
from rmlearn.learn.data.fatal import Fatal
from rmlearn.learn.data.reward_levels import RewardLevels, Span, number_rewards
from rmlearn.learn.data.sample import Sample, letters_for
from rmlearn.learn.data.words import Removed, Word, as_letters, in_order, weight
from rmlearn.model.leniency import Leniency
from rmlearn.model.reward_logging import RewardLogging, pays_goal_only, reward_logging, step_of_the_goal
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace


class TaskData:
    """One task's raw traces, and the `sample` of words that stands for them in every search."""

    def __init__(self, traces: Sequence[Trace], leniency: Leniency, clock: Clock, fatal: Sequence[str] = ()) -> None:
        self.traces, self.leniency, self.fatal = traces, leniency, Fatal(fatal, traces, leniency)
        self.labels: set[Label] = {frozenset()}
        for trace in self._in_time(clock):
            self.labels.update(trace.labels)
        self._letter = letters_for(label for label in self.labels if label.isdisjoint(fatal))
        max_wrong_traces, logging = leniency.max_wrong_traces(len(traces)), reward_logging(traces, leniency)
        self.has_own_rewards = logging is not RewardLogging.GOAL_ONLY
        """Whether the machine needs rewards of its own."""
        self.pays_late = logging is RewardLogging.AT_THE_HORIZON
        rewards = chain.from_iterable(trace.rewards or () for trace in self._in_time(clock))
        self._level, self._levels = number_rewards(rewards if self.has_own_rewards else (), leniency)
        self._tariff: dict[Outcome, Span] | None = None
        """The one step cost, prize and penalty, where the outcomes imply the rewards."""
        words = in_order(filter(None, map(self.word, self._in_time(clock))))
        if self.has_own_rewards:
            tariff = self._commonest_tariff(words)
            # No other machine that is searched pays late, so there the traces that differ can only be set aside.
            if weight(word for word in words if not self._obeys(word, tariff)) <= max_wrong_traces * self.pays_late:
                self._tariff = tariff
                words = in_order(filter(None, map(self._without_implied_rewards, words)))
        levels = self._levels if self._tariff is None else RewardLevels()
        self.sample = Sample(
            tuple(self._letter), words, levels, self.has_own_rewards, max_wrong_traces, len(traces) - weight(words)
        )

    @property
    def has_an_untimed_prize(self) -> bool:
        """One paid at the horizon, among rewards that vary. No machine that is searched would pay it."""
        return self.pays_late and self._tariff is None

    @cached_property
    def one_tariff(self) -> bool:
        """Whether a step's reward depends only on how it leaves the episode. Only then can the task make calls."""
        if not self.has_own_rewards or self._tariff is None:
            return not self.has_own_rewards
        # The words leave out fatal steps, which may each have a penalty of their own.
        penalties = self.paid_by_outcome[Outcome.DEAD_END] if self.fatal else ()
        return self._levels.are_alike(map(self._level.__getitem__, penalties))

    @cached_property
    def paid_by_outcome(self) -> dict[Outcome, Counter[float]]:
        """The rewards of the steps that go on, and of those that end, in the traces that have a word."""
        paid = {outcome: Counter[float]() for outcome in Outcome}
        for trace in self.traces:
            if trace.rewards and self.word(trace):
                paid[Outcome.INCOMPLETE].update(trace.rewards[:-1])
                paid[trace.outcome][trace.rewards[-1]] += 1
        return paid

    def word(self, trace: Trace) -> Word | None:
        """With one copy. None if it contradicts its own rewards, or what is known to be fatal."""
        if not self.has_own_rewards and not pays_goal_only(trace, trace.outcome, self.leniency):
            return None
        if (safe := self.fatal.before_the_end(trace) if self.fatal else trace) is None:
            return None
        letters = as_letters(map(self._letter.__getitem__, safe.labels), len(self._letter))
        may_end_early = self.leniency.fixed_horizon and trace.outcome is not Outcome.INCOMPLETE
        word = Word(letters, safe.outcome, (), may_end_early, asked=trace.asked)
        if trace.repeats_removed or trace.empty_steps_removed:
            word = word._replace(removed=Removed(trace.repeats_removed + 2 * trace.empty_steps_removed))
        if not trace.rewards:
            return word
        if self.has_own_rewards:
            levels = tuple(map(self._level.__getitem__, trace.rewards[: None if self.pays_late else len(letters)]))
            return self._without_implied_rewards(word._replace(rewards=levels))
        end = step_of_the_goal(trace, self.leniency)
        return word if end is None else word._replace(letters=letters[:end], may_end_early=False)

    def _without_implied_rewards(self, word: Word) -> Word | None:
        if self._tariff is None:
            return word
        return word._replace(rewards=()) if self._obeys(word, self._tariff) else None

    def _commonest_tariff(self, words: Iterable[Word]) -> dict[Outcome, Span]:
        votes: dict[Outcome, Counter[Span]] = {}
        for word in words:
            for outcome, span in self._asked_by(word):
                votes.setdefault(outcome, Counter())[span] += word.copies
        return {outcome: self._levels.commonest(spans) for outcome, spans in votes.items()}

    def _obeys(self, word: Word, tariff: dict[Outcome, Span]) -> bool:
        return all(tariff[kind][0] <= low and high <= tariff[kind][1] for kind, (low, high) in self._asked_by(word))

    def _asked_by(self, word: Word) -> Iterator[tuple[Outcome, Span]]:
        """The levels of the steps that go on, and of the last. Any step of a word that may end early may be either."""
        is_unknown = word.may_end_early and not self.pays_late
        for outcome, levels in ((Outcome.INCOMPLETE, word.rewards[:-1]), (word.ending, word.rewards[-1:])):
            if levels := word.rewards if is_unknown else levels:
                yield outcome, (min(levels), max(levels))

    def _in_time(self, clock: Clock) -> Iterator[Trace]:
        for trace in self.traces:
            clock.check()
            yield trace
