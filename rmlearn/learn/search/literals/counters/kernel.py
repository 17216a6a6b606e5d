"""Running counters on 64 episodes at a time, in compiled code.

A counter is a few words, one for each binary digit, and each word has a bit for each episode.
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn.compiling import compiled, inner
from rmlearn.learn.data.arrays import Array

ON, BESIDE, AT_LEAST, BELOW, KEEP, RECALL, NOTE, ADD, TAKE, PUT = range(10)
"""An instruction is one of these, a counter or an event, a number, and the counter's maximum.

The first four narrow down the episodes that the last three change. KEEP queues those, and RECALL takes them up again.
NOTE counts how often the counter has each value, on those of the steps that are `watched`.
"""


@inner
def _at_least(digits: Array, first: int, most: int, number: int) -> int:
    result, most = (~np.uint64(0), most) if number <= most else (np.uint64(0), 0)
    while most:
        result = result & digits[first] if number & 1 else result | digits[first]
        first, most, number = first + 1, most >> 1, number >> 1
    return result  # type: ignore[return-value]


@inner
def _value(digits: Array, first: int, most: int, lane: int) -> int:
    value, place = 0, 0
    while most >> place:
        value, place = value + (1 << place if digits[first + place] & lane else 0), place + 1
    return value


@compiled
def run(
    programs: Array,
    bounds: Array,
    events: Array,
    watched: Array,
    is_last: Array,
    digits: Array,
    queue: Array,
    truths: Array,
    notes: Array,
) -> None:
    """For each program, the steps that it keeps first. A counter is given as the place of its first digit."""
    for program in range(len(bounds) - 1):
        for row in range(len(is_last)):
            lanes, kept, recalled = np.uint64(0), 0, 0
            for at in range(bounds[program], bounds[program + 1]):
                what, first, number, most = programs[at, 0], programs[at, 1], programs[at, 2], programs[at, 3]
                if what == ON:
                    lanes = events[row, first]
                elif what == BESIDE:
                    lanes &= events[row, first] if number else ~events[row, first]
                elif what == KEEP:
                    queue[kept], kept = lanes, kept + 1
                elif what == RECALL:
                    lanes, recalled = queue[recalled], recalled + 1
                elif not lanes:
                    continue
                elif what <= BELOW:
                    enough = _at_least(digits, first, most, number)
                    lanes &= enough if what == AT_LEAST else ~enough
                elif what == NOTE:
                    left = lanes & watched[row]
                    while left:
                        rest = left & (left - np.uint64(1))
                        notes[program, min(_value(digits, first, most, left ^ rest), notes.shape[1] - 1)] += 1
                        left = rest
                else:
                    fixed = lanes if what == PUT else np.uint64(0)
                    if what == ADD:
                        fixed = lanes & _at_least(digits, first, most, max(0, most - number + 1))
                    value, carry, moved = most if what == ADD else 0, np.uint64(0), lanes & ~fixed
                    while most:
                        old, added = digits[first], moved if number & 1 else np.uint64(0)
                        digits[first] = (old ^ added ^ carry) & ~fixed | (fixed if value & 1 else np.uint64(0))
                        carry = old & added | carry & (old ^ added)
                        first, most, number, value = first + 1, most >> 1, number >> 1, value >> 1
            truths[row, program] = queue[0]
            for place in range(len(digits) if is_last[row] else 0):
                digits[place] = 0
