"""From a misjudged episode to the one cell that is to blame, and to where that cell should lead.

Each state has a way in: letters that are taken to lead to it. As in Rivest and Schapire's analysis, a misjudged episode
is asked again with its first steps replaced by the way into the state that they lead to, and a binary search finds the
step at which the surprise goes. As in L#, a cell never leads to a state that the answers have told apart from it.
Unlike there, each cell keeps its best guess until that is refuted, so most are never asked about one by one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice

from rmlearn.asking.mending.cells import Cell, Cells
from rmlearn.asking.mending.observations import GOES_ON, Episode, Observations
from rmlearn.learn.budget import Clock
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.model.ways import Letters, breadth_first, letters_of

_STATES_CHECKED, _STATES_PER_FURTHER_CHECK = 2, 16
"""Before a state is added, so many of the likeliest old ones are asked about. For the rest the table is trusted."""
_SPLITS_TRIED = 3
"""Where the judge cannot play one split of an episode, it may play a neighbouring one."""
_EPISODES_FOR_A_GUESS = 200
"""The shortest of those that take a cell say enough about where it leads."""
_WAYS_INTO_A_HUB = 3
"""A state into which so many cells lead, and one for every other state, is where mistakes start the task over."""
_COUNTEREXAMPLES_COMPARED = 20
"""A shorter one makes every question about it shorter."""


class Unanswerable(Exception):
    """The judge cannot play what would locate the fault, or its answers contradict each other."""


class Repair:
    """`find_out` looks the letters up or else asks for them, and gives None if that does not tell."""

    def __init__(
        self, cells: Cells, observations: Observations, find_out: Callable[[Letters], Episode | None], clock: Clock
    ) -> None:
        self._cells, self._observations, self._find_out, self._clock = cells, observations, find_out, clock
        self._support = cells.support(observations.episodes)
        self._ways_in = self._best_ways_in()

    def run(self) -> int:
        """Until the table fits every episode. Returns the number of changes."""
        changes = 0
        while episode := self._counterexample():
            self._clock.check()
            if self._observations.are_contradictory:
                raise Unanswerable
            self._correct(self._blame(episode))
            changes += 1
        return changes

    def _best_ways_in(self) -> list[Letters]:
        """The table's own shortest ways may skip a step that it lacks, so those of real endings are preferred."""
        cells, ways = self._cells, {0: (), **self._cells.ways_into_added}
        fitting = [each for each in self._observations.episodes if cells.first_error(each) is None]
        for end in (ACCEPT, REJECT, GOES_ON):
            found: dict[int, Letters] = {}
            for episode in (each for each in fitting if each.end == end):
                for length, (state, _) in enumerate(cells.path(episode.letters)):
                    if state not in ways and (state not in found or length < len(found[state])):
                        found[state] = episode.letters[:length]
            ways |= found
        for state, way in breadth_first(0, cells.onward):
            if state >= 0 and state not in ways:
                *_, (source, letter) = cells.path(letters_of(way))
                ways[state] = (*ways[source], letter)
        return [ways.get(state, ()) for state in range(len(cells.targets))]

    def _counterexample(self) -> Episode | None:
        errors = ((each, self._cells.first_error(each)) for each in self._observations.episodes)
        cut = (episode.prefix(step) for episode, step in errors if step is not None)
        return min(islice(cut, _COUNTEREXAMPLES_COMPARED), key=lambda each: len(each.letters), default=None)

    def _blame(self, episode: Episode) -> Cell:
        """The suffix from step `low` surprises after its state's way in, and the one from step `high` does not."""
        cells, letters = self._cells, episode.letters
        path = list(cells.path(letters))

        def surprises(step: int, find: Callable[[Letters], Episode | None]) -> bool | None:
            state = path[step][0]
            way_in = self._ways_in[state]
            if (seen := find(way_in + letters[step:])) is None:
                return None
            return len(seen.letters) <= len(way_in) or cells.first_error(seen.suffix(len(way_in)), state) is not None

        known = [surprises(step, self._observations.lookup) for step in range(len(letters))] + [False]
        low = max((step for step, is_a_surprise in enumerate(known) if is_a_surprise), default=0)
        high = known.index(False, low + 1)
        suspicion = [0.0, *accumulate(map(self._suspicion, path))]
        while high - low > 1:
            middle = (suspicion[low] + suspicion[high]) / 2
            splits = sorted(range(low + 1, high), key=lambda step: (abs(suspicion[step] - middle), -step))
            for step in splits[:_SPLITS_TRIED]:
                if (is_a_surprise := surprises(step, self._find_out)) is not None:
                    low, high = (step, high) if is_a_surprise else (low, step)
                    break
            else:
                raise Unanswerable
        return path[low]

    def _suspicion(self, cell: Cell) -> float:
        state, letter = cell
        target = self._cells.targets[state][letter]
        if target >= 0 and (*self._ways_in[state], letter) == self._ways_in[target]:
            return 0
        return 1 / (1 + self._support[cell])

    def _correct(self, cell: Cell) -> None:
        state, letter = cell
        targets, rewards, way = self._cells.targets[state], self._cells.rewards[state], (*self._ways_in[state], letter)
        seen, before = self._observations.lookup(way), (targets[letter], rewards[letter])
        if seen is None or seen.letters != way:
            raise Unanswerable
        if seen.rewards[-1] is not None and not self._observations.are_alike(seen.rewards[-1], rewards[letter]):
            rewards[letter] = seen.rewards[-1]
        if seen.end:
            targets[letter] = seen.end
        elif targets[letter] < 0 or self._observations.are_apart(way, self._ways_in[targets[letter]]):
            self._redirect(cell, way)
        if (targets[letter], rewards[letter]) == before:
            raise Unanswerable
        self._support[cell] = 0
        self._cells.corrected.add(cell)
        if self._cells.widening.is_useful:
            self._widen(cell)

    def _widen(self, cell: Cell) -> None:
        """Give its effect to the cells of similar labels, as far as the episodes allow."""
        cells, (state, letter) = self._cells, cell
        targets, rewards = cells.targets[state], cells.rewards[state]
        before, effect = (list(targets), list(rewards)), (targets[letter], rewards[letter])
        visiting = (
            each for each in self._observations.episodes if any(at == state for at, _ in cells.path(each.letters))
        )
        episodes = list(islice(visiting, _EPISODES_FOR_A_GUESS))

        def errors_with(letters: list[int]) -> int:
            targets[:], rewards[:] = before
            for other in letters:
                targets[other], rewards[other] = effect
            return cells.errors(episodes)

        barred = [other for at, other in cells.corrected if at == state and (targets[other], rewards[other]) != effect]
        errors_with(cells.widening.around(letter, barred, errors_with))

    def _redirect(self, cell: Cell, way: Letters) -> None:
        """To the likeliest state that the answers allow, and else to a new one."""
        cells, observations, (state, letter) = self._cells, self._observations, cell
        row, old = cells.targets[state], cells.targets[state][letter]
        rests = list(observations.after(way))
        taking = (each for each in observations.episodes if cell in cells.path(each.letters))
        episodes = list(islice(taking, _EPISODES_FOR_A_GUESS))

        def misfit(target: int) -> tuple[int, int]:
            row[letter] = target
            return cells.errors(rests, target), cells.errors(episodes)

        allowed = (each for each in self._likeliest_first(cell) if not observations.are_apart(way, self._ways_in[each]))
        new = len(cells.targets)
        # A table with guards is mostly guesswork until late, and cannot be trusted.
        checked = new if cells.widening.is_useful else _STATES_CHECKED + new // _STATES_PER_FURTHER_CHECK
        for target in self._least_misfit(cell, allowed, rests, episodes, checked):
            if self._may_lead_to(target, way, rests):
                row[letter] = target
                return
        self._ways_in.append(way)
        cells.ways_into_added[new] = way
        cells.targets.append([])
        cells.rewards.append([])

        def misfit_with(guess: tuple[list[int], list[float]]) -> tuple[int, int]:
            cells.targets[new], cells.rewards[new] = guess
            return misfit(new)

        row[letter] = old
        misfit_with(min(list(self._rows_for(new, cell)), key=misfit_with))

    def _least_misfit(
        self, cell: Cell, targets: Iterable[int], rests: list[Episode], episodes: list[Episode], count: int
    ) -> list[int]:
        """By the errors on the `rests`, and then on whole episodes. Those are counted only while they may matter."""
        cells, (state, letter), best = self._cells, cell, list[tuple[int, int, int]]()
        row, old = cells.targets[state], cells.targets[state][letter]
        on_rests = {}
        for target in targets:
            row[letter] = target
            on_rests[target] = cells.errors(rests, target)
        for target in sorted(on_rests, key=on_rests.__getitem__):
            if len(best) == count and on_rests[target] > best[-1][0]:
                break
            row[letter] = target
            errors = cells.errors(episodes, enough=best[-1][1] if len(best) == count else None)
            best = sorted([*best, (on_rests[target], errors, target)], key=lambda each: each[:2])[:count]
        row[letter] = old
        return [target for _, _, target in best]

    def _may_lead_to(self, target: int, way: Letters, rests: list[Episode]) -> bool:
        """Where the table says that the state would not go on as `way` did, it is the table that may be wrong."""
        way_in = self._ways_in[target]
        for rest in rests:
            if (step := self._cells.first_error(rest, target)) is not None:
                is_known = self._find_out(way_in + rest.letters[:step]) is not None
                return is_known and not self._observations.are_apart(way, way_in)
        return True

    def _likeliest_first(self, cell: Cell) -> list[int]:
        """A label mostly does nothing, starts over, undoes itself, or does what it would have done a step sooner."""
        targets, (state, letter) = self._cells.targets, cell
        entered = Counter(to for source, row in enumerate(targets) for to in row if to != source)
        hubs = (to for to, count in entered.most_common() if count >= max(_WAYS_INTO_A_HUB, len(targets) / 2))
        guesses = [state, *hubs]
        for source, row in enumerate(targets):
            for other, target in enumerate(row):
                if target == state != source:
                    if other == letter:
                        guesses.append(source)
                    elif row[letter] >= 0:
                        guesses.append(targets[row[letter]][other])
        guesses += [row[letter] for source, row in enumerate(targets) if row[letter] != source]
        return [each for each in dict.fromkeys([*guesses, *range(len(targets))]) if each >= 0]

    def _rows_for(self, new: int, cell: Cell) -> Iterator[tuple[list[int], list[float]]]:
        """Guesses at a new state's row: its source's but with the letter done, and its old target's or source's."""
        targets, rewards, (state, letter) = self._cells.targets, self._cells.rewards, cell
        row = targets[state]
        if row[letter] == state:
            further = (targets[to][letter] if to >= 0 and targets[to][letter] >= 0 else to for to in row)
            yield [new if to == state else on for to, on in zip(row, further, strict=True)], list(rewards[state])
        for like in dict.fromkeys([row[letter], state]):
            if like >= 0:
                yield [new if to == like else to for to in targets[like]], list(rewards[like])
