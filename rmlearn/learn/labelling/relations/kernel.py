"""The two inner loops, compiled."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.learn.compiling import compiled, inner

Array = NDArray[Any]

_NONE, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
_ODD_BITS, _PAIRS, _NIBBLES, _BYTES = (np.uint64((2**64 - 1) // each) for each in (3, 5, 17, 255))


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


class Steps(NamedTuple):
    bounds: Array
    every_step: Array
    marks: Array
    """The steps that have each mark."""
    totals: Array
    """How many steps of each episode have each mark."""
    endings: Array
    """The mark of each episode's last step."""
    may_end_early: bool
    n_log_n: Array


class Rules(NamedTuple):
    by_state: Array
    """For each state, how many rules it has, and then those in order."""
    target: Array
    """Negative to stay."""
    guard: Array
    """The steps on which its literals hold, leaving the hole aside."""
    unless_hole: Array
    """No bits if the rule has the hole, and else all."""
    price: Array
    definitions: Array
    """A row for each one in use: its number, and then for each rule whether it uses it."""


class Tally(NamedTuple):
    counts: Array
    """Of each mark, for each rule and then for the steps that take none. Or for each state, if episodes run on."""
    taken: Array
    """The steps on which each rule was taken."""
    last_state: Array
    in_all: Array
    """Scratch, by mark."""


@inner
def _bits(word: np.uint64) -> np.int64:
    """The compiler knows this idiom, and makes it one instruction."""
    word -= (word >> _ONE) & _ODD_BITS
    word = (word & _PAIRS) + ((word >> np.uint64(2)) & _PAIRS)
    return np.int64((((word + (word >> np.uint64(4))) & _NIBBLES) * _BYTES) >> np.uint64(56))


@inner
def _replay(steps: Steps, episodes: Array, rules: Rules, hole: Array, flip: np.uint64, tally: Tally) -> int:
    """A run jumps from one change of state to the next. Returns how many guards were read."""
    by_state, target, guard, marks, counts = rules.by_state, rules.target, rules.guard, steps.marks, tally.counts
    read = 0
    for episode in episodes:
        state = np.int64(0)
        for block in range(steps.bounds[episode], steps.bounds[episode + 1]):
            ahead, in_hole = steps.every_step[block], hole[block] ^ flip
            while ahead != _NONE:
                source, own, free, moving = state, by_state[state, 0], ahead, _NONE
                for place in range(1, own + 1):
                    rule = by_state[source, place]
                    applies = guard[rule, block] & (in_hole | rules.unless_hole[rule]) & free
                    free &= ~applies
                    if target[rule] >= 0:
                        moving |= applies
                free = ahead & (moving ^ (moving - _ONE))
                ahead &= ~free
                read += own + 1
                for place in range(1, own + 1):
                    rule = by_state[source, place]
                    now = guard[rule, block] & (in_hole | rules.unless_hole[rule]) & free
                    if now != _NONE:
                        free &= ~now
                        tally.taken[rule, block] |= now
                        for mark in range(len(marks)):
                            counts[rule, mark] += _bits(now & marks[mark, block])
                        if target[rule] >= 0:
                            state = target[rule]
                            counts[len(target) + 1 + source, 0] += 1
        tally.last_state[episode] = state
        counts[len(target) + 1 + state, steps.endings[episode]] += 1
    return read


@inner
def _price(rules: Rules, prices: Array, in_hole: int, counts: Array) -> int:
    """A rule that is never taken is as good as gone, and so is a definition that only it uses."""
    total, uses = prices[in_hole], rules.definitions
    for rule in range(len(rules.target)):
        if _size(counts, rule):
            total += rules.price[rule]
    for row in range(len(uses)):
        for rule in range(len(rules.target)):
            if uses[row, 1 + rule] and uses[row, 0] != in_hole and _size(counts, rule):
                total += prices[uses[row, 0]]
                break
    return int(total)


@inner
def _size(counts: Array, bucket: int) -> int:
    size = 0
    for mark in range(counts.shape[1]):
        size += counts[bucket, mark]
    return size


@compiled
def judge(
    steps: Steps, episodes: Array, rules: Rules, holds: Array, prices: Array, literals: Array, tally: Tally, out: Array
) -> int:
    """The entropy of the marks and the price, for each literal in the hole. The tally makes sense for a single one."""
    counts, idle, read = tally.counts, len(rules.target), 0
    first, last = (idle + 1, len(counts)) if steps.may_end_early else (0, idle + 1)
    in_all = tally.in_all
    for mark in range(len(in_all)):
        in_all[mark] = 0
    for episode in episodes:
        for mark in range(len(in_all)):
            in_all[mark] += steps.totals[episode, mark]
            # Where no rule applies, nothing happens. Made-up steps keep that bucket from predicting anything else.
            in_all[0] += steps.totals[episode, mark]
    for index in range(len(literals)):
        for bucket in range(len(counts)):
            for mark in range(counts.shape[1]):
                counts[bucket, mark] = 0
        candidate = literals[index] >> 1
        read += _replay(steps, episodes, rules, holds[candidate], _ALL if literals[index] & 1 else _NONE, tally)
        for mark in range(counts.shape[1]):
            counts[idle, mark] += in_all[mark]
            for rule in range(idle):
                counts[idle, mark] -= counts[rule, mark]
        entropy = 0.0
        for bucket in range(first, last):
            entropy += steps.n_log_n[_size(counts, bucket)]
            for mark in range(counts.shape[1]):
                entropy -= steps.n_log_n[counts[bucket, mark]]
        out[index, 0], out[index, 1] = entropy, _price(rules, prices, candidate, counts)
    return read
