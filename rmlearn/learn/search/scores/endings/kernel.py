"""Running a sketch on 64 traces at a time, and for many guards at once, in compiled code.

A word holds one step of each of 64 traces, a bit for each. A state is the word of the traces that are in it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import intrinsic

from rmlearn.learn.compiling import compiled
from rmlearn.learn.data.arrays import Array

SOURCE, TARGET, BUCKET, GUARD, SIGN, ONLY_LAST = range(6)
"""The columns of a row. SIGN is 1 if the blank guard must hold, -1 if it must not, and 0 if the row has none.

With ONLY_LAST, it is only on their last step that its traces are asked how they ended.
"""
ALL, GOAL, DEAD_END, PAID = range(4)
"""The marks. PAID steps are those of traces with rewards, and a mark follows for each reward but the commonest."""


@intrinsic  # type: ignore[untyped-decorator]
def _ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@compiled
def count(
    rows: Array,
    guards: Array,
    options: Array,
    starts: Array,
    is_last: Array,
    marks: Array,
    counts: Array,
    taken: Array,
    scratch: Array,
) -> None:
    """Count, for each bucket and option, its steps with each mark.

    A state's last row takes all that is left. `taken` gets the steps that each bucket took under the first option.
    `scratch` is zeros, by state and option, three times over.
    """
    width, now, then, fired = options.shape[1], scratch[0], scratch[1], scratch[2, 0]
    for word in range(len(starts)):
        if starts[word]:
            for option in range(width):
                now[0, option] |= starts[word]
        for row in range(len(rows)):
            guard = guards[rows[row, GUARD], word]
            if not guard:
                continue
            source, target, bucket = rows[row, SOURCE], rows[row, TARGET], rows[row, BUCKET]
            flip = ~np.uint64(0) if rows[row, SIGN] < 0 else np.uint64(0)
            always = ~np.uint64(0) if rows[row, SIGN] == 0 else np.uint64(0)
            for option in range(width):
                moved = now[source, option] & guard & ((options[word, option] ^ flip) | always)
                now[source, option] ^= moved
                then[target, option] |= moved
                fired[option] = moved
            taken[bucket, word] |= fired[0]
            for mark in range(PAID if rows[row, ONLY_LAST] and not is_last[word] else ALL, marks.shape[1]):
                marked = marks[word, mark]
                if marked:
                    for option in range(width):
                        counts[bucket, mark, option] += _ones(fired[option] & marked)
        now, then = then, now
        for state in range(len(now) if is_last[word] else 0):
            for option in range(width):
                now[state, option] = then[state, option] = 0


@compiled
def add_losses(counts: Array, strays: Array, counts_errors: bool, total: Array) -> None:
    """For each option, the entropy of each mark in each bucket, or else the steps that are in the minority there.

    `strays` has what each mark costs in each bucket. Under ALL it has the cost of a step that is no ending.
    """
    for bucket in range(counts.shape[0]):
        for option in range(counts.shape[2]):
            going_on = counts[bucket, ALL, option] - counts[bucket, GOAL, option] - counts[bucket, DEAD_END, option]
            total[option] += strays[bucket, ALL] * going_on
        for mark in range(GOAL, counts.shape[1]):
            for option in range(counts.shape[2]):
                marked = float(counts[bucket, mark, option])
                steps = float(counts[bucket, ALL if mark < PAID else PAID, option])
                if marked and mark != PAID:
                    total[option] += strays[bucket, mark] * marked
                    if counts_errors:
                        total[option] += 0 if strays[bucket, mark] else min(marked, steps - marked)
                    elif marked < steps:
                        total[option] -= marked * np.log(marked / steps) + (steps - marked) * np.log1p(-marked / steps)
