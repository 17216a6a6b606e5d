"""Tasks that remember one of many cues, and labels with hundreds of propositions that imply one another.

    python benchmarks/cue_tasks.py [--seed N] [--episodes N] [--time-limit SECONDS] [NAME...]

A name is `TASK[+PROPOSITIONS][@AGENT]`, as in `last-8+300@aimless`. With a number, labels are made that dense.
"""

import argparse
import random
import time
import warnings
from itertools import product

import families
import recorders
from families import DEAD, GOAL, Task, names

import rmlearn

AGENTS = recorders.AGENTS | recorders.MORE_AGENTS
COLOURS, SHAPES, SIZES = ("red", "green", "blue", "grey", "pink"), ("key", "ball", "box", "ring"), ("big", "small")


def recall(cues, answers, others=(), keeps_last=False, gate=None, bell=None, wrong=DEAD):
    """`answers` maps each label that answers to the cues that it is right for.

    Cues count only after the `bell`. Answers count only after a cue and then the `gate`, and cues then no longer do.
    """
    cues, answers = list(map(frozenset, cues)), {frozenset(label): right for label, right in answers}

    def step(state, label):
        has_rung, cue, is_through = state
        if label in answers and cue is not None and (is_through or not gate):
            return GOAL if cue in answers[label] else wrong or state
        if label in cues and has_rung and not is_through and (keeps_last or cue is None):
            cue = cues.index(label)
        return has_rung or bell in label, cue, is_through or (gate in label and cue is not None)

    return Task((not bell, None, False), step, [*cues, *answers, *others, *filter(None, (gate, bell)), *names(2)])


def plain(rng, count, **options):
    return recall([[f"cue{n}"] for n in range(count)], [([f"door{n}"], {n}) for n in range(count)], **options)


def rooms(rng, symbols, count):
    """A sign shows a symbol, and names one room or allows any. Each room shows all symbols, which can be touched."""
    signs = list(product(range(symbols), range(count + 1)))
    sights = [[f"room{room}", *(f"see{n}" for n in range(symbols))] for room in range(count)]
    answers = [
        ([*sights[room], f"touch{symbol}"], {signs.index((symbol, room)), signs.index((symbol, count))})
        for symbol, room in product(range(symbols), range(count))
    ]
    return recall([["hall", f"see{symbol}", f"arrow{room}"] for symbol, room in signs], answers, sights)


def matching(rng, colours, shapes, sizes=1, **options):
    """A cue is a whole object. Its colour or shape alone is a decoy, and the same object must be picked."""
    objects = list(product(COLOURS[:colours], SHAPES[:shapes], SIZES[:sizes]))
    answers = [([f"pick-{part}" for part in each], {n}) for n, each in enumerate(objects)]
    return recall(objects, answers, [*COLOURS[:colours], *SHAPES[:shapes]], **options)


def coded(rng, bits, **options):
    """The lamps that are lit at the flash spell the number of a door. They also burn with no flash."""
    lamps = [[f"lamp{bit}" for bit in range(bits) if n >> bit & 1] for n in range(2**bits)]
    answers = [([f"door{n}"], {n}) for n in range(2**bits)]
    return recall([["flash", *lit] for lit in lamps], answers, lamps[1:], **options)


def few_doors(rng, count, doors, **options):
    right = [rng.randrange(doors) for _ in range(count)]
    answers = [([f"door{door}"], {n for n in range(count) if right[n] == door}) for door in range(doors)]
    return recall([["sign", f"cue{n}"] for n in range(count)], answers, **options)


def two_cues(rng, rows, columns):
    """One cue names the row of the right locker, and another its column, in either order."""

    def step(state, label):
        row, column = state
        for name in label:
            if name.startswith("locker") and row and column:
                return GOAL if name == f"locker-{row}-{column}" else DEAD
            row, column = row or name * name.startswith("row"), column or name * name.startswith("column")
        return row, column

    cues = [f"row{n}" for n in range(rows)], [f"column{n}" for n in range(columns)]
    return Task(("", ""), step, [*cues[0], *cues[1], *(f"locker-{a}-{b}" for a, b in product(*cues))])


def _with(family, **options):
    return lambda rng, *sizes: family(rng, *sizes, **options)


FAMILIES = families.FAMILIES | {
    "rooms-3x2": (rooms, 3, 2),
    "rooms-4x3": (rooms, 4, 3),
    "first-16": (plain, 16),
    "last-8": (_with(plain, keeps_last=True), 8),
    "last-gate-6": (_with(plain, keeps_last=True, gate="gate"), 6),
    "bell-6": (_with(plain, bell="bell"), 6),
    "patient-8": (_with(plain, wrong=None), 8),
    "match-3x3": (matching, 3, 3),
    "match-last-3x2x2": (_with(matching, keeps_last=True), 3, 2, 2),
    "coded-3": (coded, 3),
    "coded-last-gate-3": (_with(coded, keeps_last=True, gate="gate"), 3),
    "few-doors-20": (few_doors, 20, 3),
    "two-cues-3x3": (two_cues, 3, 3),
    "bell-gate-match-4x2": (_with(matching, bell="bell", gate="gate"), 4, 2),
}


class Clutter:
    """Each proposition gets wider and narrower ones beside it. Objects that are in sight for a while bring the rest."""

    def __init__(self, task, propositions, rng):
        own = sorted(frozenset().union(*task.labels))
        rng.shuffle(own)
        self._wider = {name: [f"kind{n // 2}", f"class{n // 6}"] for n, name in enumerate(own)}
        self._variants = max(2, propositions // 3 // len(own))
        self._things, self._rng = max(1, (propositions - len(own) * (2 + self._variants)) // 6), rng

    def added_to(self, steps):
        rng, in_sight = self._rng, []
        for step in steps:
            in_sight = [each for each in in_sight if rng.random() < 0.8]
            if rng.random() < 0.4:
                in_sight.append((rng.randrange(self._things), rng.choice(COLOURS)))
            label = {
                f"near{detail}" for thing, colour in in_sight for detail in (thing, f"{thing}-{colour}", f"-{colour}")
            }
            for name in step:
                label |= {name, *self._wider[name], f"{name}-{rng.randrange(self._variants)}"}
            yield sorted(label)


def drawn(name, seed=0, episodes=1000):
    """The training records and the test records."""
    dense, _, agent = name.partition("@")
    family, _, propositions = dense.partition("+")
    task, *parts = recorders.recorded(family, AGENTS[agent or "skilled"], seed, episodes, FAMILIES)
    clutter = propositions and Clutter(task, int(propositions), random.Random(f"{name} {seed}"))
    for record in (record for part in parts for record in part):
        record |= {"task": name, "trace": list(clutter.added_to(record["trace"])) if clutter else record["trace"]}
    return tuple(parts)


def row(name, seed, episodes, time_limit):
    train, test = (
        [rmlearn.Trace(record["trace"], record["outcome"], name) for record in part]
        for part in drawn(name, seed, episodes)
    )
    started = time.process_time()
    result = rmlearn.fit(train, jobs=1, time_limit=time_limit)
    seconds = f"{time.process_time() - started:.1f}"
    if not result.solved:
        return name, "-", "-", seconds
    tally = rmlearn.verify(result.library, test).tasks[name]
    states = len(rmlearn.flatten(result.library, name).machines[name].states)
    return name, states, f"{tally.fitting.total() / len(test):.1%}", seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[name for name in FAMILIES if name not in families.FAMILIES])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--time-limit", type=float)
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", rmlearn.InputWarning)
    print("| Task | Flat states | Accuracy | CPU seconds |\n|---|--:|--:|--:|")
    for name in options.names:
        cells = row(name, options.seed, options.episodes, options.time_limit)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
