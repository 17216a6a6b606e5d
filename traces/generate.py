"""Writes the sample traces: `python traces/generate.py [FOLDER]`.

A made-up agent bumps into things at random, and with some skill heads for those that its task needs next. The true
machine decides the outcome, and a random horizon cuts the episode off.
"""

from __future__ import annotations

import json
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rmlearn import Edge, Guard, Library, Machine, Runner
from rmlearn.model.machines import Call
from rmlearn.model.stacks import running_frames


def machine(*edges: tuple[str, str, dict[str, bool]] | tuple[str, str, dict[str, bool], Call]) -> Machine:
    states = tuple(dict.fromkeys(state for edge in edges for state in edge[:2]))
    built = tuple(Edge(source, target, Guard.of(when), *call) for source, target, when, *call in edges)
    return Machine(states, "u0", "accept", "reject" if "reject" in states else None, built)


KEY_DOOR = Library(
    {
        "key-door": machine(
            ("u0", "u1", {"key": True, "lava": False}),
            ("u0", "reject", {"lava": True}),
            ("u1", "accept", {"door": True, "lava": False}),
            ("u1", "reject", {"lava": True}),
        )
    }
)

CRAFTING = Library(
    {
        "plank": machine(("u0", "u1", {"tree": True}), ("u1", "accept", {"saw": True})),
        "ingot": machine(("u0", "u1", {"ore": True}), ("u1", "accept", {"furnace": True})),
        "rope": machine(("u0", "u1", {"grass": True}), ("u1", "accept", {"bench": True})),
        "nails": machine(("u0", "u1", {}, "ingot"), ("u1", "accept", {"anvil": True})),
        "crate": machine(
            ("u0", "u1", {}, "plank"),
            ("u0", "u2", {"tree": False}, "nails"),
            ("u1", "u3", {}, "nails"),
            ("u2", "u3", {}, "plank"),
            ("u3", "accept", {"bench": True}),
        ),
        "raft": machine(("u0", "u1", {}, "crate"), ("u1", "u2", {}, "rope"), ("u2", "accept", {"river": True})),
    }
)

PICNIC = Library(
    {
        "tea": machine(("u0", "u1", {"water": True}), ("u1", "u2", {"kettle": True}), ("u2", "accept", {"tea": True})),
        "toast": machine(("u0", "u1", {"bread": True}), ("u1", "accept", {"grill": True})),
        "apples": machine(("u0", "accept", {"apples": True})),
        "rug": machine(("u0", "accept", {"rug": True})),
        "picnic": machine(("u0", "u1", {}, ("tea", "toast", "apples", "rug")), ("u1", "accept", {"basket": True})),
    }
)


def episodes(world: Library, task: str, count: int, horizon: int, rng: random.Random) -> Iterator[dict[str, object]]:
    things = (*world.propositions, "coin")
    runner = Runner(world, task)
    for _ in range(count):
        runner.reset()
        skill, length = rng.uniform(0.1, 0.7), rng.randint(1, horizon)
        trace: list[list[str]] = []
        while len(trace) < length and runner.outcome == "incomplete":
            frames = running_frames(runner.stack[-1])
            edges = [edge for name, state in frames for edge in world.machines[name].outgoing[state]]
            onward = [world.trigger(edge) for edge in edges if edge.target != "reject"]
            useful = [thing for thing in things if any(guard.holds(frozenset([thing])) for guard in onward)]
            trace.append([] if rng.random() < 0.25 else [rng.choice(useful if rng.random() < skill else things)])
            runner.step(trace[-1])
        yield {"task": task, "outcome": runner.outcome, "trace": trace}


def at_a_sticky_door(rng: random.Random) -> dict[str, object]:
    """After the key, each try opens it with a chance of 0.7."""
    trace, outcome, length = list[list[str]](), "incomplete", rng.randint(1, 12)
    while len(trace) < length and outcome == "incomplete":
        trace.append(rng.choice([[], ["key"], ["door"], ["coin"]]))
        outcome = "goal" if trace[-1] == ["door"] and ["key"] in trace and rng.random() < 0.7 else outcome
    return {"outcome": outcome, "trace": trace}


def at_a_help_desk(rng: random.Random) -> dict[str, object]:
    """A refund goes through 85 times in 100 if the order was looked up before it. Other runs succeed 30 times."""
    calls = rng.choices(["lookup", "refund", "search", "reply"], k=rng.randint(1, 7))
    is_careful = "lookup" in calls and "refund" in calls[calls.index("lookup") :]
    outcome = "goal" if rng.random() < (0.85 if is_careful else 0.3) else "dead-end"
    return {"outcome": outcome, "trace": [[call] for call in [*calls, "end"]]}


def write(path: Path, world: Library, count: int, horizon: int) -> None:
    save(path, episodes(world, path.stem, count, horizon, random.Random(path.stem)))


def save(path: Path, records: Iterable[dict[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode())


def main(folder: Path) -> None:
    write(folder / "key-door.jsonl", KEY_DOOR, count=150, horizon=12)
    write(folder / "picnic.jsonl", PICNIC, count=300, horizon=40)
    for task, horizon in {"plank": 12, "ingot": 12, "rope": 12, "nails": 18, "crate": 36, "raft": 54}.items():
        write(folder / "crafting" / f"{task}.jsonl", CRAFTING, count=150, horizon=horizon)
    for name, episode in {"sticky-door": at_a_sticky_door, "help-desk": at_a_help_desk}.items():
        save(folder / f"{name}.jsonl", map(episode, [random.Random(name)] * 400))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
