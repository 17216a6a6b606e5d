"""Whether a machine that fits has learned anything, or merely lists the traces."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate
from operator import getitem
from statistics import median

from rmlearn.learn import options
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.problem import Problem


def memorises(candidate: Candidate, problem: Problem) -> bool:
    """It is large for its sample, its edges each serve few words, and it takes more bits to state than it saves."""
    words = problem.sample.words
    if size(candidate) <= options.LARGEST_SIZE_BEYOND_SUSPICION or len(candidate) * options.TRACES_PER_RULE <= len(
        words
    ):
        return False
    initial = problem.unfold(candidate)[0]
    ways = (set(zip(accumulate(word.letters, getitem, initial=initial), word.letters, strict=False)) for word in words)
    support = Counter(move for way in ways for move in {(node, node[letter]) for node, letter in way})
    typical = median([count for (source, target), count in support.items() if source is not target] or [0])
    if typical >= max(options.TRACES_PER_RULE, len(words) / options.TRACES_PER_RULE):
        return False
    from rmlearn.learn.hypothesis.description.length import description_of

    description = description_of(problem.sample)
    return description.bits(candidate, problem) >= description.bits_without_a_machine()
