"""A draft is a candidate that need not fit yet. One bit of its guards may be a hole, for a literal yet to be chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate, NumberedRule, renumbered


def tidied(rules: Iterable[NumberedRule]) -> Candidate:
    """With states numbered breadth first, and without rules that repeat a guard or that nothing reaches.

    Each state's rules keep their order.
    """
    first: dict[tuple[int, int, int, str | None], NumberedRule] = {}
    for rule in rules:
        if not rule.present & rule.absent:
            first.setdefault(rule[:4], rule)
    draft = renumbered(tuple(rule for key, rule in first.items() if key[0] < 0 or (EVERYWHERE, *key[1:]) not in first))
    if all(rule.target <= 0 for rule in draft):
        draft = tuple(rule._replace(source=0) for rule in draft)
    return tuple([NumberedRule(*r[:4], STAY) if r.target == r.source and r.call is None else r for r in draft])


def bits(mask: int) -> Iterator[int]:
    """
    >>> list(bits(0b1010))
    [2, 8]
    """
    while mask:
        yield (lowest := mask & -mask)
        mask ^= lowest


def tested(draft: Candidate) -> int:
    mask = 0
    for rule in draft:
        mask |= rule.present | rule.absent
    return mask


def replaced(draft: Candidate, old: int, present: int, absent: int = 0) -> Candidate:
    """With that guard wherever the bit `old` is tested. Only a guard of one literal can stand for a negated bit."""

    def new(rule: NumberedRule) -> NumberedRule:
        own = (present, absent) if rule.present & old else (absent, present)
        return NumberedRule(rule.source, rule.present & ~old | own[0], rule.absent & ~old | own[1], *rule[3:])

    return tuple([new(rule) if (rule.present | rule.absent) & old else rule for rule in draft])
