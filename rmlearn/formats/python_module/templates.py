"""The code of an exported module. A module gets only the pieces that its machines need."""

OPENING = '''\
"""Reward machines, exported by rmlearn.

    runner = Runner()
    state = runner.reset()
    state, reward, outcome = runner.step({"a proposition", "another"})

The outcome is "goal", "dead-end" or "incomplete". States are range(runner.n_states), as in rmlearn.Runner.
"""

from collections import namedtuple
from collections.abc import Mapping
'''

RUNNER = '''\
class StepResult(namedtuple("StepResult", "state reward outcome")):
    @property
    def done(self):
        return self.outcome != "incomplete"


class Runner:
    def __init__(self, task=ROOT):
        if task not in TASKS:
            raise ValueError(f"name one of the tasks {sorted(TASKS)}, not {task!r}")
        self.task, self.n_states = task, TASKS[task].n_states
        self.state, self.outcome, self.params = 0, "incomplete", {}

    def reset(self, params=None):
        """Start an episode, with its named objects if the guards refer to any. Returns the initial state, 0."""
        self.params = dict(params or {})
        self.state, self.outcome = 0, "incomplete"
        return self.state

    def step(self, label):
        """Read what is true now: a collection of names, one name, or a mapping from names to values."""
        if self.outcome != "incomplete":
            raise RuntimeError(f"the episode has ended as a {self.outcome}: call reset() before the next step")
        result = self.transition(self.state, label)
        self.state, self.outcome = result.state, result.outcome
        return result

    def transition(self, state, label):
        """What step would give in that state. A final state stays, and pays nothing."""
        return StepResult(*TASKS[self.task].transition(state, %s))


def has_keys(step):
    return hasattr(step, "items") and (isinstance(step, Mapping) or not all(isinstance(n, str) for n in step))


def names_in(step):
    if isinstance(step, str):
        step = [step] if step else []
    elif has_keys(step):
        for name, value in step.items():
            if value not in (0, 1):
                raise ValueError(f"{name!r} is {value!r}, but a proposition is true or false, 1 or 0")
        step = [name for name, value in step.items() if value]
    names = set(step)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"a step is a collection of proposition names, not {names!r}")
    return names
'''
PLAIN_LABEL, DEFINED_LABEL = "names_in(label)", "LABELLERS[self.task].label(label, self.params)"

TABLE = '''\
class Table:
    """State: (outcome, reward where no edge applies, edges). Edge: (must be true, must be false, target, reward)."""

    def __init__(self, states):
        self.states, self.n_states = states, len(states)

    def transition(self, state, label):
        outcome, idle_reward, edges = self.states[state]
        for present, absent, target, reward in edges:
            if label.issuperset(present) and label.isdisjoint(absent):
                return target, reward, self.states[target][0]
        return state, idle_reward, outcome
'''

HIERARCHY = '''\
ENDS = ("goal", "dead-end")


class Hierarchy:
    """Runs calls as they are, where a table would be vast. A machine is (number of positions, blocks).

    Block: (first position, state, callees that must accept before the machine is in that state, edges).
    Edge: (must be true, must be false, target, callees).
    Within a block each callee is a digit: 0 once it has accepted, and else 1 more than its own position.
    `positions` has the position of each state, if the states are not simply the positions and then the ENDS.
    """

    def __init__(self, task, rewards, machines, positions=None):
        self.task, self.rewards, self.machines, self.positions = task, rewards, machines, positions
        self.size = machines[task][0]
        self.n_states = len(positions) if positions else self.size + len(ENDS)
        self.states = {position: state for state, position in enumerate(positions or ())}

    def transition(self, state, label):
        if not 0 <= state < self.n_states:
            raise IndexError(f"there is no state {state}")
        position = self.positions[state] if self.positions else int(state)
        if position >= self.size:
            return state, 0.0, ENDS[position - self.size]
        position, outcome = self.after(self.task, position, label), "incomplete"
        if position in ENDS:
            position, outcome = self.size + ENDS.index(position), position
        return self.states.get(position, position), self.rewards[outcome], outcome

    def after(self, name, position, label):
        """The machine's next position, or one of the ENDS."""
        blocks = self.machines[name][1]
        first, state, callees, edges = next(block for block in reversed(blocks) if block[0] <= position)
        running, digits = {}, position - first + 1
        for callee in callees:
            digits, digit = divmod(digits, self.machines[callee][0] + 1)
            if digit:
                running[callee] = digit - 1
        for present, absent, target, called in edges:
            if label.issuperset(present) and label.isdisjoint(absent):
                state, running = target, dict.fromkeys(called, 0)
                break
        running = {callee: self.after(callee, own, label) for callee, own in running.items()}
        if "dead-end" in running.values():
            return "dead-end"
        running = {callee: own for callee, own in running.items() if own != "goal"}
        if state in ENDS and not running:
            return state
        first, _, callees, _ = next(block for block in blocks if block[1] == state and running.keys() <= {*block[2]})
        digits = 0
        for callee in reversed(callees):
            digits = digits * (self.machines[callee][0] + 1) + running.get(callee, -1) + 1
        return first + digits - bool(running)
'''

LABELLER_IMPORTS = "import math\nimport re\nfrom numbers import Real\n"
LABELLER = '''\
def fact_of(name):
    """The relation and the objects of a name such as on(a,b). None for any other name."""
    match = re.fullmatch(%r, name)
    objects = tuple(each.strip() for each in match[2].split(",")) if match else ("",)
    return (match[1].rstrip(), objects) if all(objects) else None


def object_of(param, value):
    if isinstance(value, str) and value.strip():
        return value.strip()
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) and value == int(value):
        return str(int(value))
    raise ValueError(f"the parameter {param!r} is missing, or is no text or whole number: give it to reset()")


class Labeller:
    """From a raw step to a label. A step may hold facts, and as a mapping also readings."""

    def __init__(self, params, readings, arities, definitions):
        self.params, self.readings, self.arities, self.definitions = params, readings, arities, definitions
        self.spellings = {fact_of(name): name for name in PROPOSITIONS if name not in definitions}

    def reads(self, name):
        """A reading that no guard tests may look like a fact, as speed (m/s) does."""
        fact = fact_of(name)
        return name in PROPOSITIONS or (fact and (fact[0] in self.arities or fact in self.spellings))

    def label(self, step, params):
        numbers, facts = {}, {relation: set() for relation in self.arities}
        if has_keys(step):
            step = dict(step.items())
            numbers = {name: float(step.pop(name)) for name in self.readings if name in step}
            step = {name: value for name, value in step.items() if self.reads(str(name))}
        for name in self.readings:
            if not math.isfinite(numbers.get(name, math.nan)):
                raise ValueError(f"the reading {name!r} is missing, or is not a finite number")
        params = {name: object_of(name, params.get(name)) for name in self.params}
        label = names_in(step)
        for fact in filter(None, map(fact_of, list(label))):
            relation, objects = fact
            if len(objects) != self.arities.get(relation, len(objects)):
                raise ValueError(f"the relation {relation!r} takes {self.arities[relation]} objects, not {objects}")
            facts.setdefault(relation, set()).add(objects)
            label.update([self.spellings[fact]] if fact in self.spellings else [])
        true = {name for name, holds in self.definitions.items() if holds(label, facts, numbers, params)}
        return label.difference(self.definitions) | true
'''
