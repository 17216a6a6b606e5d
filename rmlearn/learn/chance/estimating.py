"""From a draft and what its rules' steps did, to a machine with chances."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import DEAD_END, GOAL, GOES_ON, Array
from rmlearn.learn.hypothesis.assembly import assemble, name_of, named_rules
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, Candidate, NumberedRule
from rmlearn.learn.search.scores.chance import nats
from rmlearn.model.machines import Count, Edge, Fit, Machine, Rule

_FINAL = {GOAL: ACCEPT, DEAD_END: REJECT}


def machine_of(draft: Candidate, outcomes: Array, names: Sequence[str], fatal: Sequence[Rule]) -> Machine:
    """`outcomes` are as `Chance` counts them. The rules in its `fit` say where each may lead, and have no chances."""
    outcomes = _without_flukes(outcomes)
    strays = [state for state, counts in enumerate(outcomes[len(draft) :]) if counts[GOAL:].any()]
    outcomes = outcomes[[*range(len(draft)), *(len(draft) + state for state in strays)]]
    draft = (*draft, *(NumberedRule(state, 0, 0, None, STAY) for state in strays))
    pools, rules, tags = _pooled(draft, outcomes), [], []
    for rule, (counts, possible) in zip(draft, pools, strict=True):
        rules.append(rule if not possible or GOES_ON in possible else rule._replace(target=_FINAL[possible[-1]]))
        tags.append(1.0 + pools.index((counts, possible)) if len(possible) > 1 else None)
    # Assembly keeps rules apart that pay differently, so for the moment a reward stands for a rule's chances.
    machine = assemble((*fatal, *named_rules(tuple(rules), names, tags)), {})  # type: ignore[arg-type]
    edges = [edge for edge in machine.edges if edge.reward is None]
    drawn = [each for edge in machine.edges if edge.reward for each in _edges(edge, *pools[int(edge.reward) - 1])]
    accepting, rejecting = (
        n if any(e.target == n for e in edges + drawn) else None for n in map(name_of, _FINAL.values())
    )
    inner = [state for state in machine.states if state not in (machine.accepting, machine.rejecting)]
    edges = sorted(edges + drawn, key=lambda edge: inner.index(edge.source))
    listed = (*fatal, *named_rules(tuple(map(_at_best, rules, pools)), names))
    fit = Fit("likelihood", sum(rule.size for rule in listed), 0, "all", (), listed)
    return Machine(
        (*inner, *filter(None, (accepting, rejecting))), inner[0], accepting, rejecting, tuple(edges), fit=fit
    )


def _without_flukes(outcomes: Array) -> Array:
    """A goal or two on a step that hardly ever leads there show a missing rule. A planner would wait for that chance.

    >>> _without_flukes(np.array([[400, 600, 0], [2000, 1, 0]])).tolist()
    [[400, 600, 0], [2000, 0, 0]]
    """
    goals, kept = outcomes[:, GOAL], outcomes.copy()
    is_rare = goals < tuning.CHANCE_OF_A_FLUKE * outcomes.sum(axis=1)
    if goals[is_rare].sum() < tuning.CHANCE_OF_A_FLUKE * goals.sum():
        kept[is_rare, GOAL] = 0
    return kept


_Pool = tuple[tuple[int, ...], tuple[int, ...]]
"""The counts by outcome of the rules that share their chances, and the outcomes that those rules can have."""


def _pooled(draft: Candidate, outcomes: Array) -> list[_Pool]:
    """Rules share their chances unless telling them apart pays. So a rare way to the goal profits from the common."""
    groups = [[number] for number, counts in enumerate(outcomes) if counts[GOAL:].any()]

    def loss_by_joining(pair: tuple[list[int], list[int]]) -> float:
        a, b = (outcomes[group].sum(axis=0) for group in pair)
        if np.count_nonzero(a + b) > max(map(np.count_nonzero, (a, b))) or np.count_nonzero(a + b) < 2:
            return np.inf
        joint, *apart = nats(np.array([a + b, a, b]))
        is_certain = min(map(np.count_nonzero, (a, b))) < 2
        to_say_which = np.log(2) * (len(pair[0]) + len(pair[1]) - 1)
        return float(joint - sum(apart) - (tuning.PRICE_OF_CERTAINTY if is_certain else to_say_which))

    while (pair := min(combinations(groups, 2), key=loss_by_joining, default=None)) and loss_by_joining(pair) < 0:
        groups = [*(group for group in groups if group not in pair), pair[0] + pair[1]]
    counts = outcomes.copy()
    for group in groups:
        counts[group] = outcomes[group].sum(axis=0)
    for number, rule in enumerate(draft):
        if rule.target == STAY and not counts[number].any():  # A recipe also ends orders that no episode took.
            alike = max(
                range(len(draft)), key=lambda n: (draft[n][1:] == rule[1:] and outcomes[n].any(), outcomes[n, GOAL])
            )
            counts[number] = counts[alike]
    pools = [(tuple(row.tolist()), tuple(np.flatnonzero(row).tolist())) for row in counts]
    return [
        (own[0], _possible(own, [p for r, p in zip(draft, pools, strict=True) if r[1:3] == rule[1:3]]))
        for rule, own in zip(draft, pools, strict=True)
    ]


def _possible(own: _Pool, with_its_guard: Sequence[_Pool]) -> tuple[int, ...]:
    """Where a step such as `end` mostly can go either way, a state in which it has not done so yet is no exception."""
    endings = [outcomes for _, outcomes in with_its_guard if outcomes and GOES_ON not in outcomes]
    goes_either_way = own[1] in endings and 2 * endings.count((GOAL, DEAD_END)) >= len(endings)
    return (GOAL, DEAD_END) if goes_either_way else own[1]


def _edges(edge: Edge, counts: Sequence[int], possible: Sequence[int]) -> Iterator[Edge]:
    """The last outcome that is possible needs no draw. One that was never seen counts as half a step."""
    *drawn, last = sorted(possible, key=lambda outcome: outcome == GOES_ON)
    for place, outcome in enumerate(drawn):
        count = Count(counts[outcome], sum(counts[each] for each in (*drawn[place:], last)))
        chance = count.taken / count.tries if 0 < count.taken < count.tries else (count.taken + 0.5) / (count.tries + 1)
        yield Edge(edge.source, str(name_of(_FINAL[outcome])), edge.guard, chance=_rounded(chance), count=count)
    if edge.target != edge.source:
        yield replace(edge, reward=None)


def _rounded(chance: float) -> float:
    """
    >>> _rounded(2 / 3), _rounded(1 / 30_000), _rounded(1 - 1 / 30_000)
    (0.667, 3.33e-05, 0.9999667)
    """
    return round(1 - _rounded(1 - chance), 15) if chance > 0.9 else float(f"{chance:.3g}")


def _at_best(rule: NumberedRule, pool: _Pool) -> NumberedRule:
    return rule._replace(target=ACCEPT) if GOAL in pool[1] else rule
