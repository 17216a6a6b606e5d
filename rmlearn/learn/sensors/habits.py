"""The search also gains by predicting the agent. What does only that is no part of the task, and is cut."""

from __future__ import annotations

from rmlearn.learn import tuning
from rmlearn.learn.budget import Clock
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search import moves
from rmlearn.learn.search.scores.belief.score import Belief
from rmlearn.learn.sensors.searching import Standing


def without_habits(standing: Standing, start: Candidate, clock: Clock, seed: int) -> Candidate:
    """The `start` is kept unless what is left is likelier."""
    score, draft = standing.score(clock, seed), standing.best
    harm = tuning.HARM_BY_CHANCE * score.scales.unit + tuning.HARM_PER_DOUBTFUL_GOAL * score.scales.doubtful_goals(
        score.weighed(draft)
    )
    while (cut := _first_cut(draft, score, harm)) is not None:
        draft = cut
    is_kept = start and score.cost(start) < score.cost(draft) + tuning.GAIN_OVER_THE_START * score.scales.unit
    return start if is_kept else draft


def _first_cut(draft: Candidate, score: Belief, harm: float) -> Candidate | None:
    """Of those that the outcomes alone call for: a literal that does not pay, and what is idle or harmful."""
    scales = score.scales
    current = scales.on_outcomes(draft)
    for kinds, least_gain in (([moves.widen], 0), (moves.SIMPLIFYING, harm)):
        for other in score.neighbours(draft, kinds):
            cut = scales.tuned(other, current.parameters, rounds=0)
            if cut.price >= current.price or (gain := current.cost - cut.cost) <= 0:
                continue
            if gain > least_gain or scales.around.act_alike(other, draft, scales.evidence.labels):
                return other
    return None
