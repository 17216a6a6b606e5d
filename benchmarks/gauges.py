"""Tasks over numeric readings, each with the rules that decide its episodes and the signals that drive them."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator
from itertools import accumulate, count, repeat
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


def drift(rng: random.Random) -> Iterator[float]:
    return (round(total, 2) for total in accumulate(2 * rng.random() for _ in count()))


def heavy_tailed(rng: random.Random) -> Iterator[float]:
    return (float(f"{rng.lognormvariate(0, 2):.5g}") for _ in count())


def constant(rng: random.Random) -> Iterator[float]:
    return repeat(round(rng.uniform(0, 100), 1))


def wave(rng: random.Random) -> Iterator[float]:
    phase, pace, height = 6 * rng.random(), rng.uniform(0.1, 0.4), rng.uniform(20, 50)
    return (round(50 + height * math.sin(phase + pace * step) + rng.gauss(0, 3), 2) for step in count())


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


def _stages(*guards: str) -> str:
    return "; ".join(f"{n}: {when}: {n + 1 if n + 1 < len(guards) else 'goal'}" for n, when in enumerate(guards))


def _any_order(*guards: str) -> str:
    done = 2 ** len(guards) - 1
    moves = ((state, when, state | 1 << n) for state in range(done) for n, when in enumerate(guards))
    return "; ".join(f"{state}: {when}: {'goal' if to == done else to}" for state, when, to in moves if to != state)


def _box(x: int, y: int, side: int = 25) -> str:
    return f"{x} < x < {x + side} and {y} < y < {y + side}"


_SMOOTH, _INDEPENDENT, _CLOCK = _each("a b c d", smooth()), _each("a b c d", independent()), {"age": clock}

TASKS = {
    "bands": Task(_stages("33 < a < 37", "61 < b < 66", "12 < a < 18"), _INDEPENDENT, 100),
    "conjunction": Task(_stages("a > 70 and b < 30", "c > 85") + "; *: d > 99.5: dead-end", _INDEPENDENT),
    "either": Task(_stages("a > 95 or b < 4", "c > 80 and d > 60 and a < 50"), _SMOOTH),
    "boxes": Task(
        f"{_stages(_box(10, 60), _box(65, 15))}; *: {_box(45, 85, 6)}: dead-end", _each("x y z", smooth()), 120
    ),
    "five-stages": Task(_stages("a > 80", "b < 25", "c > 70", "d < 15", "a < 15"), _SMOOTH | _CLOCK, 150),
    "five-independent": Task(_stages("a > 90", "b < 15", "c > 80", "d < 10", "b > 88"), _INDEPENDENT),
    "eight-stages": Task(
        _stages("a > 80", "b < 20", "c > 75", "a < 30", "d > 85", "b > 70", "c < 15", "d < 25"),
        _each("a b c d", smooth(pace=0.25)),
        180,
    ),
    "one-reading": Task(_stages("a > 70", "a < 20", "a > 90", "a < 40"), _SMOOTH, 150),
    "three-times": Task(_stages(*("a > 70", "a < 40") * 2, "a > 70"), _each("a b", smooth(pace=0.2)), 100),
    "hysteresis": Task(
        "0: a > 75: 1; 1: a < 35: 0; 1: button: goal; 0: button: dead-end", _SMOOTH | {"button": event(0.04)}
    ),
    "dwell": Task(_stages(*["a > 70"] * 4) + "; *: True: 0", _each("a b", smooth(pace=0.25))),
    "reset": Task("*: d < 8: 0; " + _stages("a > 80", "b > 80", "c > 80"), _SMOOTH, 120),
    "trap": Task("0: a > 95: 3; 1: a > 95: 3; " + _stages("b > 80", "c < 20", "b < 30"), _SMOOTH),
    "any-order": Task(_any_order("a > 90", "b < 10", "c > 88"), _SMOOTH),
    "limit-by-stage": Task(
        "0: c > 95: dead-end; 1: c > 85: dead-end; 2: c > 75: dead-end; " + _stages("a > 80", "a < 30", "b > 70"),
        _SMOOTH,
    ),
    "cue": Task(
        "0: w > 60: 1; 0: True: 2; 1: a > 90: goal; 1: a < 10: dead-end; 2: a < 10: goal; 2: a > 90: dead-end",
        _SMOOTH | {"w": independent()},
    ),
    "integers": Task(
        "*: lives < 1: dead-end; " + _stages("coins >= 8", "floor == 3"),
        {"lives": whole(30), "coins": whole(10), "floor": whole(9), "level": constant},
    ),
    "scales": Task(
        _stages("a > 8e-9", "b < -2e12", "c > 1000.8", "d > 20"),
        {"a": smooth(0, 1e-8), "b": smooth(-3e12, 3e12), "c": smooth(1000, 1001), "d": heavy_tailed},
    ),
    "drift": Task(
        "*: fuel > 62: dead-end; " + _stages("a > 85", "b < 15", "a < 40"),
        _SMOOTH | _CLOCK | _each("fuel wear", drift),
        100,
    ),
    "waves": Task(_stages("a > 85", "b < 22", "a < 25 and b > 50"), _each("a b c", wave), 100),
    "slow": Task(_stages("a > 70", "b < 35", "a < 45"), _each("a b c", smooth(pace=0.02)) | _CLOCK, 900),
    "rewards": Task("0: a > 80: 1: 1; 1: 20 < b < 35: 0: 5; *: c > 97: dead-end: -10", _SMOOTH, 60, -0.1),
    "with-events": Task(
        "*: heat > 98: dead-end; " + _stages("key", "door and speed < 40", "gem", "heat < 25", "key"),
        _each("heat speed", smooth(pace=0.1)) | _each("key door gem bell", event(0.15)),
        150,
    ),
    "twelve-stages": Task(
        "*: b > 99.7: dead-end; " + _stages(*"kdgekhd", "a > 80", *"gehk"),
        _each("k d g e h", event(0.15)) | _each("a b", independent()),
        150,
    ),
}
