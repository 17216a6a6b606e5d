"""Automata as lists of rules, and back."""

from __future__ import annotations

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.heuristic.merging.kernel import NONE
from rmlearn.learn.heuristic.merging.merger import Automaton, stays
from rmlearn.learn.heuristic.merging.signs import end_marker
from rmlearn.learn.hypothesis.candidates import REJECT, Candidate, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter, flat_table


def rules_of(automaton: Automaton, problem: Problem, budget: Budget) -> Candidate:
    """A forbidden move is a dead end. Where words go on to an end marker, it leads to a state that waits for that."""
    targets, marker = automaton.targets.copy(), end_marker(problem.sample.words)
    if marker is not None:
        targets[targets[:, marker] == NONE, marker] = REJECT
    if automaton.forbids and marker is None:
        targets[targets == NONE] = REJECT
    elif automaton.forbids and (targets[:, EMPTY + 1 :] == NONE).any():
        targets = np.pad(targets, ((0, 1), (0, 0)), constant_values=NONE)
        targets[-1, marker] = REJECT
        targets[targets == NONE] = len(targets) - 1
    letters = [letter for letter in problem.sample.letters_seen if not problem.ignores(letter)]
    table = [
        {letter: Entry(None, row[letter]) for letter in letters if row[letter] != NONE} for row in targets.tolist()
    ]
    return renumbered(RuleWriter(problem, budget).rules(table))


def targets_of(candidate: Candidate, problem: Problem) -> np.ndarray | None:
    """A move into a state that only waits to reject is a gap. None if there are too many states."""
    if (table := flat_table(candidate, problem, tuning.MOST_STATES_FOR_MERGING)) is None:
        return None
    targets = np.array(table)
    waits = (stays(targets) | (targets == REJECT)).all(axis=1)
    return np.where(np.isin(targets, np.flatnonzero(waits)), NONE, targets)
