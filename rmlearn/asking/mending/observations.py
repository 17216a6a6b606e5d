"""All that the traces and answers of one task show, as a tree of their prefixes."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import FINAL_STATE
from rmlearn.model.leniency import Leniency
from rmlearn.model.steps import Label
from rmlearn.model.traces import Trace
from rmlearn.model.ways import Letters

GOES_ON = 0

Rewards = tuple[float | None, ...]
"""One for each step, where it is known."""


class Episode(NamedTuple):
    letters: Letters
    end: int
    """A final state, or GOES_ON."""
    rewards: Rewards

    def prefix(self, length: int) -> Episode:
        return self if length >= len(self.letters) else Episode(self.letters[:length], GOES_ON, self.rewards[:length])

    def suffix(self, start: int) -> Episode:
        return Episode(self.letters[start:], self.end, self.rewards[start:])


class _Node(dict[int, "_Node"]):
    """It maps the next letter to the next node, and tells what the step that led here showed."""

    end = GOES_ON
    reward: float | None = None


class Observations:
    """`episodes` are in order of length."""

    def __init__(self, letter_of: Mapping[Label, int], leniency: Leniency) -> None:
        self._letter_of, self._leniency, self._root = letter_of, leniency, _Node()
        self.episodes: list[Episode] = []
        self.are_contradictory = False

    def add(self, trace: Trace) -> None:
        """Up to its first label that has no letter."""
        letters = [self._letter_of.get(label, -1) for label in trace.labels]
        rewards: Rewards = trace.rewards or (None,) * len(letters)
        episode = Episode(tuple(letters), FINAL_STATE.get(trace.outcome, GOES_ON), rewards)
        episode = episode.prefix(letters.index(-1)) if -1 in letters else episode
        node, is_news = self._root, False
        for step, (letter, reward) in enumerate(zip(episode.letters, episode.rewards, strict=True), 1):
            end = episode.end if step == len(episode.letters) else GOES_ON
            if letter not in node:
                node[letter], is_news = _Node(), True
                node[letter].end = end
            node = node[letter]
            if node.end != end or not self.are_alike(node.reward, reward):
                self.are_contradictory = True
                return
            if node.reward is None and reward is not None:
                node.reward, is_news = reward, True
        if is_news:
            insort(self.episodes, episode, key=lambda each: len(each.letters))

    def are_alike(self, a: float | None, b: float | None) -> bool:
        """Whether one amount could have paid both rewards."""
        return a is None or b is None or abs(a - b) <= self._leniency.margin(a) + self._leniency.margin(b)

    def lookup(self, letters: Letters) -> Episode | None:
        """What the letters lead to, if that is known. The episode may end before the last of them."""
        node, rewards = self._root, []
        for letter in letters:
            if letter not in node:
                return None
            node = node[letter]
            rewards.append(node.reward)
            if node.end:
                break
        return Episode(letters[: len(rewards)], node.end, tuple(rewards))

    def after(self, prefix: Letters) -> Iterator[Episode]:
        """The rest of each episode that goes on after these letters, shortest first."""
        length = len(prefix)
        return (each.suffix(length) for each in self.episodes if each.letters[:length] == prefix != each.letters)

    def are_apart(self, a: Letters, b: Letters) -> bool:
        """Whether the same further letters have shown different things after each, so that they lead to two states."""
        pairs = [(self._node(a), self._node(b))]
        for ours, theirs in pairs:
            for letter in ours.keys() & theirs.keys():
                x, y = ours[letter], theirs[letter]
                if x.end != y.end or not self.are_alike(x.reward, y.reward):
                    return True
                pairs.append((x, y))
        return False

    def _node(self, letters: Letters) -> _Node:
        node = self._root
        for letter in letters:
            node = node[letter] if letter in node else _Node()
        return node
