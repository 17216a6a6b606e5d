"""Parts of a machine that rest on very few traces: they may be chance, or be there to explain a wrong line."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.words import Word, weight
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.machines import Rule
from rmlearn.model.notation import name_text, printable, term_text
from rmlearn.model.traces import Outcome

_RULES_NAMED = 3


def weak_rules(state: TaskState, few: int, clock: Clock) -> Iterator[tuple[int, list[Word]]]:
    """Each rule that no more than a few traces need, by index, with the words that would be misjudged without it."""
    if not (best := state.best):
        return
    budget = Budget(clock)
    problem = state.callees.problem_for(best).fitted_by(best, budget)
    for index in range(len(best)):
        needing = list(islice(problem.misjudged(best[:index] + best[index + 1 :], budget), few + 1))
        if weight(needing) <= few:
            yield index, needing


def about_goals(curriculum: Curriculum, task: str) -> Iterator[str]:
    state, machine = curriculum.tasks[task], curriculum.hierarchy.library.machines.get(task)
    sample = state.sample
    if machine is not None and sample.may_end_early and len(sample.outcomes) == 1:
        yield f"all traces of {task!r} end alike, so at a fixed horizon nothing shows when. Record incomplete ones too"
    elif sample.outcomes == {Outcome.GOAL} and not sample.levels:
        yield (
            f"no trace of {task!r} failed, so nothing shows which of the steps before a goal are needed. "
            "Record dead ends or incomplete episodes too"
        )
    if machine is None or machine.accepting is not None:
        return
    if goals := sum(trace.outcome is Outcome.GOAL for trace in curriculum.tasks[task].data.traces):
        yield f"every trace of {task!r} that reached a goal ({goals}) was set aside, so it gets no accepting state"
    elif not sample.has_own_rewards:  # A task that pays its own rewards may well never end.
        yield f"no trace of {task!r} reached a goal, so it gets no accepting state"


def about_rules(curriculum: Curriculum, task: str, clock: Clock) -> Iterator[str]:
    data = curriculum.tasks[task].data
    weak = [(index, words[0]) for index, words in weak_rules(curriculum.tasks[task], 1, clock) if words]
    if not weak:
        return
    origin = {data.word(trace): trace.origin for trace in data.traces}
    named = [
        f"{_rule_text(curriculum.hierarchy.rules[task][index])} ({printable(str(origin[word]))})"
        for index, word in weak[:_RULES_NAMED]
    ]
    edges = (
        "an edge that only one trace supports" if len(weak) == 1 else f"{len(weak)} edges that only one trace supports"
    )
    yield (
        f"{task!r} has {edges}: {', '.join(named)}{', ...' * (len(weak) > len(named))}. "
        "That is too little to trust: record more episodes, such as those that `rmlearn suggest` asks for"
    )


def _rule_text(rule: Rule) -> str:
    call = "" if rule.call is None else f", calling {name_text(rule.call)}"
    return f"{rule.source or 'every state'} -> {rule.target or 'itself'} on {term_text(rule.when)}{call}"
