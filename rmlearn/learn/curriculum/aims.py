"""What each objective asks of a machine. With its plan, that is all in which the objectives differ."""

from __future__ import annotations

from collections.abc import Callable

from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE, STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.model.traces import Outcome


class Aim:
    """The smallest machine. The other aims say where they differ from this one."""

    objective = SIZE
    proves = True
    """A machine that meets the lower bound is called minimal."""
    invents = True
    """A hierarchy of invented machines may stand in for a flat one."""
    counts = False
    """A machine may stand behind counters."""
    step_between_plain_machines = 2
    """In value. A rule and its literal count one each."""

    @property
    def in_doubt(self) -> Aim:
        """What a task aims at once there is a reason to look past its smallest machine."""
        return self

    def made_safe(self, candidate: Candidate, problem: Problem) -> Candidate:
        return candidate

    def completed(self, candidate: Candidate, problem: Problem) -> Candidate:
        """With the rules that no trace needs, but that the task is likely to have."""
        return candidate

    def is_safe(self, call: Candidate, problem: Problem) -> bool:
        """Of a hierarchy, which cannot be made so."""
        return True

    def value_of_fatal_rules(self, data: TaskData) -> int:
        """What they add at the least. They are no part of any candidate."""
        return sum(rule.size for rule in data.fatal.rules(None))


class FewestStates(Aim):
    objective = STATES
    invents = False
    step_between_plain_machines = 1

    def value_of_fatal_rules(self, data: TaskData) -> int:
        return bool(data.fatal) and not (Outcome.DEAD_END in data.sample.outcomes or data.sample.has_doomed_words)


class Likeliest(Aim):
    """The shortest description, which is proved minimal if it is also the smallest machine."""

    objective = DESCRIPTION
    counts = True

    def made_safe(self, candidate: Candidate, problem: Problem) -> Candidate:
        from rmlearn.learn.hypothesis.description.corrections import made_safe

        return made_safe(candidate, problem)

    def completed(self, candidate: Candidate, problem: Problem) -> Candidate:
        from rmlearn.learn.hypothesis.description.corrections import with_likely_rules

        return with_likely_rules(candidate, problem)

    def is_safe(self, call: Candidate, problem: Problem) -> bool:
        from rmlearn.learn.hypothesis.description.corrections import has_a_bypass

        return not has_a_bypass(call, problem)


class SmallestUntilDoubted(Aim):
    """The default. The search for a description is costly, and mostly finds the smallest machine again."""

    counts = True

    @property
    def in_doubt(self) -> Aim:
        return Likeliest()


class ShortestDescription(Likeliest):
    proves = False


class LikeliestTable(Aim):
    """The shortest description of a machine that state merging has shown to be a table. No agent is modelled."""

    invents = False

    def __init__(self, bits: Callable[[Candidate, Problem], int], proves: bool, accuracy: float | None) -> None:
        self.objective, self.proves = DESCRIPTION._replace(measure=bits, price=0), proves
        self.accuracy = accuracy
        """On words that were held out, where it took those to show that the table generalises."""
