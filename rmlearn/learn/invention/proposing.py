"""The two ways in which a run comes by outlines. Like proposers, they depend on nothing but what they are given."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.invention.outlines import Outline
from rmlearn.learn.invention.products import with_parallel_calls
from rmlearn.learn.invention.repeats import with_repeats_as_parts
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label


class Proposal(NamedTuple):
    outline: Outline
    bits_saved: float = 0
    """In stating the episodes, as far as the search has measured it."""


def from_words(
    sample: Sample, fatal: tuple[Term, ...], also_the_smallest: bool, seed: int, work: float, clock: Clock
) -> list[Proposal]:
    """Recipes that fit. The sample must have no empty steps."""
    from rmlearn.learn.invention.recipes.search import recipes_for

    found, budget = list[Proposal](), Budget(clock)
    with suppress(Stopped):
        with budget.allowing(work):
            for outline, saved in recipes_for(sample, also_the_smallest, seed, budget):
                found.append(Proposal(Outline(outline.root, outline.parts, fatal + outline.dangers), saved))
        for index, (outline, saved) in enumerate(found):
            with budget.allowing(tuning.WORK_FOR_FACTORING):
                found[index] = Proposal(with_repeats_as_parts(outline, sample.alphabet, budget), saved)
    return found


def from_a_machine(outline: Outline, labels: Sequence[Label], clock: Clock) -> Outline:
    """One that should behave the same on these labels."""
    for step in (with_parallel_calls, with_repeats_as_parts):
        with (budget := Budget(clock)).allowing(tuning.WORK_FOR_FACTORING):
            outline = step(outline, labels, budget)
    return outline
