"""One pass of blue-fringe state merging (Lang, Pearlmutter and Price, 1998), with the score handed in.

The machine's states are red, and the nodes of the prefix tree that they lead to are blue. A blue node is folded onto a
state, with all that follows it, or onto a new state. All is kept in the rows of one array. The states come first, then
a move for each state and letter, and then the tree, in which a row is both a node and the move that leads to it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import compiled, inner

FIELDS = 11
LETTER, SIBLING, TARGET, TRAFFIC, USES, GOES_ON, GOALS, DEAD_ENDS, FIRST_MOVE, TOTAL_USES, DEGREE = range(FIELDS)
"""A move has `TRAFFIC` words to find a target for, of which the score counts `USES`. The last three are a node's."""
NONE = -1
CHANGES_PER_ROW = 8
"""The most that one fold makes."""
NOTES = 4
_BEST, _MARGIN, _TRAFFIC_THEN, _DECISIONS_THEN = range(NOTES)
_CHANGES, _PAIRS = range(2)
_MOVES_SCANNED_PER_PAIR = 20
_LEAST_MARGIN = 1e-3


class Score(NamedTuple):
    """Log-probabilities, which add up over all moves and nodes. `scores.py` says what they mean."""

    by_uses: np.ndarray
    by_degree: np.ndarray
    by_total: np.ndarray
    by_lead: np.ndarray
    per_error: float


class Desk(NamedTuple):
    rows: np.ndarray
    """The last one leads to the root of the tree."""
    notes: np.ndarray
    """For each move of a state, what came of weighing it. They start at 0."""
    trail: np.ndarray
    pairs: np.ndarray
    counters: np.ndarray
    most_states: int
    letters: int


class Policy(NamedTuple):
    """How a pass chooses among merges. It does not bear on their score."""

    decisive: float
    """The move whose best target has the widest margin goes first, but any beyond this one are as good."""
    growth: float
    """Of a move's traffic, after which its margin is worked out again."""
    hopeless: float
    """A fold is given up once its gain has fallen to this."""
    wariness: float
    """The extra weight of each pair of nodes that speaks against a merge."""
    luck: np.ndarray
    """Numbers to add to the gains, the same each time for one move and target."""
    most_states: int
    most_pairs: int


@inner
def _put(desk: Desk, row: int, field: int, value: int) -> None:
    at = desk.counters[_CHANGES]
    desk.trail[at, 0], desk.trail[at, 1], desk.trail[at, 2] = row, field, desk.rows[row, field]
    desk.rows[row, field], desk.counters[_CHANGES] = value, at + 1


@inner
def _undo_the_fold(desk: Desk) -> None:
    for at in range(desk.counters[_CHANGES] - 1, -1, -1):
        desk.rows[desk.trail[at, 0], desk.trail[at, 1]] = desk.trail[at, 2]


@inner
def _of_a_node(rows: np.ndarray, score: Score, node: int) -> float:
    degree, total = rows[node, DEGREE], rows[node, TOTAL_USES]
    unseen: float = score.by_degree[degree, min(total, score.by_degree.shape[1] - 1)]
    spread: float = score.by_total[degree + total]
    return unseen + spread


@inner
def _of_a_move(rows: np.ndarray, score: Score, move: int) -> float:
    value: float = score.by_uses[rows[move, USES]]
    endings = rows[move, GOALS] + rows[move, DEAD_ENDS]
    if endings > 0:
        most = max(rows[move, GOES_ON], max(rows[move, GOALS], rows[move, DEAD_ENDS]))
        errors = rows[move, GOES_ON] + endings - most
        value += score.by_lead[min(max(most - errors, 0), len(score.by_lead) - 1)] + score.per_error * errors
    return value


@inner
def _move_of(desk: Desk, node: int, letter: int) -> int:
    if node < desk.most_states:
        return desk.most_states + node * desk.letters + letter
    move: int = desk.rows[node, FIRST_MOVE]
    while move != NONE and desk.rows[move, LETTER] != letter:
        move = desk.rows[move, SIBLING]
    return move


@inner
def _fold(desk: Desk, score: Score, entry: int, state: int, hopeless: float, wariness: float) -> float:
    """Lead a move to the state, and fold the tree that it led to onto what follows there. Returns the gain."""
    rows, pairs = desk.rows, desk.pairs
    desk.counters[_CHANGES], pairs[0, 0], pairs[0, 1] = 0, state, rows[entry, TARGET]
    _put(desk, entry, TARGET, state)
    total, done, queued = 0.0, 0, 1
    while done < queued and total > hopeless:
        kept, folded = pairs[done, 0], pairs[done, 1]
        gain, degree, upcoming = 0.0, rows[kept, DEGREE] + rows[folded, DEGREE], rows[folded, FIRST_MOVE]
        while upcoming != NONE:
            move, upcoming = upcoming, rows[upcoming, SIBLING]
            twin = _move_of(desk, kept, rows[move, LETTER])
            if twin == NONE:
                _put(desk, move, SIBLING, rows[kept, FIRST_MOVE])
                _put(desk, kept, FIRST_MOVE, move)
                continue
            degree -= min(rows[twin, USES], rows[move, USES]) > 0
            gain -= _of_a_move(rows, score, twin) + _of_a_move(rows, score, move)
            for field in range(TRAFFIC, DEAD_ENDS + 1):
                if rows[move, field] > 0:
                    _put(desk, twin, field, rows[twin, field] + rows[move, field])
            gain += _of_a_move(rows, score, twin)
            if rows[twin, TARGET] == NONE:
                _put(desk, twin, TARGET, rows[move, TARGET])
            elif rows[move, TARGET] != NONE:
                pairs[queued, 0], pairs[queued, 1] = rows[twin, TARGET], rows[move, TARGET]
                queued += 1
        if rows[folded, TOTAL_USES] > 0:
            gain -= _of_a_node(rows, score, kept) + _of_a_node(rows, score, folded)
            _put(desk, kept, TOTAL_USES, rows[kept, TOTAL_USES] + rows[folded, TOTAL_USES])
            _put(desk, kept, DEGREE, degree)
            gain += _of_a_node(rows, score, kept)
        total += gain + wariness * min(gain, 0.0)
        done += 1
    desk.counters[_PAIRS] += done + 1
    return total if total > hopeless else -np.inf


@inner
def _clearest_move(desk: Desk, policy: Policy, states: int) -> int:
    """Of those that lead to blue nodes, by the margin that was last noted, and then by traffic."""
    rows, notes, clearest, widest = desk.rows, desk.notes, NONE, -1.0
    for move in range(desk.most_states, desk.most_states + states * desk.letters):
        traffic = rows[move, TRAFFIC]
        if rows[move, TARGET] >= desk.most_states and traffic > 0:
            is_stale = traffic > notes[move, _TRAFFIC_THEN] * policy.growth
            margin = policy.decisive if is_stale else min(notes[move, _MARGIN], policy.decisive)
            margin += _LEAST_MARGIN * traffic / len(rows)
            if margin > widest and rows[move, GOES_ON] >= max(rows[move, GOALS], rows[move, DEAD_ENDS]):
                clearest, widest = move, margin
    desk.counters[_PAIRS] += states * desk.letters // _MOVES_SCANNED_PER_PAIR
    return clearest


@inner
def _weigh(desk: Desk, score: Score, policy: Policy, move: int, states: int) -> None:
    """Note the best target for a move, and its margin over the next. A new state gains nothing."""
    rows, best, first, second = desk.rows, states, 0.0, -np.inf
    for state in range(NONE if rows[move, USES] else 0, states):
        if state == NONE:  # The words that use the move may be the wrong ones. That saves naming a target.
            gain = score.per_error * rows[move, USES] + np.log(states)
        else:
            gain = _fold(desk, score, move, state, policy.hopeless, policy.wariness)
            _undo_the_fold(desk)
        gain += policy.luck[(move * desk.most_states + state + 1) % len(policy.luck)]
        best, first, second = state if gain > first else best, max(first, gain), max(second, min(first, gain))
    desk.notes[move, _BEST], desk.notes[move, _MARGIN] = best, first - second
    desk.notes[move, _TRAFFIC_THEN] = rows[move, TRAFFIC]


@compiled
def merge(desk: Desk, score: Score, policy: Policy, states: int) -> tuple[int, float, int]:
    """Complete the states that are there. Returns their number, the gain over the tree, and the pairs that it folded.

    There are no states if a limit was met.
    """
    rows, notes, decisions = desk.rows, desk.notes, 1
    desk.counters[_PAIRS] = 0
    total = _fold(desk, score, len(rows) - 1, 0, -np.inf, 0.0)
    while states <= policy.most_states and desk.counters[_PAIRS] < policy.most_pairs:
        move = _clearest_move(desk, policy, states)
        if move == NONE:
            return states, total, desk.counters[_PAIRS]
        if notes[move, _DECISIONS_THEN] < decisions:
            _weigh(desk, score, policy, move, states)
            notes[move, _DECISIONS_THEN] = decisions
            continue
        target, decisions = int(notes[move, _BEST]), decisions + 1
        if target == NONE:
            rows[move, TRAFFIC], notes[move, _TRAFFIC_THEN] = 0, 0
        else:
            states += target == states
            total += _fold(desk, score, move, target, -np.inf, 0.0)
    return 0, total, desk.counters[_PAIRS]
