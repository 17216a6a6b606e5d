"""A Python module that runs a machine and imports only the standard library.

Names appear in it only as string literals: never in a comment, a docstring or an identifier.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rmlearn.formats import machine_limits as limits
from rmlearn.model.flat import unfold
from rmlearn.model.library import Library

_MODULE = '''\
"""Reward machines, exported by rmlearn.

    runner = Runner()
    state = runner.reset()
    state, reward, outcome = runner.step({"a proposition", "another"})

The outcome is "goal", "dead-end" or "incomplete". States are range(runner.n_states), as in rmlearn.Runner.
"""

from collections import namedtuple
from collections.abc import Mapping

%s


class StepResult(namedtuple("StepResult", "state reward outcome")):
    @property
    def done(self):
        return self.outcome != "incomplete"


class Runner:
    def __init__(self, task=ROOT):
        if task not in TASKS:
            raise ValueError(f"name one of the tasks {sorted(TASKS)}, not {task!r}")
        self.task = task
        self.n_states = len(TASKS[task])
        self.reset()

    def reset(self):
        """Start an episode. Returns the initial state, 0."""
        self.state, self.outcome = 0, "incomplete"
        return self.state

    def step(self, label):
        """Read what is true now: a collection of names, one name, or a mapping from names to truth values."""
        if self.outcome != "incomplete":
            raise RuntimeError(f"the episode has ended as a {self.outcome}: call reset() before the next step")
        result = self.transition(self.state, label)
        self.state, self.outcome = result.state, result.outcome
        return result

    def transition(self, state, label):
        """What step would give in that state. A final state stays, and pays nothing."""
        if isinstance(label, str):
            label = [label] if label else []
        elif hasattr(label, "items") and (isinstance(label, Mapping) or not all(isinstance(n, str) for n in label)):
            for name, value in label.items():
                if value not in (0, 1):
                    raise ValueError(f"{name!r} is {value!r}, but a proposition is true or false, 1 or 0")
            label = [name for name, value in label.items() if value]
        label = set(label)
        if not all(isinstance(name, str) for name in label):
            raise ValueError(f"a step is a collection of proposition names, not {label!r}")
        states = TASKS[self.task]
        outcome, idle_reward, edges = states[state]
        for present, absent, target, reward in edges:
            if label.issuperset(present) and label.isdisjoint(absent):
                return StepResult(target, reward, states[target][0])
        return StepResult(state, idle_reward, outcome)
'''


def to_python(library: Library) -> str:
    """The default task, or with none every task."""
    root = library.default_task
    lines = [
        f"ROOT = {None if root is None else str(root)!r}",
        f"PROPOSITIONS = {_names(library.propositions)}",
        "",
        "# State: (outcome, reward where no edge applies, edges). Edge: (must be true, must be false, target, reward).",
        "TASKS = {",
    ]
    size = 0
    for task in library.starts if root is None else [root]:
        for line in _table(library, task):
            limits.check_export(size := size + len(line))
            lines.append(line)
    return _MODULE % "\n".join([*lines, "}"])


def _table(library: Library, task: str) -> Iterator[str]:
    flat = unfold(library, task)
    yield f"    {str(task)!r}: {{"
    for state, transitions in enumerate(flat.transitions):
        if state not in flat.stacks:
            yield f"        {state}: ({flat.outcomes[state].value!r}, 0.0, []),"
            continue
        yield f"        {state}: ('incomplete', {float(flat.machine.idle_reward)!r}, ["
        for _, guard, target, reward, _ in transitions:
            for term in guard.terms:
                yield f"            ({_names(term.present)}, {_names(term.absent)}, {target}, {reward!r}),"
        yield "        ]),"
    yield "    },"


def _names(names: Iterable[str]) -> str:
    # Subclasses of str, such as NumPy's, have a repr that is no literal.
    return repr(sorted(map(str, names)))
