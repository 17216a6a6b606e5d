"""A machine behind counters, with its rewards and its rank, once it has faced the traces."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.counting.found import Found
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.learn.hypothesis.disassembly import as_candidate
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, Rank
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.model.ceilings import tight
from rmlearn.model.counters import Counters, Values
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label


class Judged(NamedTuple):
    counters: Counters
    spelling: Spelling
    rank: Rank
    is_convincing: bool
    """It is well tested, and the agent knows of no setback that it lacks.

    Counts can stand in for states if the agent keeps to few ways, but do not say where it goes on after a slip.
    """


def judged(found: Found, data: TaskData) -> Judged | None:
    """None if it does not fit. One that is too large to unroll is taken to predict nothing of the agent."""
    from rmlearn.learn.hypothesis.description.agent import fitted_agent
    from rmlearn.learn.hypothesis.description.length import description_of, machine_bits
    from rmlearn.learn.hypothesis.description.omissions import misses_a_setback

    names = frozenset(data.fatal.names).union(*(rule.when.literals for rule in found.rules))
    counters, seen = found.counters.behind(names), cache(names.intersection)
    traces = [trace.with_labels(tuple(map(seen, counters.labels(trace.labels)))) for trace in data.traces]
    counted = TaskData(traces, data.leniency, Clock(), data.fatal.names)
    candidate, problem = as_candidate(found.rules, counted.sample.propositions), Problem(counted.sample, (), False)
    if (errors := problem.errors(candidate, Budget(Clock()))) > data.sample.max_wrong_traces:
        return None
    spelling, description = spelling_of(candidate, counted), description_of(data.sample)
    # The candidate lacks the negations of comparisons that never held, such as the flag of an event that came once.
    whole = {
        Term(present, absent & set(counted.sample.propositions)): Term(present, absent)
        for present, absent in (rule.when for rule in found.rules)
    }
    spelling = spelling._replace(
        rules=tuple(replace(rule, when=whole.get(rule.when, rule.when)) for rule in spelling.rules)
    )
    size = spelling.size + counters.size
    table = _unrolled(spelling, counters, data.sample)
    replay = description.replay_of_a_table(*table) if table else None
    agent = fitted_agent(description.steps, replay.choices) if replay else description.agent(())
    bits = machine_bits(size, description.propositions) + agent.bits
    is_in_doubt = replay is not None and agent.has_purpose and misses_a_setback(description, replay, agent)
    rank = Rank(round(bits) + DESCRIPTION.price * errors, errors, size)
    return Judged(found.counters, spelling, rank, found.is_well_tested and not is_in_doubt)


def _unrolled(
    spelling: Spelling, counters: Counters, sample: Sample
) -> tuple[list[list[int]], list[list[bool]]] | None:
    """By state and letter, the target and whether the step wins a prize. Its states are those that the words reach."""
    counters, finals = tight(counters), {"accept": ACCEPT, "reject": REJECT}

    @cache
    def action(state: str, label: Label) -> tuple[str, bool]:
        rule = next((r for r in spelling.rules if r.source in (None, state) and r.when.holds(label)), None)
        if rule is None:
            return state, False
        return rule.target or state, rule.target == "accept" or (rule.reward or 0) > spelling.idle_reward

    @cache
    def step(position: tuple[str, Values], letter: int) -> tuple[tuple[str, Values], bool]:
        label, values = counters.step(position[1], sample.alphabet[letter])
        state, wins = action(position[0], label)
        return (state, values), wins

    number = {(start := ("u0", counters.start)): 0}
    for word in sample.words:
        position = start
        for letter in word.letters:
            if (position := step(position, letter)[0])[0] in finals:
                break
            number.setdefault(position, len(number))
        if len(number) * len(sample.alphabet) > tuning.MOST_CELLS_TO_UNROLL:
            return None
    rows = [[step(position, letter) for letter in range(len(sample.alphabet))] for position in number]
    targets = [[finals.get(to[0]) or number.get(to, own) for to, _ in row] for own, row in enumerate(rows)]
    return targets, [[wins for _, wins in row] for row in rows]
