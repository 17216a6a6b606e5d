"""From a task with counters to one minimal machine without them, in which states stand for their values."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from rmlearn.model.branching import TooLarge
from rmlearn.model.ceilings import bounded, combinations, tight
from rmlearn.model.counters import Counters
from rmlearn.model.errors import InputWarning, quoted
from rmlearn.model.flat import MAX_FLAT_STATES, MAX_FLAT_TERMS
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.minimising import representatives
from rmlearn.model.situations import Product, Situation
from rmlearn.model.splitting import leaves_of, mapped, split, terms_by_leaf
from rmlearn.model.traces import Outcome

_ENDS = {Outcome.GOAL: "accept", Outcome.DEAD_END: "reject"}


class _Step(NamedTuple):
    target: Situation | Outcome
    reward: float
    is_assumed: bool


def unrolled(library: Library, task: str, bound: int | None = None) -> Machine:
    """It behaves the same until a counter passes its bound, and warns if one can. Raises TooLarge with the size."""
    original, exact = library.machines[task], tight(library.counters_of([task]))
    product = Product(library, task, counters := bounded(exact, bound))
    try:
        trees = _steps(product)
    except TooLarge as error:
        advice = "Keep the counters, as JSON or with --format python or pycrm"
        advice += ", or lower --bound" * (bounded(exact, 1) != counters)
        size = f"the counters of {task!r} have {combinations(counters):,} combinations of values"
        raise TooLarge(f"{size}, which is too many to unroll: {error.cause}.", advice) from None
    fit = original.fit and original.fit.for_another_form()
    held = zip(*(each.values_held for each in trees if isinstance(each, Situation)), strict=True)
    reached = counters.named(list(map(max, held)))
    if cut := {name: most for name, most in reached.items() if most == counters.maxima[name] != exact.maxima[name]}:
        warnings.warn(_about_bounds(task, library.counters, cut), InputWarning, 3)
        fit = fit and replace(fit, verdict=None, doubts=())
    return replace(_minimal(trees, original), fit=fit)


def _steps(product: Product) -> dict[Situation | Outcome, Any]:
    """For each situation, breadth first, a decision tree with its steps for leaves. An end has None."""

    def step(term: Term) -> _Step:
        move, onward, taken = situation[term.present]
        return _Step(move.outcome if onward is None else onward, move.reward, any(e.assumed for e in taken.values()))

    trees: dict[Situation | Outcome, Any] = {product.start: None}
    cases, size = cache(split), 0
    for situation in (queue := [product.start]):
        trees[situation] = mapped(cases(situation.conditions), step)
        size += len(situation)
        situation.clear()
        for target, _, _ in leaves_of(trees[situation]):
            if target not in trees:
                trees[target] = None
                queue += [] if isinstance(target, Outcome) else [target]
        if len(trees) > MAX_FLAT_STATES or size > MAX_FLAT_TERMS:
            raise TooLarge(f"that makes more than {MAX_FLAT_STATES:,} states or {MAX_FLAT_TERMS:,} conjunctions")
    return trees


def _minimal(trees: Mapping[Situation | Outcome, Any], original: Machine) -> Machine:
    def behaviour(block: Mapping[Any, Any], state: Situation | Outcome) -> Any:
        return mapped(trees[state], lambda step: step and (block[step.target], step.reward))

    targets = {state: {step.target for step in leaves_of(tree) if step} for state, tree in trees.items()}
    first = representatives(targets, _ENDS, lambda block, state: (behaviour(block, state), {}))
    inner = [state for state in trees if first[state] is state and state not in _ENDS]
    names: dict[Any, str] = {state: f"u{number}" for number, state in enumerate(inner)}
    names |= {end: name for end, name in _ENDS.items() if end in trees}
    name_of, edges = {state: names[first[state]] for state in trees}, []
    for state in inner:
        assumed = {(name_of[step.target], step.reward) for step in leaves_of(trees[state]) if step.is_assumed}
        for (target, reward), terms in terms_by_leaf(behaviour(name_of, state)).items():
            if (target, reward) != (names[state], original.idle_reward):
                paid = reward if original.has_own_rewards else None
                edges.append(Edge(names[state], target, Guard(tuple(terms)), None, paid, (target, reward) in assumed))
    accepting, rejecting = map(names.get, _ENDS)
    return Machine(tuple(names.values()), "u0", accepting, rejecting, tuple(edges), original.idle_reward)


def _about_bounds(task: str, declared: Counters, cut: Mapping[str, int]) -> str:
    clauses = (
        f"{quoted(name)} has {'no maximum' if (own := declared.maxima[name]) is None else f'the maximum {own:,}'} "
        f"and is unrolled up to {ceiling:,}"
        for name, ceiling in cut.items()
    )
    return f"in {task!r}, the counter {', and '.join(clauses)}. Past that the flat machine loses count. --bound sets it"
