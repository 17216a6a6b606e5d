"""A task with each kind of definition, and an episode of it."""

import gymnasium

from rmlearn import Edge, Guard, Library, Machine
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.reading_options import ReadingOptions

_DEFINED = [
    Conjunction.parse("open($first)"),
    Threshold.parse("heat > 80.5"),
    Conjunction.parse("some X: at(X) & dest(X)"),
]
_STATES = ("u0", "u1", "u2", "accept")
_EDGES = tuple(Edge(*_STATES[n : n + 2], Guard.of({each.name: True})) for n, each in enumerate(_DEFINED))
KILN = Library(
    {"kiln": Machine(_STATES, "u0", "accept", None, _EDGES)},
    "kiln",
    reading=ReadingOptions(readings=("*",)),
    definitions={each.name: each for each in _DEFINED},
)
KILN_STEPS = [
    {"heat": 90.0, "wind": 0.3, "open(blue)": True},
    {"heat": 1.0, "wind": 0.0, "open(red)": True},
    {"heat": 80.5, "wind": 0.0, "open(red)": False},
    {"heat": 80.75, "wind": 0.0},
    {"heat": 0.0, "wind": 1.0, "at(b)": True, "dest(b)": True},
]


class Kiln(gymnasium.Env):
    """Shows KILN_STEPS, whatever the agent does."""

    observation_space, action_space = gymnasium.spaces.Discrete(6), gymnasium.spaces.Discrete(1)

    def __init__(self, **info):
        self.info = info

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, self.info

    def step(self, action):
        self.time += 1
        is_over = self.time == len(KILN_STEPS)
        return self.time, float(is_over), is_over, False, {"label": KILN_STEPS[self.time - 1]}
