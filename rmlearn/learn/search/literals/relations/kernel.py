"""The two inner loops, compiled."""

from __future__ import annotations

import numpy as np

from rmlearn.learn.compiling import compiled
from rmlearn.learn.data.arrays import Array

_NONE, _ONE = np.uint64(0), np.uint64(1)


@compiled
def join(
    block: Array, steps: Array, first: Array, last: Array, atom: Array, atom_steps: Array, out: Array, found: Array
) -> None:
    """Add every atom of an index, and its negation, to the same bindings. A row's entries are from first to last.

    `out` gets both, by block and atom. `found` is scratch, a zero for each atom.
    """
    for row in range(len(block)):
        for entry in range(first[row], last[row]):
            found[atom[entry]] = atom_steps[entry]
        own, with_atom, without_atom = steps[row], out[0, block[row]], out[1, block[row]]
        for each in range(len(found)):
            with_atom[each] |= own & found[each]
            without_atom[each] |= own & ~found[each]
        for entry in range(first[row], last[row]):
            found[atom[entry]] = _NONE


@compiled
def transpose(timelines: Array, steps: Array, first_row: Array, lane: Array, out: Array) -> None:
    """From blocks of one episode's steps to rows of one step in many episodes. Both have a column for each feature.

    By block, the others say how many steps it has, and where the first belongs.
    """
    for block in range(len(timelines)):
        held, place = timelines[block], np.uint64(lane[block])
        for step in range(steps[block]):
            row, shift = out[first_row[block] + step], np.uint64(step)
            for feature in range(len(held)):
                row[feature] |= (held[feature] >> shift & _ONE) << place
