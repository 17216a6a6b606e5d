"""Without their failed tries, episodes are ordinary ones. So the ordinary learner can propose a task's shape."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from rmlearn.learn.chance.searching import score_of, without_endings
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.inventing import could_be_a_recipe, glance_at_recipes
from rmlearn.learn.data.arrays import GOAL
from rmlearn.learn.data.checks import Contradiction
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.description.length import Description, spread
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.request import Request
from rmlearn.learn.run import run
from rmlearn.learn.schedule.stages import Phase, Stage
from rmlearn.model.traces import Outcome, Trace, numbered

_PLAN = {Phase.TURN: [Stage("recipe", glance_at_recipes, [could_be_a_recipe])]}


def recipe_for(task: str, sample: Sample, draft: Candidate, request: Request) -> Candidate | None:
    """The draft says which steps were tries. Annealing misses the orders that an agent never takes, unlike a recipe."""
    traces = list(numbered(_without_failed_tries(sample, draft, request)))
    relaxed = Request({task: traces}, clock=request.clock, seed=request.seed, flat=True, workers=request.workers)
    with suppress(Contradiction):
        if machine := run(replace(relaxed, purpose="proposal"), (Aim(), _PLAN)).result.tasks[task].machine:
            return without_endings(as_candidate(rules_of(machine, {}), sample.propositions))
    return None


def _without_failed_tries(sample: Sample, draft: Candidate, request: Request) -> list[Trace]:
    """A try that ended as a dead end is left out too, and its episode is then unfinished."""
    description, traces = Description(words := spread(sample), sample), []
    is_a_try = np.append(score_of(sample, request.clock).outcomes(draft)[: len(draft), GOAL] > 0, False)
    tries = np.split(is_a_try[description.rules_taken(draft)], description.steps.bounds[1:-1])
    for word, failed in zip(words, tries, strict=True):
        failed[-1] &= word.outcome is not Outcome.GOAL
        labels = map(sample.alphabet.__getitem__, compress(word.letters, ~failed))
        traces += [Trace(list(labels), Outcome.INCOMPLETE if failed[-1] else word.outcome)] * word.copies
    return traces
