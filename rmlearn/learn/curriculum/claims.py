"""What the machine file says of how a machine was learned, and of what was proved."""

from __future__ import annotations

from rmlearn.learn.curriculum.standing import Standing
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE, STATES, Objective, Rank
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.model.machines import Fit, Machine, Rule


def claimed_objective(standing: Standing) -> Objective:
    """A description that may well be the smallest machine counts as that."""
    may_be_smallest = standing.may_be_proved and not standing.invention if standing.is_solved else standing.aim.proves
    return standing.aim.objective.provable if may_be_smallest else standing.aim.objective


def claimed_bound(standing: Standing, lower_bound: int) -> int:
    if (objective := claimed_objective(standing)).name == DESCRIPTION.name:
        return 0
    bound = standing.data.sample.bound_for_any_rewards(lower_bound, objective.price)
    return bound + standing.aim.value_of_fatal_rules(standing.data)


def fit_of_the_best(standing: Standing, machine: Machine, rules: tuple[Rule, ...]) -> Fit:
    if standing.invention is None:
        return fit_of(standing, machine, rules, standing.best_rank, *standing.bounds.strongest(standing.best_scope))
    (value, errors, _), aim, data = standing.invention.rank, standing.aim, standing.data
    value += aim.value_of_fatal_rules(data) * (aim.objective == SIZE)
    return Fit(aim.objective.name, int(value), 0, "all", (), rules, errors, data.leniency, data.fatal.names)


def fit_of(standing: Standing, machine: Machine, rules: tuple[Rule, ...], rank: Rank, scope: Scope, bound: int) -> Fit:
    measures = {SIZE: sum(rule.size for rule in rules), STATES: len(machine.states)}
    objective, data = claimed_objective(standing), standing.data
    value = measures[objective] + objective.price * rank.errors if objective in measures else rank.value
    claim = claimed_bound(standing, bound), scope.machine_class, tuple(sorted(scope.callees))
    return Fit(objective.name, int(value), *claim, rules, rank.errors, data.leniency, data.fatal.names)
