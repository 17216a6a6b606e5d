"""Tasks of many shapes and sizes, with episodes to learn from and near misses to be judged on.

    python benchmarks/families.py FOLDER [--seed N] [--episodes N] [NAME...]

Writes FOLDER/train/NAME.jsonl and FOLDER/test/NAME.jsonl. Half of a test file is drawn like the training file. The
other half are near misses: goal episodes with one event dropped, swapped or put in. Saying "incomplete" every time,
or counting steps, scores about half. A seed changes the tasks that have random parts, as well as the episodes.
"""

import argparse
import json
import random
from collections import deque
from pathlib import Path

GOAL, DEAD = "goal", "dead-end"
EMPTY = frozenset()


class Task:
    """`step(state, label)` gives the next state, GOAL or DEAD. `labels` are those that the world can show."""

    def __init__(self, start, step, labels, idle=0.4):
        self.start, self.step, self.idle = start, step, idle
        self.labels = [frozenset([label] if isinstance(label, str) else label) for label in labels]
        self.moves, queue = {}, deque([start])
        while queue:
            state = queue.popleft()
            if state not in self.moves and state not in (GOAL, DEAD):
                self.moves[state] = {label: step(state, label) for label in (EMPTY, *self.labels)}
                queue.extend(self.moves[state].values())
        self.distance, far = {GOAL: 0}, len(self.moves) + 1
        for length in range(1, far):
            near = [
                s
                for s, row in self.moves.items()
                if s not in self.distance and any(t in self.distance for t in row.values())
            ]
            if not near:
                break
            self.distance.update(dict.fromkeys(near, length))
        self.progress = {
            state: [label for label, to in row.items() if self.distance.get(to, far) < self.distance.get(state, far)]
            for state, row in self.moves.items()
        }

    def judged(self, labels):
        state = self.start
        for count, label in enumerate(labels, 1):
            state = self.step(state, label)
            if state in (GOAL, DEAD):
                return labels[:count], state
        return labels, "incomplete"

    def episode(self, rng):
        """An agent of random skill, which mostly avoids what is fatal, cut off at a random horizon."""
        skill, state, labels = rng.uniform(0.2, 0.9), self.start, []
        for _ in range(round(rng.uniform(0.5, 3.5) * (self.distance[self.start] + 2) / (1 - self.idle))):
            if rng.random() < self.idle:
                label = EMPTY
            elif self.progress[state] and rng.random() < skill:
                label = rng.choice(self.progress[state])
            else:
                label = rng.choice(self.labels)
                while self.moves[state][label] == DEAD and rng.random() < 0.8:
                    label = rng.choice(self.labels)
            labels.append(label)
            state = self.moves[state][label]
            if state in (GOAL, DEAD):
                return labels, state
        return labels, "incomplete"

    def near_miss(self, rng):
        while (drawn := self.episode(rng))[1] != GOAL:
            pass
        labels = drawn[0]
        at = rng.choice([index for index, label in enumerate(labels) if label] or [0])
        kind = rng.randrange(3)
        if kind == 0 and len(labels) > 1:
            del labels[at]
        elif kind == 1:
            other = next((index for index in range(at + 1, len(labels)) if labels[index]), at)
            labels[at], labels[other] = labels[other], labels[at]
        else:
            labels.insert(at, rng.choice(self.labels))
        return self.judged(labels)


def names(count):
    return [f"p{index}" for index in range(count)]


def chain(events, labels, on_wrong=None):
    """The events in order. A wrong one of them is ignored, or with `on_wrong` leads there."""

    def step(done, label):
        if events[done] in label:
            return GOAL if done + 1 == len(events) else done + 1
        return on_wrong if on_wrong is not None and label & set(events) else done

    return Task(0, step, labels)


def sequence(rng, length):
    return chain([rng.choice(names(8)) for _ in range(length)], names(10))


def combination_lock(rng, length):
    """A wrong key starts it over."""
    return chain([rng.choice(names(4)) for _ in range(length)], names(6), on_wrong=0)


def count(rng, times):
    return chain(["coin"] * times + ["shop"], ["coin", "shop", *names(4)])


def prerequisites(needs, labels, fatal=()):
    """Every event once, each counting only after those that it needs."""

    def step(done, label):
        if label & set(fatal):
            return DEAD
        done |= {event for event in label if event in needs and needs[event] <= done}
        return GOAL if len(done) == len(needs) else done

    return Task(EMPTY, step, labels)


def any_order(rng, things):
    needs = dict.fromkeys(names(things), EMPTY) | {"exit": set(names(things))}
    return prerequisites(needs, [*names(things + 3), "exit"])


def tech_tree(rng, events):
    needs = {
        event: set(rng.sample(names(index), min(index, rng.choice([1, 1, 2]))))
        for index, event in enumerate(names(events))
    }
    return prerequisites(needs, [*names(events + 2), "lava"], fatal=["lava"])


def interleaved(rng, chains, length):
    needs = {f"c{c}-{i}": {f"c{c}-{i - 1}"} if i else EMPTY for c in range(chains) for i in range(length)}
    return prerequisites(needs, [*needs, *names(2)])


def switches(rng, lamps):
    """Each switch toggles a lamp, and the door opens while all are lit."""

    def step(lit, label):
        return GOAL if "door" in label and len(lit) == lamps else lit ^ (label & set(names(lamps)))

    return Task(EMPTY, step, [*names(lamps + 2), "door"])


def cue(rng, cues):
    """Remember the first cue, pass the gate, and take the matching door. Any other is fatal."""

    def step(state, label):
        seen, passed = state
        for name in label:
            if name.startswith("cue") and seen is None:
                return name[3:], False
            if name == "gate" and seen is not None:
                return seen, True
            if name.startswith("door") and passed:
                return GOAL if name[4:] == seen else DEAD
        return state

    return Task(
        (None, False), step, [*(f"{kind}{i}" for kind in ("cue", "door") for i in range(cues)), "gate", *names(2)]
    )


def deadline(rng, steps):
    """After the button, the door stays open for so many steps, empty ones included."""

    def step(left, label):
        if "button" in label:
            return steps
        return GOAL if left and "door" in label else max(left - 1, 0)

    def with_a_key(state, label):
        has_key, left = state
        after = step(left, label) if has_key else 0
        return GOAL if after == GOAL else (has_key or "key" in label, after)

    return Task((False, 0), with_a_key, ["key", "button", "door", *names(3)], idle=0.7)


def deliveries(rng, rounds):
    """Fetch two parts in any order, assemble, and deliver, once to each address."""

    def step(state, label):
        done, held = state
        if held == "made":
            if f"address{done}" in label:
                return GOAL if done + 1 == rounds else (done + 1, EMPTY)
            return state
        if "bench" in label and len(held) == 2:
            return done, "made"
        return done, held | (label & {"nut", "bolt"})

    return Task((0, EMPTY), step, ["nut", "bolt", "bench", *(f"address{i}" for i in range(rounds)), *names(2)])


def nested(rng, levels):
    """Each level does the one below, an event of its own, and the one below again."""
    events = ["wood", "saw"]
    for level in range(levels):
        events = [*events, f"join{level}", *events]
    return chain(events, sorted({*events, *names(2)}))


def tangle(rng, states, propositions=6, literals=1):
    """Random rules with cycles. With several literals, labels hold several propositions at once."""
    atoms = names(propositions)

    def guard(first):
        return {first: True} | {
            p: rng.random() < 0.5 for p in rng.sample([p for p in atoms if p != first], literals - 1)
        }

    rules = []
    for state in range(states):
        onward, other = rng.sample(atoms, 2)
        rules.append(
            [
                (guard(onward), GOAL if state + 1 == states else state + 1),
                (guard(other), rng.randrange(min(state + 3, states))),
            ]
        )

    def step(state, label):
        return next((to for when, to in rules[state] if all((p in label) == value for p, value in when.items())), state)

    subsets = [[p for bit, p in enumerate(atoms) if mask >> bit & 1] for mask in range(1, 2**propositions)]
    return Task(0, step, atoms if literals == 1 else subsets)


FAMILIES = {
    "sequence-15": (sequence, 15),
    "sequence-80": (sequence, 80),
    "lock-6": (combination_lock, 6),
    "lock-12": (combination_lock, 12),
    "count-30": (count, 30),
    "any-order-4": (any_order, 4),
    "any-order-6": (any_order, 6),
    "tech-tree-7": (tech_tree, 7),
    "tech-tree-11": (tech_tree, 11),
    "interleaved-2x4": (interleaved, 2, 4),
    "interleaved-3x3": (interleaved, 3, 3),
    "switches-3": (switches, 3),
    "switches-5": (switches, 5),
    "cue-4": (cue, 4),
    "cue-10": (cue, 10),
    "deadline-6": (deadline, 6),
    "deliveries-4": (deliveries, 4),
    "deliveries-10": (deliveries, 10),
    "nested-3": (nested, 3),
    "nested-5": (nested, 5),
    "tangle-10": (tangle, 10),
    "tangle-25": (tangle, 25),
    "guards2-8": (tangle, 8, 6, 2),
    "guards3-8": (tangle, 8, 6, 3),
}


def drawn(name, seed=0, episodes=1000, families=FAMILIES):
    """The task, its training records and its test records."""
    rng = random.Random(f"{name} {seed}")
    family, *sizes = families[name]
    task = family(rng, *sizes)

    def records(draw, count):
        return [
            {"task": name, "outcome": outcome, "trace": [sorted(label) for label in labels]}
            for labels, outcome in (draw(rng) for _ in range(count))
        ]

    return task, records(task.episode, episodes), records(task.episode, 500) + records(task.near_miss, 500)


def write(folder, name, train, test):
    """Writes the two sets of records, and returns their paths."""
    paths = [folder / part / f"{name}.jsonl" for part in ("train", "test")]
    for path, records in zip(paths, (train, test), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=1000)
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - FAMILIES.keys():
        parser.error(f"there is no family {min(unknown)!r}. Choose from {', '.join(FAMILIES)}")
    for name in options.names:
        task, *parts = drawn(name, options.seed, options.episodes)
        write(options.folder, name, *parts)
        goals = sum(record["outcome"] == GOAL for record in parts[0])
        steps = sum(len(record["trace"]) for record in parts[0])
        print(f"{name}: {len(task.moves)} inner states, {goals} goals, {steps} steps")


if __name__ == "__main__":
    main()
