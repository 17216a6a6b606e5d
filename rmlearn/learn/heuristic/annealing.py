"""Annealing as a proposer, for any objective. It finds machines of hundreds of states, with calls and long guards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.working_set import on_a_working_set
from rmlearn.model.traces import Outcome


def propose_by_annealing(request: Request, budget: Budget) -> Iterator[Candidate]:
    # Only the process that runs the search imports numpy and Numba.
    from rmlearn.learn.hypothesis.description.length import spread
    from rmlearn.learn.search.annealing.search import Search

    problem, sample = request.problem, request.problem.sample

    def search(words: Sequence[Word], start: Candidate) -> Iterable[Candidate]:
        plain = [each for word in words for each in _plain_words(word, sample.may_end_early) if each.letters]
        seed = request.seed + request.attempt
        return Search(plain, problem, request.objective, seed, budget).machines(start) if budget.left > 0 else ()

    def misjudged(candidate: Candidate) -> Iterable[Word]:
        words = () if sample.max_wrong_traces else problem.misjudged(candidate, budget)
        return (word for word in words if word.letters)

    # A doomed word would count as incomplete, so it waits to be misjudged if there are other ways to a dead end.
    has_dead_ends = Outcome.DEAD_END in sample.outcomes
    first = [word for word in spread(sample) if sample.propositions and not (word.is_doomed and has_dead_ends)]
    found = on_a_working_set(first, request.start, search, misjudged, tuning.WORDS_ADDED_AT_ONCE)
    return (candidate for candidate in found if problem.tolerates(candidate, budget))


def _plain_words(word: Word, all_may_end_early: bool) -> Iterator[Word]:
    """The annealer knows nothing of removed steps, and lets either all words end early or none."""
    yield word
    if word.removed:
        yield word.with_removed_steps()
    if all_may_end_early and not word.may_end_early and word.outcome is not Outcome.INCOMPLETE:
        yield word.prefix(len(word.letters) - 1)._replace(asked=True)
