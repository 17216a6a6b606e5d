"""The words that candidates have misjudged. They outlast any formula, and each new one starts with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.runs import Runs, short_goals_first


@dataclass
class Counterexamples:
    words: list[Word] = field(default_factory=list)
    numbering: int | None = None
    """How many of the first words number the states, where several formulas have to agree on that."""

    def note(self, words: Iterable[Word]) -> None:
        self.words += [word for word in dict.fromkeys(words) if word not in self.words]

    def add_to(self, runs: Runs, add: Callable[[Word], None]) -> None:
        """`add` puts a word into those runs."""
        for word in short_goals_first(self.words[: self.numbering]):
            add(word)
        if self.numbering is not None:
            runs.stop_numbering()
            for word in self.words[self.numbering :]:
                add(word)
