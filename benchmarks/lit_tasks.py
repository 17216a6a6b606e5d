"""Tasks whose rules depend on two lights, which each stay on or off for several steps while other events come and go.

The agent acts at random. A rule is a state, a guard and a target, and the first that applies wins.
"""

from __future__ import annotations

import random

TASKS = {
    "fatal-when-lit": "0 d&L dead-end; 1 d&L dead-end; 0 a 1; 1 b goal",
    "cue": "0 a&L 1; 0 a 2; 1 b goal; 1 c dead-end; 2 c goal; 2 b dead-end",
    "while-lit": "0 a&L 1; 1 !L 0; 1 b goal",
    "fork": "0 a&L 1; 0 a 2; 1 b 3; 2 c 3; 3 d goal",
    "two-routes": "0 a&M 1; 0 b&!M 2; 1 c 3; 2 d 3; 3 e goal",
    "both-lights": "0 a 1; 1 b&L&M dead-end; 1 b 2; 2 c&!M goal",
    "late-cue": "0 a 1; 1 b&M 2; 1 b 3; 2 c goal; 3 d goal",
    "keep-dark": "0 a 1; 1 b&!L 2; 2 L 1; 2 c goal",
    "any-order-lit": "0 a&L 1; 0 b&M 2; 1 b&M 3; 2 a&L 3; 3 c goal",
    "undone": "0 a 1; 1 b&L 0; 1 c 2; 2 d&M dead-end; 2 e goal",
}
"""The first five guided the search's moves, and the others did not."""
_CHANCE_OF_A_SWITCH = {"L": 0.15, "M": 0.1}


def episodes(name: str, count: int, rng: random.Random) -> list[dict]:
    rules = [rule.split() for rule in TASKS[name].split(";")]

    def holds(guard: str, label: set[str]) -> bool:
        return all((literal.lstrip("!") in label) != literal.startswith("!") for literal in guard.split("&"))

    def episode() -> dict:
        state, lit, steps, horizon = "0", set(), [], rng.randint(10, 45)
        while state.isdigit() and len(steps) < horizon:
            lit ^= {light for light, chance in _CHANCE_OF_A_SWITCH.items() if rng.random() < chance}
            label = lit | set(rng.choice([*"abcdef", *[""] * 6]))
            state = next((to for source, guard, to in rules if source == state and holds(guard, label)), state)
            steps.append(sorted(label))
        return {"outcome": "incomplete" if state.isdigit() else state, "trace": steps}

    return [episode() for _ in range(count)]
