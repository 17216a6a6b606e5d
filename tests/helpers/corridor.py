"""Worlds small enough to be solved exactly."""

import gymnasium
import numpy as np
from support import library

from rmlearn import Runner

LEFT, RIGHT = 0, 1
WORLD = library(escape="u0 u1 key&!lava; u0 reject lava; u1 accept door&!lava; u1 reject lava")
TO_THE_GOAL = [LEFT, RIGHT, RIGHT, RIGHT]


class Corridor(gymnasium.Env):
    """Cells in a row, each with a label, or `-` for none. Actions go left and right. `judge` ends episodes."""

    def __init__(self, cells, start, judge=None, task=None):
        self.labels = [[] if cell == "-" else [cell] for cell in cells.split()]
        self.start, self.judge = start, judge and Runner(judge, task)
        self.observation_space = gymnasium.spaces.Discrete(len(self.labels))
        self.action_space = gymnasium.spaces.Discrete(2)

    def after(self, cell, action):
        return min(max(cell + 2 * int(action) - 1, 0), len(self.labels) - 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.start if self.start is not None else int(self.np_random.integers(len(self.labels)))
        if self.judge:
            self.judge.reset()
        return self.cell, {}

    def step(self, action):
        self.cell = self.after(self.cell, action)
        label = list(self.labels[self.cell])
        result = self.judge and self.judge.step(label)
        return self.cell, result.reward if result else 0.0, bool(result and result.done), False, {"label": label}


class Room(Corridor):
    """Rows of cells, split by `/`, where `#` is a wall. Actions go left, right, up and down, from the first cell."""

    def __init__(self, rows, judge, task=None):
        super().__init__(rows.replace("/", " "), 0, judge, task)
        self.width, self.action_space = len(rows.split("/")[0].split()), gymnasium.spaces.Discrete(4)

    def after(self, cell, action):
        row, column = np.add(divmod(cell, self.width), [(0, -1), (0, 1), (-1, 0), (1, 0)][action]).tolist()
        target = row * self.width + column
        is_free = 0 <= column < self.width and 0 <= target < len(self.labels) and self.labels[target] != ["#"]
        return target if is_free else cell


def corridor(judge=WORLD):
    return Corridor("lava key - - door", 2, judge)


def play(env, actions):
    env.reset()
    return [env.step(action) for action in actions]


def soft_max(values, temperature, axis):
    if not temperature:
        return values.max(axis)
    return temperature * (np.logaddexp.reduce(values / temperature, axis) - np.log(values.shape[axis]))


def value_iteration(corridor, n_states, transition, discount, temperature=0):
    """Q by cell, action and machine state. `transition(state, label)` gives the next state, reward and whether done."""
    shape = len(corridor.labels), 2, n_states
    cells = np.array([[corridor.after(cell, action) for action in range(2)] for cell in range(shape[0])])
    moves = np.array([[[transition(s, corridor.labels[c]) for s in range(n_states)] for c in row] for row in cells])
    states, rewards, done = moves[..., 0].astype(int), moves[..., 1], moves[..., 2]
    q = np.zeros(shape)
    for _ in range(500):
        q = rewards + discount * (1 - done) * soft_max(q, temperature, 1)[cells[..., None], states]
    return q


def optimum(corridor, world, task, discount, temperature=0):
    runner = Runner(world, task)

    def transition(state, label):
        result = runner.transition(state, label)
        return result.state, result.reward, result.done

    return value_iteration(corridor, runner.n_states, transition, discount, temperature)
