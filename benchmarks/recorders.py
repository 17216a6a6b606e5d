"""The tasks of families.py, recorded by other kinds of agent.

    python benchmarks/recorders.py FOLDER [--seed N] [--episodes N] [--agent NAME]... [TASK...]

Writes FOLDER/AGENT/train/TASK.jsonl, and FOLDER/test/TASK.jsonl, which is families.py's and the same for every agent.
The agent of families.py sees the true state and picks any useful event with one fixed chance. Real agents do not: they
follow scripts, keep habits, walk past things, or are still learning.
"""

import argparse
import json
import random
from collections import defaultdict
from itertools import islice
from pathlib import Path

import families
from families import DEAD, EMPTY, GOAL

import rmlearn


def a_way(task, rng):
    """One of the shortest ways to the goal."""
    state, way = task.start, []
    while state != GOAL:
        way.append(rng.choice(task.progress[state]))
        state = task.moves[state][way[-1]]
    return way


def skilled(task, rng):
    while True:
        yield task.episode(rng)


def aimless(task, rng):
    """Any event at random, for long enough that some episodes succeed."""
    while True:
        length = round(rng.uniform(0.3, 1.5) * task.distance[task.start] * len(task.labels))
        yield task.judged([rng.choice(task.labels) for _ in range(length)])


def scripted(task, rng):
    """Plays a correct plan blind, with a slip or two. It never sees the state, so it does not mend them."""
    while True:
        plan = a_way(task, rng)
        slip, labels = 1.5 / len(plan), []
        for label in plan:
            labels += [rng.choice(task.labels)] * (rng.random() < 0.3)
            labels += [label] if rng.random() > slip else rng.choice([[], [rng.choice(task.labels)], [label, label]])
        yield task.judged([*labels, rng.choice(task.labels)])


def habitual(task, rng):
    """Always the same order where several would do, and nearly always a needless event before two of its steps."""
    order = {label: rng.random() for label in (EMPTY, *task.labels)}
    state, route = task.start, []
    while state != GOAL:
        route.append(state)
        state = task.moves[state][min(task.progress[state], key=order.get)]
    idle = {state: [label for label in task.labels if task.moves[state][label] == state] for state in route}
    quirks = {state: rng.choice(idle[state]) for state in rng.sample(route, 2) if idle[state]}
    while True:
        state, labels, due = task.start, [], dict(quirks)
        for _ in range(round(rng.uniform(0.7, 2.5) * (len(route) + 2))):
            if rng.random() < 0.15 or not task.progress[state]:
                label = rng.choice(task.labels)
            elif (label := due.pop(state, None)) is None or rng.random() < 0.05:
                label = min(task.progress[state], key=order.get)
            labels.append(label)
            if (state := task.moves[state][label]) in (GOAL, DEAD):
                break
        yield task.judged(labels)


def walking(task, rng, layouts=20):
    """Walks a grid towards the nearest useful thing, stumbling as it goes, and steps on whatever lies in between."""
    side = round((4 * len(task.labels)) ** 0.5) + 1
    cells = [(x, y) for x in range(side) for y in range(side)]
    maps = [dict(zip(rng.sample(cells, len(task.labels)), task.labels, strict=True)) for _ in range(layouts)]
    while True:
        things, here, stumble = rng.choice(maps), rng.choice(cells), rng.uniform(0.1, 0.6)
        state, labels = task.start, []
        for _ in range(round(rng.uniform(0.5, 2.5) * side * task.distance[task.start])):
            near = [(here[0] + dx, here[1] + dy) for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))]
            near = [cell for cell in near if min(cell) >= 0 and max(cell) < side]
            rng.shuffle(near)
            wanted = [cell for cell, label in things.items() if label in task.progress[state]]
            safe = [cell for cell in near if task.moves[state][things.get(cell, EMPTY)] != DEAD]
            if wanted and safe and rng.random() > stumble:
                near = [min(safe, key=lambda cell: min(abs(cell[0] - x) + abs(cell[1] - y) for x, y in wanted))]
            here = near[0]
            labels.append(things.get(here, EMPTY))
            if (state := task.moves[state][labels[-1]]) in (GOAL, DEAD):
                break
        yield task.judged(labels)


def learning(task, rng):
    """The log of a training run: Q-learning over events, with a bonus for progress. Aimless at first, rigid at last."""
    values, played = defaultdict(lambda: {label: rng.random() * 1e-3 for label in task.labels}), 0
    while True:
        state, labels, explore = task.start, [], max(0.1, 0.99**played)
        for _ in range(3 * task.distance[task.start] + 2):
            row = values[state]
            labels.append(label := rng.choice(task.labels) if rng.random() < explore else max(row, key=row.get))
            after = task.moves[state][label]
            gain = task.distance.get(state, 0) - task.distance.get(after, task.distance.get(state, 0) + 1) - 0.1
            row[label] += 0.3 * (
                gain + (0 if after in (GOAL, DEAD) else 0.9 * max(values[after].values())) - row[label]
            )
            if (state := after) in (GOAL, DEAD):
                break
        played += 1
        yield task.judged(labels)


def biased(task, rng):
    """Likes some events far more than others, useful or not, and often does the same thing twice."""
    liking = {label: rng.expovariate(1) + 0.2 for label in task.labels}
    while True:
        state, labels, purpose = task.start, [], rng.uniform(2, 25)
        for _ in range(round(rng.uniform(0.7, 3) * (task.distance[task.start] + 2))):
            weights = [liking[label] * (purpose if label in task.progress[state] else 1) for label in task.labels]
            labels.append(labels[-1] if labels and rng.random() < 0.15 else rng.choices(task.labels, weights)[0])
            if (state := task.moves[state][labels[-1]]) in (GOAL, DEAD):
                break
        yield task.judged(labels)


def distracted(task, rng):
    """Works flawlessly for a while, then fidgets for a while."""
    while True:
        state, labels, is_working = task.start, [], rng.random() < 0.5
        for _ in range(round(rng.uniform(1, 3.5) * (task.distance[task.start] + 2))):
            is_working ^= rng.random() < 0.25
            labels.append(rng.choice((is_working and task.progress[state]) or task.labels))
            if (state := task.moves[state][labels[-1]]) in (GOAL, DEAD):
                break
        yield task.judged(labels)


def mixed(task, rng):
    """A pool of logs: two agents with habits of their own, a script, a training run and a random walk."""
    logs = [agent(task, rng) for agent in (habitual, habitual, scripted, learning, aimless)]
    while True:
        yield next(rng.choice(logs))


AGENTS = {agent.__name__: agent for agent in (skilled, aimless, scripted, habitual, walking, learning)}
MORE_AGENTS = {agent.__name__: agent for agent in (biased, distracted, mixed)}
TASKS = ("sequence-15", "lock-6", "any-order-4", "tech-tree-7", "cue-4", "deliveries-4", "tangle-10", "switches-3")


def recorded(name, agent, seed=0, episodes=500, table=families.FAMILIES):
    """The task, the agent's training records, and the test records of families.py."""
    task, _, test = families.drawn(name, seed, 0, table)
    played = islice(agent(task, random.Random(f"{name} {agent.__name__} {seed}")), episodes)
    return (
        task,
        [
            {"task": name, "outcome": outcome, "trace": [sorted(label) for label in labels]}
            for labels, outcome in played
        ],
        test,
    )


def plans_that_work(task, library, count=200):
    """The share of a learned machine's shortest plans that do the true task.

    An agent that is trained on the machine ends up with such a plan, so less than 1 means that it is paid for failing.
    """
    runner, rng, ways, frontier = rmlearn.Runner(library), random.Random(0), {}, [0]
    while frontier and GOAL not in ways:
        found = defaultdict(list)
        for state in frontier:
            for label in (EMPTY, *task.labels):
                after, _, outcome = runner.transition(state, label)
                if (after := GOAL if outcome == GOAL else after) not in ways and after != 0 and outcome != DEAD:
                    found[after].append((state, label))
        ways |= found
        frontier = list(found)

    def works():
        state, plan = GOAL, []
        while state != 0:
            state, label = rng.choice(ways[state])
            plan.append(label)
        return task.judged(plan[::-1])[1] == GOAL

    return sum(works() for _ in range(count)) / count if GOAL in ways else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(TASKS))
    parser.add_argument("--agent", action="append", choices=list(AGENTS | MORE_AGENTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=500)
    options = parser.parse_intermixed_args()
    for name in options.names:
        for agent in options.agent or AGENTS:
            _, train, test = recorded(name, (AGENTS | MORE_AGENTS)[agent], options.seed, options.episodes)
            for folder, records in ((options.folder / agent / "train", train), (options.folder / "test", test)):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
            goals = sum(record["outcome"] == GOAL for record in train)
            print(f"{name} by {agent}: {goals} goals, {sum(len(record['trace']) for record in train)} steps")


if __name__ == "__main__":
    main()
