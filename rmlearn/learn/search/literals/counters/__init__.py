"""Comparisons of counters. A feature is a small economy, and it grows from a plain tally by way of its relatives."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice, product

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.lanes import Lanes
from rmlearn.learn.search.literals.counters import kernel
from rmlearn.learn.search.literals.counters.economies import (
    EVERY_STEP,
    NEVER,
    NO_MAXIMUM,
    RESET,
    Change,
    Economy,
    Effect,
    Maxima,
    Test,
    economy,
    price_of,
)
from rmlearn.learn.search.literals.counters.edits import ROUGH_COUNTS, needing
from rmlearn.learn.search.literals.counters.extensions import Extensions
from rmlearn.learn.search.literals.counters.relatives import Relatives
from rmlearn.learn.search.literals.plain import Propositions
from rmlearn.learn.search.scores.endings.kernel import ALL, PAID
from rmlearn.learn.search.vocabulary import Guard, Literals

_MOST_TELLING_EVENTS = 3
"""Each multiplies the first offers. A goal and two kinds of dead end are the most that is usual."""
_NEAR = 6
"""A second limit on a counter is tried this far from the first, step by step. Further off, rough counts will do."""
_SHARES_GIVEN_UP, _REFITTED_AT_ONCE = (0, 0.05), 64
"""While an economy is still wrong, a few prizes come at counts that are far too low."""
_DIGITS = 16
"""At most, of a counter. The verifier has no such limit."""
_USUAL_GAIN = 4
"""In a step. A counter with no maximum gets room for so much on every step of the longest episode."""
_WORK_PER_FEATURE, _WORK_PER_INSTRUCTION = 400, 0.07


class Counters(Literals):
    """Only the `events`, which are numbers of propositions, change them. With `has_timers` every step may too."""

    def __init__(self, lanes: Lanes, events: Sequence[int], has_timers: bool, budget: Budget) -> None:
        self._lanes, self._events, self.has_timers, self._budget = lanes, events, has_timers, budget
        count = len(lanes.sample.propositions)
        self._steps = np.hstack([Propositions(count, lanes).truths(range(count)), lanes.marks[:, [ALL, ALL]]])
        self._steps[:, NEVER] = 0
        """By row, those that hold each proposition, and then none and all."""
        self._ceiling = (1 << min(_DIGITS, int(_USUAL_GAIN * lanes.lengths.max()).bit_length())) - 1
        self._marked = marked = np.bitwise_or.reduce(np.delete(lanes.marks, [ALL, PAID], axis=1), axis=1)
        marks = Counter(
            {each: int(np.unpackbits((self._steps[:, each] & marked).view(np.uint8)).sum()) for each in events}
        )
        self._telling = [EVERY_STEP, *(event for event, steps in marks.most_common(_MOST_TELLING_EVENTS) if steps)]
        """Those on which most endings and rewards come. A comparison seldom gains without its event."""
        self._companions = {
            event: [each for each in events if each != event and (self._steps[:, each] & self._steps[:, event]).any()]
            for event in (EVERY_STEP, *events)
        }
        """By event, those that ever come on the same step."""
        self._instructions = lru_cache(1 << 15)(self._new_instructions)

    def offers(self, reach: int) -> Sequence[Guard]:
        return [] if reach else [((each, True),) for each in self._plainest()]

    def own_offers(self, features: Sequence[Economy]) -> Sequence[Guard]:
        """Any effect on the counters that are there, and any comparison of them."""
        found = list(features)
        for effects, maxima in features:
            changing = [each for each in effects if each.changes]
            firsts = [each for each in changing if each.needs] + [Effect(EVERY_STEP, tuple(sorted(effects[0].needs)))]
            for (counter, least, _), event, holds in product(effects[0].needs, self._telling, (True, False)):
                numbers = {1, *ROUGH_COUNTS, *range(max(1, least - _NEAR), least + _NEAR + 1)}
                firsts += (Effect(event, (Test(counter, number, holds),)) for number in sorted(numbers))
            firsts += (
                Effect(EVERY_STEP, (Test(counter, 1, holds),)) for counter, _ in maxima for holds in (True, False)
            )
            found += filter(None, (economy([first, *changing], dict(maxima)) for first in firsts))
        return [((each, True),) for each in dict.fromkeys(found)]

    def truths(self, features: Sequence[Economy]) -> Array:
        return self._run([self._program(each) for each in features], self._marked)[0]

    def price(self, feature: Economy, beside: Collection[Economy] = ()) -> float:
        return price_of(feature, beside, len(self._events))

    def relatives(self, feature: Economy) -> Sequence[Economy]:
        return list(dict.fromkeys(self._refitted(Relatives(feature).all(), feature)))

    def extensions(self, feature: Economy, beside: Collection[Economy], rng: random.Random) -> Iterator[Economy]:
        return self._refitted(
            Extensions(feature, self._events, self.has_timers, self._companions).shuffled(beside, rng), feature
        )

    def reductions(self, feature: Economy) -> Sequence[Economy]:
        return Relatives(feature).smaller()

    def family(self, feature: Economy) -> Hashable:
        """An event that fills the first counter that it reads, or that starts the timer, or else stops it."""
        counter = feature.effects[0].needs[0].counter
        events = [each.event for each in feature.sources(counter) if each.event != EVERY_STEP]
        return min(events or [each.event for each in feature.starts_of_a_timer(counter)], default=EVERY_STEP)

    def _plainest(self) -> Iterator[Economy]:
        """How often an event has come, or how long ago, and whether one event can be paid for with another."""
        uncapped, tick = ((0, NO_MAXIMUM),), Effect(EVERY_STEP, (), (Change(0, 1),))
        tallies = [(tick._replace(event=event),) for event in self._events]
        timers = [(tick,), *((tick, Effect(event, (), (Change(0, RESET),))) for event in self._events)]
        for effects, event in product(tallies + timers * self.has_timers, self._telling):
            for least, holds in (*product((1, *ROUGH_COUNTS), [True]), *product((1, *ROUGH_COUNTS[1::2]), [False])):
                yield Economy((Effect(event, (Test(0, least, holds),)), *effects), uncapped)
            if event not in (EVERY_STEP, effects[0].event):
                yield Economy((Effect(event, (), (Change(0, -1),)), *effects), uncapped)

        for start, stop in product(self._events, self._telling[1:] * self.has_timers):
            running = tick.testing(Test(1, 1)), Effect(start, (), (Change(1, 1),))
            stopping = Effect(stop, (), (Change(0, RESET), Change(1, RESET)))
            for least in ROUGH_COUNTS if start != stop else ():
                yield Economy((Effect(stop, (Test(0, least),)), *sorted((*running, stopping))), (*uncapped, (1, 1)))

    def _refitted(self, features: Iterable[Economy], old: Economy) -> Iterator[Economy]:
        """Each also with its highest limit where it keeps all, or nearly all, of the old one's endings and rewards.

        Almost any change moves the counts that the limit meets, and for a timer a miss by one is as bad as any.
        """
        watched, left = self.truths([old])[:, 0] & self._marked, iter(features)
        while batch := list(islice(left, _REFITTED_AT_ONCE)):
            yield from batch
            if limits := [(each, limit) for each in batch if (limit := _highest_limit(each))]:
                seen = self._run([self._program(*each) for each in limits], watched)[1].cumsum(axis=1)
                lowest = ((seen > share * seen[:, -1:]).argmax(axis=1).tolist() for share in _SHARES_GIVEN_UP)
                for (feature, limit), *numbers in zip(limits, *lowest, strict=True):
                    first, *others = feature.effects
                    for number in sorted(set(numbers) - {0, limit.least}):
                        yield Economy((needing(first, limit, number), *others), feature.maxima)

    def _run(self, programs: Sequence[bytes], watched: Array) -> tuple[Array, Array]:
        lanes, instructions = self._lanes, np.frombuffer(bytearray().join(programs), np.int32).reshape(-1, 4)
        bounds = np.array([0, *accumulate(map(len, programs))]) // instructions[0].nbytes
        digits = np.zeros(_DIGITS + instructions[instructions[:, 0] > kernel.BESIDE, 1].max(), np.uint64)
        queue, truths = np.zeros(len(instructions), np.uint64), np.zeros((lanes.rows, len(programs)), np.uint64)
        notes = np.zeros((len(programs), self._ceiling // _USUAL_GAIN + 1), np.int32)
        kernel.run(instructions, bounds, self._steps, watched, lanes.is_last, digits, queue, truths, notes)
        self._budget.charge(int(_WORK_PER_FEATURE * len(programs) + _WORK_PER_INSTRUCTION * lanes.rows * bounds[-1]))
        return truths, notes

    def _program(self, feature: Economy, noted: Test | None = None) -> bytes:
        """It notes the values that one of the first effect's needs meets, in place of testing them."""
        maxima, first = feature.maxima, feature.effects[0]
        parts = [self._instructions(each, maxima) for each in feature.in_order if each.changes]
        asked = [self._instructions(first.question.without(noted) if noted else first.question, maxima)[0]]
        if noted:
            most = min(dict(maxima)[noted.counter] or self._ceiling, self._ceiling)
            asked.append(_packed([(kernel.NOTE, _DIGITS * noted.counter, 0, most)]))
        return b"".join([*asked, *[each[0] for each in parts], _SKIP_ONE, *[each[1] for each in parts]])

    def _new_instructions(self, effect: Effect, maxima: Maxima) -> tuple[bytes, bytes]:
        """Those that read the values from before the step, and those that change them."""
        most = {counter: min(own or self._ceiling, self._ceiling) for counter, own in maxima}
        tests, costs = (
            [(kernel.AT_LEAST if holds else kernel.BELOW, _DIGITS * at, least, most[at]) for at, least, holds in own]
            for own in (effect.tests, effect.costs)
        )
        changes = [
            (kernel.ADD if amount > 0 else kernel.TAKE if amount else kernel.PUT, _DIGITS * at, amount, most[at])
            for at, amount in effect.changes
        ]
        setting = [(kernel.BESIDE, event, holds, 0) for event, holds in effect.setting]
        event = effect.event % self._steps.shape[1]
        return _packed([(kernel.ON, event, 0, 0), *setting, *tests, (kernel.KEEP, 0, 0, 0)]), _SKIP_ONE + _packed(
            costs + changes
        )


def _highest_limit(feature: Economy) -> Test | None:
    limits = [each for each in feature.effects[0].needs if each.holds and each.least > 1]
    return max(limits, key=lambda each: each.least, default=None)


def _packed(instructions: Sequence[tuple[int, int, int, int]]) -> bytes:
    return np.array(instructions, np.int32).tobytes()


_SKIP_ONE = _packed([(kernel.RECALL, 0, 0, 0)])
