"""Episodes whose endings are left to chance."""

import random

from support import guard

from rmlearn import Edge, Library, Machine, Trace


def door_runs(count, chance, seed=0):
    """After the key, each try at the door opens it with that chance."""
    rng, traces = random.Random(seed), []
    for _ in range(count):
        steps, outcome = [], "incomplete"
        while len(steps) < 8 and outcome == "incomplete":
            steps.append(step := rng.choice(["key", "door", "wall", []]))
            outcome = "goal" if step == "door" and "key" in steps and rng.random() < chance else outcome
        traces.append(Trace(steps, outcome))
    return traces


def logged_runs(count, with_a_check=0.8, seed=0):
    """Every run closes with `end`, and succeeds three times in ten unless it made a check."""
    rng, traces = random.Random(seed), []
    for _ in range(count):
        steps = rng.choices(["check", "search", "read", "write"], k=rng.randrange(5))
        succeeds = rng.random() < (with_a_check if "check" in steps else 0.3)
        traces.append(Trace([*steps, "end"], "goal" if succeeds else "dead-end"))
    return traces


def door(chance):
    edges = Edge("u0", "u1", guard("key")), Edge("u1", "accept", guard("door"), chance=chance)
    return Library({"task": Machine(("u0", "u1", "accept"), "u0", "accept", None, edges)}, "task")


def gamble():
    """To fold loses. The first roll may win, lose or neither, and the second wins."""
    edges = (
        Edge("u0", "reject", guard("fold")),
        Edge("u0", "accept", guard("roll"), chance=0.5),
        Edge("u0", "reject", guard("roll"), chance=0.2),
        Edge("u0", "u1", guard("roll&!fold")),
        Edge("u1", "accept", guard("roll")),
    )
    return Library({"task": Machine(("u0", "u1", "accept", "reject"), "u0", "accept", "reject", edges)}, "task")
