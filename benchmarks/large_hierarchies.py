"""CPU seconds to load, run, check and explain recipes with many things, or many layers of shared callees."""

import time

import networkx  # noqa: F401  Its import would be counted against the first explanation.

import rmlearn
from rmlearn import Edge, Guard, Library, Machine, Trace


def recipe(needs):
    """Each thing calls all that it needs, and then waits for its event."""
    last = [name for name in needs if not any(name in before for before in needs.values())]
    machines = {"top": chain([(Guard.of({}), tuple(last))])}
    for name, before in needs.items():
        machines[name] = chain([(Guard.of({}), tuple(before))] * bool(before) + [(Guard.of({name: True}), None)])
    return Library(machines, "top")


def chain(steps):
    states = (*(f"u{n}" for n in range(len(steps))), "accept")
    edges = tuple(Edge(states[n], states[n + 1], *step) for n, step in enumerate(steps))
    return Machine(states, "u0", "accept", None, edges)


def any_order(count):
    return {f"e{n}": [] for n in range(count)}


def braid(layers):
    """Three things to a layer, of which each needs two of the layer before."""
    pairs = {"x": "xy", "y": "yz", "z": "zx"}
    return {f"{a}{n}": [f"{b}{n - 1}" for b in pairs[a] if n] for n in range(layers) for a in pairs}


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def play(runner, way):
    runner.reset()
    assert [runner.step(label).outcome for label in way][-1] == "goal"


def row(needs):
    world, way, module = recipe(needs), [[name] for name in needs], {}
    load, start = seconds(rmlearn.from_json, rmlearn.to_json(world)), seconds(rmlearn.Runner, world)
    first, later = (seconds(play, rmlearn.Runner(world), way) for _ in range(2))
    exec(rmlearn.export(world, "python"), module)
    steps = (1000 * each / len(way) for each in (first, later, seconds(play, module["Runner"](), way)))
    return load, start, *steps, seconds(rmlearn.verify, world, [Trace(way, "goal")]), seconds(rmlearn.explain, world)


if __name__ == "__main__":
    print("| Task | Load, s | Start, s | First episode, ms a step | Later | In the module | Verify, s | Explain, s |")
    print("|---|" + "--:|" * 7)
    tasks = {f"{n} things in any order": any_order(n) for n in (11, 100, 300)}
    for name, needs in (tasks | {f"{n} layers of 3": braid(n) for n in (10, 20, 40)}).items():
        print(f"| {name} | " + " | ".join(f"{figure:.2f}" for figure in row(needs)) + " |")
