"""Reasons to doubt a machine that fits: too few traces, or propositions that give the outcome away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.curriculum.aims import LikeliestTable
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word, weight
from rmlearn.learn.hypothesis.candidates import REJECT, Candidate, calls
from rmlearn.learn.hypothesis.memorising import HARDLY_ANY, first_misjudged
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import outcome_of
from rmlearn.model.logging_fields import is_ambiguous, is_logging_field
from rmlearn.model.machines import Machine
from rmlearn.model.traces import Outcome


def about_outcomes(task: LabelledTask, machine: Machine) -> Iterator[str]:
    name, sample, standing = task.name, task.sample, task.standing
    if sample.may_end_early and len(sample.outcomes) == 1:
        yield f"all traces of {name!r} end alike, so at a fixed horizon nothing shows when. Record incomplete ones too"
    if task.data.fatal and sample.has_own_rewards and all(t.outcome is not Outcome.DEAD_END for t in task.data.traces):
        yield f"no trace of {name!r} shows what a dead end pays, so it pays like an idle step. Set it in the file"
    if sample.has_own_rewards and not any(any(trace.rewards or ()) for trace in task.data.traces):
        yield (
            f"no step of {name!r} is paid: every reward is 0, so the machine pays 0 for the goal too, and an agent can "
            "learn nothing from it. If the rewards were not logged, add --reward-tolerance inf, and the goal pays 1"
        )
    if machine.accepting is None:
        if goals := sum(trace.outcome is Outcome.GOAL for trace in task.data.traces):
            yield f"every trace of {name!r} that reached a goal ({goals}) was set aside, so it gets no accepting state"
        elif not sample.has_own_rewards:  # A task that pays its own rewards may well never end.
            yield f"no trace of {name!r} reached a goal, so it gets no accepting state"
    if isinstance(aim := standing.aim, LikeliestTable) and (aim.accuracy or 1) < tuning.ACCURACY_THAT_IS_PLAIN:
        trial = f"learned from most of them, one like it got only {aim.accuracy:.0%} of the others right"
        yield f"the traces of {name!r} are too few for a machine of this size: {trial}. Record more"
    if standing.refused < standing.upper_bound and not standing.invention:
        reason = "but tasks that call it would then misjudge their traces, or its guards are too long to write"
        yield f"a smaller machine fits the traces of {name!r}, {reason}"


def about_failures(task: LabelledTask) -> Iterator[str]:
    sample = task.sample
    if sample.outcomes == {Outcome.GOAL} and not (
        sample.levels or sample.may_end_early or task.standing.aim.in_doubt.objective == DESCRIPTION
    ):
        yield f"no trace of {task.name!r} failed, so the smallest machine means little. Leave out --minimize"


def about_propositions(task: LabelledTask, parts: Sequence[Machine]) -> Iterator[str]:
    """The `parts` are the task's machine and those that were invented for it. A definition is meant to decide.

    So is a last step that comes by itself, after others that the machine asks for.
    """
    asks_for_more = len(parts) > 1 or (_is_described(task) and len(parts[0].states) > 2)
    its_machine = f"the machine for {task.name!r}"
    advice = "If it only records how an episode went, leave it out with --ignore"
    tested = frozenset[str]().union(*(edge.guard.propositions for part in parts for edge in part.edges))
    for name in sorted(tested.difference(task.request.defined)):
        if not (asks_for_more and frozenset([name]) in task.sample.alphabet) and _marks_the_goal(name, task.sample):
            effect = "ends on it" if asks_for_more else "is just that"
            yield f"{name!r} holds on exactly the goals' last steps, so {its_machine} {effect}. {advice}"
        elif is_logging_field(name) and not is_ambiguous(name):
            yield f"{its_machine} tests {name!r}, which logs use for a reward or an ending. {advice}"


def _is_described(task: LabelledTask) -> bool:
    return task.standing.aim.objective == DESCRIPTION


def has_lonely_rules(task: LabelledTask) -> bool:
    """Whether the search for a description kept several rules that hardly any step takes. Rare deaths do not count."""
    if not ("description" in task.done and (best := task.standing.best)) or calls(best):
        return False
    from rmlearn.learn.hypothesis.description.length import description_of

    uses = description_of(task.sample).marks(best).sum(axis=1)
    return sum(0 < n <= HARDLY_ANY and rule.target != REJECT for rule, n in zip(best, uses, strict=True)) > 1


def rules_share_a_witness(task: LabelledTask) -> bool:
    """Whether two rules that hardly any trace needs are needed by the same one, as those of a state of its own are.

    One such rule is enough if it only keeps an incomplete trace from reaching the goal on its very last step.
    """
    if not (best := task.standing.best):
        return False
    problem = task.callees.problem_for(best).fitted_by(best, budget := Budget(task.clock))
    witnesses: set[Word] = set()
    for index in range(len(best)):
        needing = first_misjudged(fewer := best[:index] + best[index + 1 :], problem, budget)
        if weight(needing) <= HARDLY_ANY:
            if not witnesses.isdisjoint(needing) or (weight(needing) == 1 and _just_ends(needing[0], fewer, problem)):
                return True
            witnesses.update(needing)
    return False


def _just_ends(word: Word, candidate: Candidate, problem: Problem) -> bool:
    outcome = outcome_of(problem.unfold(candidate)[0], word.letters, word)
    return word.outcome is Outcome.INCOMPLETE and outcome is Outcome.GOAL


def _marks_the_goal(name: str, sample: Sample) -> bool:
    letters = {letter for letter, label in enumerate(sample.alphabet) if name in label}
    if not sample.goals or not all(goal[-1] in letters for goal in sample.goals):
        return False
    return all(letters.isdisjoint(w.letters[:-1] if w.outcome is Outcome.GOAL else w.letters) for w in sample.words)
