"""A quick guess for tasks that are one thing after another, however long. SAT gives out at about ten of them.

The search runs backwards, because a goal falls exactly on the last step. It tracks, for each word that reaches the
goal, the positions from which the links chosen so far end just there. A wrong link soon leaves some word with none.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from functools import cache

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Letters
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, Candidate, NumberedRule, size
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import GOAL

Positions = tuple[frozenset[int], ...]


def propose_sequence(request: Request, budget: Budget) -> Iterator[Candidate]:
    """A fitting chain whose links each wait for one proposition or make one call, the cheapest tried first."""
    problem, sample = request.problem, request.problem.sample
    # Wrong goals crowd among the short ones.
    words = sample.goals[
        :: len(sample.goals) // tuning.WORDS_THAT_GUIDE_A_SEQUENCE + 1 if sample.max_wrong_traces else 1
    ][: tuning.WORDS_THAT_GUIDE_A_SEQUENCE]
    may_fail = int(len(words) * sample.doubtful_goals / max(1, len(sample.goals)))
    links = [NumberedRule(0, 0, 0, callee.name, ACCEPT) for callee in problem.callees]
    links += [NumberedRule(0, 1 << bit, 0, None, ACCEPT) for bit in range(len(problem.sample.propositions))]
    fatal = tuple(NumberedRule(EVERYWHERE, 1 << sample.propositions.index(n), 0, None, REJECT) for n in sample.deadly)

    @cache
    def origins(link: NumberedRule, word: int) -> dict[int, list[int]]:
        budget.charge(len(words[word]) * 8)
        return _origins(problem, link, words[word])

    def before(link: NumberedRule, positions: Positions) -> Positions | None:
        earlier, failures = [], 0
        for word, ends in enumerate(positions):
            budget.charge(20 + 3 * len(ends))
            earlier.append(frozenset(start for end in ends for start in origins(link, word).get(end, ())))
            if (failures := failures + (not earlier[-1])) > may_fail:
                return None
        return tuple(earlier)

    open_chains: list[tuple[int, Candidate, Positions]] = [(0, (), tuple(frozenset([len(word)]) for word in words))]
    seen: set[Positions] = set()
    while words and open_chains:
        budget.check()
        _, chain, positions = heapq.heappop(open_chains)
        if sum(0 not in starts for starts in positions) <= may_fail:
            for candidate in dict.fromkeys([_linked(chain), fatal + _linked(chain)]):
                if problem.tolerates(candidate, budget):
                    yield candidate
                    return
        if positions not in seen:
            seen.add(positions)
            for link in links:
                if earlier := before(link, positions):
                    heapq.heappush(open_chains, (size((link, *chain)), (link, *chain), earlier))


def _origins(problem: Problem, link: NumberedRule, letters: Letters) -> dict[int, list[int]]:
    """For each position, the positions from which the link, waiting for its turn, is done on reaching it."""
    if link.call is None:
        begins = [link.holds(problem.sample.masks[letter]) for letter in letters]
        ends = {index: index + 1 for index in range(len(letters))}
    else:
        callee = problem.callee[link.call]
        begins = [callee.starts_on[letter] for letter in letters]
        ends = {start: end for starts, end, how in callee.runs(letters) if how is GOAL for start in starts}
    origins: dict[int, list[int]] = {}
    waiting_since = 0
    for index, does_begin in enumerate(begins):
        if does_begin:
            if index in ends:
                origins.setdefault(ends[index], []).extend(range(waiting_since, index + 1))
            waiting_since = index + 1
    return origins


def _linked(chain: Candidate) -> Candidate:
    last = len(chain) - 1
    return tuple(link._replace(source=n, target=ACCEPT if n == last else n + 1) for n, link in enumerate(chain))
