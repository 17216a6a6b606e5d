"""Automata as lists of rules, and back."""

from __future__ import annotations

from dataclasses import replace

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
    """A forbidden move is a dead end. Where words go on to an end marker, it leads to a state that waits for that.

    If no word has an empty step, such steps are forbidden too where anything is, and otherwise ignored.
    """
    targets, marker, seen = automaton.targets.copy(), end_marker(problem.sample.words), problem.sample.letters_seen
    if marker is not None:
        targets[targets[:, marker] == NONE, marker] = REJECT
    if not (automaton.forbids and (targets[:, seen] == NONE).any()):
        problem = replace(problem, ignores_empty_steps=EMPTY not in seen)
    elif marker is None:
        targets[targets == NONE] = REJECT
    else:
        targets = np.pad(targets, ((0, 1), (0, 0)), constant_values=NONE)
        targets[-1, marker] = REJECT
        targets[targets == NONE] = len(targets) - 1
    table = [
        {letter: Entry(None, to) for letter, to in enumerate(row) if to != NONE and not problem.ignores(letter)}
        for row in targets.tolist()
    ]
    return renumbered(RuleWriter(problem, budget).rules(table))


def targets_of(candidate: Candidate, problem: Problem) -> np.ndarray | None:
    """A move into a state that only waits to reject is a gap. None if there are too many states."""
    if (table := flat_table(candidate, problem, tuning.MOST_STATES_FOR_MERGING)) is None:
        return None
    targets = np.array(table)
    waits = (stays(targets) | (targets == REJECT)).all(axis=1)
    return np.where(np.isin(targets, np.flatnonzero(waits)), NONE, targets)
