"""How far to trust a machine with chances: whether a slight change explains the traces about as well."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rmlearn.analysis.compare import compare
from rmlearn.learn import tuning
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.chance.searching import Standing, score_of, with_the_agent
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.assembly import name_of
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search import moves
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.drafts import tidied
from rmlearn.learn.search.scores.chance import Chance
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.questions import Question
from rmlearn.model.traces import Outcome

_MOST_DOUBTS = 3


class Rivals(NamedTuple):
    close: tuple[Candidate, ...] = ()
    assumed: frozenset[tuple[int, int]] = frozenset()
    """The sources and targets of the steps that the outcomes alone would not pay for."""
    is_complete: bool = False


def rivals_of(sample: Sample, standing: Standing, clock: Clock) -> Rivals:
    score, best, close = score_of(sample, clock), standing.best, list[Candidate]()
    descent, offers = Descent(score), list(score.vocabulary.offers(0))
    cost: Callable[[Candidate], float] = score.cost
    tried = *moves.SIMPLIFYING, *moves.NEAR, *moves.FAR
    if standing.is_described:
        both = with_the_agent(sample, score.budget)
        cost, tried = lambda draft: both.cost(both.with_endings(draft)), (*moves.SIMPLIFYING, moves.reguard)
    with suppress(Stopped), score.budget.allowing(tuning.WORK_UNDER_CHANCE):
        assumed, most = frozenset(_assumed(best, score)), cost(best) + tuning.MARGIN_OF_A_RIVAL
        for move in tried:
            batch = next(score.promising(best, descent.neighbours(best, [move]), offers, ()), ())
            close += (draft for draft in batch if cost(draft) < most)
            score.budget.check()
        return Rivals(tuple(sorted(dict.fromkeys(close), key=cost)), assumed, is_complete=True)
    return Rivals(tuple(close))


def _assumed(best: Candidate, score: Chance) -> Iterator[tuple[int, int]]:
    for source, target in {(rule.source, rule.target) for rule in best if 0 <= rule.source < rule.target}:
        if score.cost(tidied(moves.merged(best, source, target, source))) < score.cost(best):
            yield source, target


def with_assumed_steps(machine: Machine, rivals: Rivals) -> Machine:
    steps = {(name_of(source), name_of(target)) for source, target in rivals.assumed}
    return replace(machine, edges=tuple(replace(e, assumed=(e.source, e.target) in steps) for e in machine.edges))


def doubts_about(task: str, machine: Machine, others: Iterator[Machine], sample: Sample) -> tuple[Question, ...]:
    """Shortest episodes of the labels seen, on whose last step a rival's chances are clearly not the machine's."""
    labels, doubts = [sample.alphabet[letter] for letter in sample.letters_seen], dict[object, Question]()
    for other in others:
        pair = Library({task: machine}), Library({task: other})
        for found in compare(*pair, labels=labels, chance_tolerance=tuning.CHANCES_THAT_DIFFER).differences:
            ours, theirs = found.a.chances, found.b.chances
            outcome = max(Outcome, key=lambda each: round(abs(ours.get(each, 0) - theirs.get(each, 0)), 6))
            words = f"one that is about as likely gives {outcome} a chance of {theirs.get(outcome, 0):.2g}, "
            words += f"where this one gives it {ours.get(outcome, 0):.2g}"
            doubts.setdefault(found.trace, Question(task, found.trace, found.a.outcome, None, "rival", words, ()))
        if len(doubts) == _MOST_DOUBTS:
            break
    return tuple(doubts.values())
