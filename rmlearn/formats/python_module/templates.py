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


class %s:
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

COUNTING_RUNNER = '''\
class Runner(MachineRunner):
    """The state of a run is `state` together with `counters`, which maps each counter's name to its value."""

    def __init__(self, task=ROOT):
        super().__init__(task)
        self.reset()

    def reset(self, params=None):
        self.counters = dict.fromkeys(COUNTERS[self.task].maxima, 0)
        return super().reset(params)

    def step(self, label):
        label = label if isinstance(label, str) or hasattr(label, "items") else list(label)  # It is read twice.
        result = super().step(label)
        self.counters = COUNTERS[self.task].step(self.counters, %(label)s)[1]
        return result

    def transition(self, state, label, counters=None):
        """What step would give in that state, with these counters or else the present ones."""
        values = self.counters if counters is None else {**dict.fromkeys(self.counters, 0), **counters}
        return StepResult(*TASKS[self.task].transition(state, COUNTERS[self.task].step(values, %(label)s)[0]))
'''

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
    The positions that are `listed` are the first states. Unless they are all, every other position follows.
    """

    def __init__(self, task, rewards, machines, listed, is_complete):
        self.task, self.rewards, self.machines, self.listed = task, rewards, machines, listed
        self.states = {position: state for state, position in enumerate(listed)}
        self.ends, count = self.numbers()
        self.n_states = len(listed) + (0 if is_complete else count)

    def numbers(self):
        """Those of the ENDS, and how many there are in all."""
        size = self.machines[self.task][0]
        return (size, size + 1), size + 2

    def transition(self, state, label):
        if not 0 <= state < self.n_states:
            raise IndexError("no state has that number")
        number = self.listed[state] if state < len(self.listed) else int(state) - len(self.listed)
        if number in self.ends:
            return state, 0.0, ENDS[self.ends.index(number)]
        number, outcome = self.number_after(number, label), "incomplete"
        if number in ENDS:
            number, outcome = self.ends[ENDS.index(number)], number
        return self.states.get(number, len(self.listed) + number), self.rewards[outcome], outcome

    def number_after(self, number, label):
        return self.after(self.task, number, label, {})

    def after(self, name, position, label, known):
        """The machine's next position, or one of the ENDS. A callee that many share is worked out once."""
        if (name, position) not in known:
            (_, state, _, edges), running = self.split(name, position, known)
            for present, absent, target, called in edges:
                if label.issuperset(present) and label.isdisjoint(absent):
                    state, running = target, dict.fromkeys(called, 0)
                    break
            running = {callee: self.after(callee, own, label, known) for callee, own in running.items()}
            running = {callee: own for callee, own in running.items() if own != "goal"}
            if "dead-end" in running.values() or (state in ENDS and not running):
                known[name, position] = "dead-end" if running else state
            else:
                block = next(b for b in self.machines[name][1] if b[1] == state and running.keys() <= {*b[2]})
                known[name, position] = self.join(name, block, running, known)
        return known[name, position]

    def split(self, name, position, known):
        """A position's block, and the positions of the callees that are running."""
        block = next(block for block in reversed(self.machines[name][1]) if block[0] <= position)
        running, digits = {}, position - block[0] + 1
        for callee in block[2]:
            digits, digit = divmod(digits, self.machines[callee][0] + 1)
            if digit:
                running[callee] = digit - 1
        return block, running

    def join(self, name, block, running, known):
        digits = 0
        for callee in reversed(block[2]):
            digits = digits * (self.machines[callee][0] + 1) + running.get(callee, -1) + 1
        return block[0] + digits - bool(running)
'''

LISTING = '''\
class Listing(Hierarchy):
    """For layers of shared callees, each of which would double the digits of a position.

    A number lists the calls in progress, each once, callees first. A call is an entry for its block, and one for each
    of that block's callees: 0 once it has accepted, and else its place in the list. Within a step a position is a
    place in `known["calls"]`, or 0 at a machine's start.
    """

    WIDTH, MOST_ENTRIES = %d, %d

    def numbers(self):
        self.blocks = {block[0]: (name, block) for name, (_, blocks) in self.machines.items() for block in blocks}
        return (1, 2), 1 << 4 * self.WIDTH * self.MOST_ENTRIES

    def number_after(self, number, label):
        digits, known, positions = f"{number:x}" * bool(number), {"calls": [None]}, [0]
        digits = "0" * (-len(digits) %% self.WIDTH) + digits
        entries = (int(digits[at : at + self.WIDTH], 16) for at in range(0, len(digits), self.WIDTH))
        for name, block in map(self.blocks.__getitem__, entries):
            running = {callee: positions[place] for callee, place in zip(block[2], entries) if place}
            positions.append(self.join(name, block, running, known))
        position, entries, places = self.after(self.task, positions[-1], label, known), [], {}

        def add(name, position):
            if (name, position) not in places:
                block, running = self.split(name, position, known)
                entries.extend([block[0], *[add(each, running[each]) if each in running else 0 for each in block[2]]])
                places[name, position] = len(places) + 1
            return places[name, position]

        if position == 0 or position in ENDS:
            return position
        add(self.task, position)
        return int("".join(f"{entry:0{self.WIDTH}x}" for entry in entries), 16)

    def split(self, name, position, known):
        return known["calls"][position] if position else (self.machines[name][1][0], {})

    def join(self, name, block, running, known):
        if block is self.machines[name][1][0]:
            return 0
        key = block[0], frozenset(running.items())
        if key not in known:
            known[key] = len(known["calls"])
            known["calls"].append((block, running))
        return known[key]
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
