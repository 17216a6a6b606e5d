"""The choice of one register beside others, by what it promises."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from rmlearn.learn.heuristic.cues.decisions import ALWAYS, Decisions
from rmlearn.learn.heuristic.cues.promise import Promise
from rmlearn.learn.heuristic.cues.registers import Memory, Part, Register, any_of, parts_of

Change = Callable[[Register], Register]

_MOST_TELLING = 48
"""The features that are tried as further cues."""
_LEAST_GAIN = 0.01
"""Of a promise, for a change that makes a register longer. Features that imply one another share their luck."""
_LEAST_SHARE_TO_DIVIDE = 0.03
"""Of a trigger's steps."""


class Climber:
    def __init__(
        self, decisions: Decisions, memory: Memory, promise: Promise, others: Sequence[Register], cues: Sequence[int]
    ) -> None:
        self._decisions, self._memory, self._promise, self._others = decisions, memory, promise, others
        # A step that sets another register would stand for the order of the two, which `after` says better.
        taken = np.zeros(len(decisions.uses))
        for other in others:
            taken = np.where(memory.letters(other.trigger), decisions.uses, taken)
        self._is_free = 4 * (taken @ decisions.holds[:-1]) < decisions.uses @ decisions.holds[:-1]
        self._cues = self._free(cues)
        self._telling = self._free(promise.telling_features())[:_MOST_TELLING]

    def _free(self, features: Sequence[int]) -> list[int]:
        return [each for each in features if self._is_free[each]]

    @cached_property
    def starts(self) -> list[Register]:
        """The best of each kind: cues that share a feature, the answers' own cues, and the most telling together."""
        telling = self._telling
        shared = [[each] for each in dict.fromkeys([*self._free(self._decisions.common), *telling])]
        together = [telling[: 2**power] for power in range(1, len(telling).bit_length() + 1)]
        starts = []
        for kind in (shared, [self._cues], together):
            registers = (Register(any_of(cues), until) for cues in kind if cues for until in (ALWAYS, None))
            worth = {register: self._promise.of(register)[0] for register in registers}
            promising = (each for each in worth if worth[each] > 0)
            starts += sorted(promising, key=lambda each: self._decisions.price * each.parts - worth[each])[:1]
        return list(dict.fromkeys(starts))

    def way_up(self, register: Register) -> list[Register]:
        """It as it is, and after each kind of change that raised its promise."""
        way, length = [register], 0
        while length < (length := len(way)):
            for kind in (self._renewed, self._widened, self._narrowed, self._shortened, self._refixed, self._delayed):
                features = self._promise.of(register)[1]
                now = self._worth(register, features)
                tried = {change: self._worth(change(register), features) for change in kind(register, features)}
                for change in sorted((each for each in tried if tried[each] > now), key=lambda each: -tried[each]):
                    is_longer = parts_of([changed := change(register)]) > parts_of([register])
                    if (then := self._worth(changed, features)) > now + _LEAST_GAIN * abs(now) * is_longer:
                        register, now = changed, then
                way += [register] * (register not in way)
        return way

    def _worth(self, register: Register, features: Sequence[int]) -> float:
        """Only these features of what it holds are looked at, and its cues, since all of them would take long."""
        features = sorted({ALWAYS, *features, *(feature for kind, feature in register.trigger if kind == "or")})
        return self._promise.of(register, features)[0] - self._decisions.price * parts_of([*self._others, register])

    # The kinds of change. Each is given the features that matter in what the register holds.

    def _renewed(self, _: Register, features: Sequence[int]) -> Iterator[Change]:
        """Those features become the cues, in place of wider ones that they imply."""
        yield partial(Register._replace, trigger=any_of(each for each in features if each != ALWAYS))

    def _widened(self, *_: object) -> Iterator[Change]:
        return (partial(_with_part, ("or", each)) for each in dict.fromkeys([*self._cues, *self._telling]))

    def _narrowed(self, register: Register, _: object) -> Iterator[Change]:
        """By a feature that some of its cues have, and others lack."""
        letters = self._memory.letters(register.trigger)
        uses = self._decisions.uses[letters]
        having = uses @ self._decisions.holds[:-1][letters]
        for feature in np.flatnonzero(np.minimum(having, uses.sum() - having) > _LEAST_SHARE_TO_DIVIDE * uses.sum()):
            yield partial(_with_part, ("and not", int(feature)))
            if 2 * having[feature] > uses.sum() or feature in self._decisions.common:
                yield partial(_with_part, ("and", int(feature)))

    def _shortened(self, register: Register, _: object) -> Iterator[Change]:
        return (partial(without_part, part) for part in register.trigger)

    def _refixed(self, *_: object) -> Iterator[Change]:
        return (partial(Register._replace, until=each) for each in (ALWAYS, None, *self._decisions.common))

    def _delayed(self, *_: object) -> Iterator[Change]:
        flags = (Register(any_of([feature])) for feature in self._decisions.common)
        return (partial(Register._replace, after=each) for each in (None, *self._others, *flags))


def _with_part(part: Part, register: Register) -> Register:
    return register._replace(trigger=(*register.trigger, part))


def without_part(part: Part, register: Register) -> Register:
    return register._replace(trigger=tuple(each for each in register.trigger if each != part))
