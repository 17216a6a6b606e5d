"""Tasks over numeric readings, each with the rules that decide its episodes and the signals that drive them."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

Signal = Callable[[random.Random], Iterator[float | bool]]


def smooth(low: float = 0, high: float = 100, pace: float = 0.15) -> Signal:
    """A random walk that is reflected at both ends."""

    def signal(rng: random.Random) -> Iterator[float]:
        at = rng.uniform(0.35, 0.65)
        while True:
            at = 1 - abs(1 - abs(at + rng.gauss(0, pace)) % 2)
            yield float(f"{low + at * (high - low):.6g}")

    return signal


def independent(low: float = 0, high: float = 100) -> Signal:
    return lambda rng: (float(f"{rng.uniform(low, high):.6g}") for _ in count())


def whole(most: int) -> Signal:
    return lambda rng: map(round, smooth(0, most)(rng))


def event(chance: float) -> Signal:
    return lambda rng: (rng.random() < chance for _ in count())


def clock(rng: random.Random) -> Iterator[float]:
    return count(1)


class Task(NamedTuple):
    rules: str
    """Such as "0: x > 3 and door: 1; *: y < 2: dead-end: -1", with any reward last. The first that applies wins."""
    signals: dict[str, Signal]
    steps: int = 80
    idle_reward: float | None = None

    @property
    def states(self) -> int:
        return len({"0", *(rule.split(":")[2].strip() for rule in self.rules.split(";"))})

    def episodes(self, number: int, seed: int, runs_on: bool = False) -> list[dict]:
        rng = random.Random(seed)
        parts = [[part.strip() for part in rule.split(":")] for rule in self.rules.split(";")]
        rules = [(source, compile(when, when, "eval"), *rest) for source, when, *rest in parts]
        return [self._episode(rules, rng, runs_on) for _ in range(number)]

    def _episode(self, rules: list[tuple], rng: random.Random, runs_on: bool) -> dict:
        signals = {name: signal(rng) for name, signal in self.signals.items()}
        state, steps, rewards = "0", [], []
        for _ in range(rng.randint(self.steps // 3, self.steps)):
            steps.append(step := {name: next(signal) for name, signal in signals.items()})
            applying = (rest for source, when, *rest in rules if source in ("*", state) and eval(when, {}, step))
            state, *paid = next(applying, [state]) if state.isdigit() else [state]
            rewards.append(float(paid[0]) if paid else self.idle_reward)
            if not state.isdigit() and not runs_on:
                break
        episode = {"outcome": "incomplete" if state.isdigit() else state, "trace": steps}
        return episode if self.idle_reward is None else episode | {"rewards": rewards}


def _each(names: str, signal: Signal) -> dict[str, Signal]:
    return dict.fromkeys(names.split(), signal)


TASKS = {
    "band": Task("0: 40 < a < 46: 1; 1: b > 90: goal", _each("a b c", independent())),
    "conjunction": Task(
        "0: a > 70 and b < 30: 1; 1: c > 85: goal; *: d > 99.5: dead-end", _each("a b c d", independent())
    ),
    "three-stages": Task("0: a > 85: 1; 1: b < 20: 2; 2: c > 75: goal", _each("a b c d", smooth()) | {"age": clock}),
    "five-stages": Task(
        "0: a > 80: 1; 1: b < 25: 2; 2: c > 70: 3; 3: d < 15: 4; 4: e > 85: goal",
        _each("a b c d e", smooth()) | {"age": clock},
        150,
    ),
    "five-independent": Task(
        "0: a > 90: 1; 1: b < 15: 2; 2: c > 80: 3; 3: d < 10: 4; 4: e > 88: goal", _each("a b c d e", independent())
    ),
    "one-reading": Task("0: a > 70: 1; 1: a < 20: 2; 2: a > 90: 3; 3: a < 40: goal", _each("a b", smooth()), 150),
    "hysteresis": Task(
        "0: a > 75: 1; 1: a < 35: 0; 1: button: goal; 0: button: dead-end",
        {"a": smooth(), "b": smooth(), "button": event(0.04)},
    ),
    "three-times": Task(
        "0: a > 70: 1; 1: a < 40: 2; 2: a > 70: 3; 3: a < 40: 4; 4: a > 70: goal", _each("a b", smooth(pace=0.2)), 100
    ),
    "any-order": Task(
        "0: a > 90: 1; 0: b < 10: 2; 1: b < 10: 3; 2: a > 90: 3; 3: bell: goal",
        _each("a b c", smooth()) | {"bell": event(0.15)},
    ),
    "integers": Task(
        "*: lives < 1: dead-end; 0: coins >= 8: 1; 1: floor == 3: goal",
        {"lives": whole(30), "coins": whole(10), "floor": whole(9)},
    ),
    "scales": Task(
        "0: a > 8e-9: 1; 1: b < -2e12: 2; 2: c > 1000.8: goal",
        {"a": smooth(0, 1e-8), "b": smooth(-3e12, 3e12), "c": smooth(1000, 1001)},
    ),
    "rewards": Task(
        "0: a > 80: 1: 1; 1: 20 < b < 35: 0: 5; *: c > 97: dead-end: -10", _each("a b c", smooth()), 60, -0.1
    ),
    "mixed": Task(
        "*: heat > 98: dead-end; 0: key: 1; 1: door and speed < 40: 2; 2: gem: 3; 3: heat < 25: 4; 4: key: goal",
        _each("heat speed", smooth(pace=0.1)) | _each("key door gem bell", event(0.15)),
        150,
    ),
    "reset": Task(
        "0: a > 80: 1; 1: b > 80: 2; 2: c > 80: goal; 1: d < 8: 0; 2: d < 8: 0", _each("a b c d", smooth()), 120
    ),
}
