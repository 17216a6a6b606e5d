"""What the user brings along, as drafts over one task's propositions: what is fatal, a library, and a start."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.learn.curriculum.given import Given, flat_form
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, REJECT, Candidate, NumberedRule, calls
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.search.drafts import tidied
from rmlearn.learn.search.scores.belief.flat import Surroundings
from rmlearn.learn.search.scores.belief.transfers import fits
from rmlearn.model.library import Library


class Brought(NamedTuple):
    around: Surroundings
    start: Candidate
    too_large: list[str]
    """The machines that a belief cannot hold."""


def brought(task: str, given: Given, fatal: Sequence[str], names: Sequence[str]) -> Brought:
    """The start is made flat, unless the search may make each of its calls."""
    too_large = []

    def flat(library: Library, name: str) -> Candidate:
        if (machine := flat_form(library, name)) and fits(draft := as_candidate(rules_of(machine, {}), names)):
            return draft
        too_large.append(name)
        return ()

    fixed = tuple(NumberedRule(EVERYWHERE, 1 << names.index(name), 0, None, REJECT) for name in sorted(set(fatal)))
    callees = {name: draft for name in sorted(given.callable or ()) if (draft := flat(given.library, name))}
    around, start = Surroundings(fixed, callees), Candidate()
    if task in given.earlier:
        start = as_candidate(given.earlier[task].rules, names)
        if not (start and calls(start) <= callees.keys() and fits(around.flat(start))):
            start = flat(given.start, task)
    return Brought(around, tidied(rule for rule in start if rule._replace(source=EVERYWHERE) not in fixed), too_large)
