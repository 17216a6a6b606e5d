"""The two accounts of where the words come from. Each scores a merge by its Bayes factor.

By `endings`, the words were chosen with no regard to the machine, so only their outcomes say anything. Two endings that
agree make a merge twice as likely, which is the evidence of Lang, Pearlmutter and Price.

By `walks`, each state allows a few letters, and words wander along those. So what they do next is evidence too, and a
move that none makes is forbidden. A state's letters have the sparse prior of Friedman and Singer: first how many, then
which, and then any shares among them.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.heuristic.merging.kernel import DEAD_ENDS, DEGREE, GOALS, TOTAL_USES, USES, Score
from rmlearn.learn.heuristic.merging.tree import Tree

IMPOSSIBLE = -1e6
"""For an error where none is allowed. It is finite, so that it can be taken away again."""
_LONGEST_LEAD, _MOST_USES_THAT_HIDE_A_LETTER = 8, 64
"""Beyond these, the terms that they cut off hardly change."""


class Evidence(NamedTuple):
    score: Score
    traffic: np.ndarray
    """For each step of the tree's words, whether it calls for a move."""
    uses: np.ndarray
    """Whether the score counts its letter."""


class Account(Protocol):
    def __call__(self, tree: Tree, noise: float) -> Evidence:
        """`noise` is the chance that an outcome is wrong."""


def endings(tree: Tree, noise: float) -> Evidence:
    per_error = math.log(noise / (1 - noise)) if noise else IMPOSSIBLE
    # An ending may be either way. The further the majority leads, the less the other way adds.
    by_lead = np.log((1 + np.exp(per_error * np.arange(_LONGEST_LEAD))) / 2)
    score = Score(np.zeros(1), np.zeros((1, 1)), np.zeros(1), by_lead, per_error)
    return Evidence(score, np.ones_like(tree.goes_on), np.zeros_like(tree.goes_on))


def walks(tree: Tree, noise: float) -> Evidence:
    """A word that is rejected at an end marker may have left the machine anywhere. Others do so on their last step."""
    uses = ~tree.kills if tree.end_marker is None else tree.of_a_goal
    counts = np.arange(1, uses.sum() + tree.letters + _MOST_USES_THAT_HIDE_A_LETTER)
    factorials = np.concatenate([[0], np.cumsum(np.log(counts))])
    # Given d letters, n uses that are spread as n1, n2... have the probability (d - 1)! n1! n2!... / (d + n - 1)!.
    by_total = -np.concatenate([[0], factorials])
    by_degree = _by_degree(tree.letters, factorials)
    score = endings(tree, noise).score._replace(by_uses=factorials, by_degree=by_degree, by_total=by_total)
    return Evidence(score, uses, uses)


def unmerged_score(rows: np.ndarray, score: Score) -> float:
    """That of a tree, to which the kernel's gains add. A word's ending may be either way."""
    degrees, totals = rows[:, DEGREE], rows[:, TOTAL_USES]
    nodes = (
        score.by_degree[degrees, np.minimum(totals, score.by_degree.shape[1] - 1)] + score.by_total[degrees + totals]
    )
    ends = np.count_nonzero(rows[:, GOALS] + rows[:, DEAD_ENDS])
    return float(nodes.sum() + score.by_uses[rows[:, USES]].sum() + ends * score.by_lead[-1])


def _by_degree(letters: int, factorials: np.ndarray) -> np.ndarray:
    """By the letters seen and their uses, what it takes to allow for those that a state has but that were not seen."""
    prior = tuning.ODDS_OF_ONE_MORE_LETTER ** np.arange(letters)
    uses, table = np.arange(_MOST_USES_THAT_HIDE_A_LETTER), np.zeros((letters + 1, _MOST_USES_THAT_HIDE_A_LETTER))
    for seen in range(1, letters + 1):
        allowed = np.arange(seen, letters + 1)[:, None]
        has_those = factorials[allowed] - factorials[allowed - seen] - factorials[letters] + factorials[letters - seen]
        spread = factorials[allowed - 1] - factorials[allowed + uses - 1]
        terms = np.log(prior[allowed - 1] / prior.sum()) + has_those + spread
        table[seen] = np.logaddexp.reduce(terms) + factorials[seen + uses - 1]
    return table
