"""What is added to the shortest description, where the traces cannot decide."""

from __future__ import annotations

from collections.abc import Callable

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.description.analogies import with_dangers_everywhere, with_likely_setbacks
from rmlearn.learn.hypothesis.description.length import Description, description_of
from rmlearn.learn.hypothesis.description.safe_ways import SAFEGUARDS, bypassed_landmarks
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import without_calls


def made_safe(rules: Candidate, problem: Problem) -> Candidate:
    """A machine that calls is made flat if it has to be mended."""
    if has_a_bypass(rules, problem) and (flat := without_calls(rules, problem, Budget(Clock()))):
        rules = flat
    for correction in SAFEGUARDS:
        rules = _corrected(rules, problem, correction)
    return rules


def has_a_bypass(hierarchy: Candidate, problem: Problem) -> bool:
    if not calls(hierarchy):
        return False
    replay = (description := description_of(problem.sample)).replay(hierarchy, problem)
    return replay is not None and bool(bypassed_landmarks(description, replay))


def with_likely_rules(rules: Candidate, problem: Problem) -> Candidate:
    rules = _corrected(rules, problem, with_dangers_everywhere)
    has_purpose = rules and not calls(rules) and description_of(problem.sample).agent(rules).has_purpose
    return _corrected(rules, problem, with_likely_setbacks) if has_purpose else rules


def _corrected(
    rules: Candidate, problem: Problem, correction: Callable[[Candidate, Description], Candidate]
) -> Candidate:
    """It fits as many traces. A machine that calls is left alone."""
    if calls(rules) or not rules or (guess := correction(rules, description_of(problem.sample))) == rules:
        return rules
    # The description knows only a spread of a large sample, and nothing of removed steps.
    before, after = (problem.errors(each, Budget(Clock())) for each in (rules, guess))
    return guess if after == before else rules
