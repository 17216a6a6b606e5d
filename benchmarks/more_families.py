"""More tasks in the style of families.py, for trying the learner on other shapes and sizes."""

from families import (
    DEAD,
    EMPTY,
    GOAL,
    Task,
    any_order,
    chain,
    combination_lock,
    cue,
    names,
    nested,
    sequence,
    tangle,
    tech_tree,
)


def two_counts(rng, first, second):
    """So many of one thing, then so many of another."""
    return chain(["ore"] * first + ["forge"] + ["sword"] * second, ["ore", "forge", "sword", *names(3)])


def stock(rng, most):
    """Buy and sell, and leave with a full shelf. Selling from an empty one is fatal."""

    def step(held, label):
        if "sell" in label:
            return held - 1 if held else DEAD
        return GOAL if "leave" in label and held == most else min(most, held + ("buy" in label))

    return Task(0, step, ["buy", "sell", "leave", *names(2)])


def routes(rng, count, length):
    """The first step picks one of several sequences."""
    ways = {f"way{i}": [rng.choice(names(6)) for _ in range(length)] for i in range(count)}

    def step(left, label):
        if left is None:
            return next((tuple(ways[name]) for name in label if name in ways), None)
        return (left[1:] or GOAL) if left[0] in label else left

    return Task(None, step, [*ways, *names(7)])


def some_of(rng, needed, things):
    """Any few different things, then the exit."""

    def step(held, label):
        if held == "enough":
            return GOAL if "exit" in label else held
        held |= label & set(names(things))
        return "enough" if len(held) == needed else held

    return Task(EMPTY, step, [*names(things + 2), "exit"])


def checkpoints(rng, length, every):
    """A sequence in which a trap leads back to the last checkpoint."""
    events = [rng.choice(names(6)) for _ in range(length)]

    def step(done, label):
        if "trap" in label:
            return done - done % every
        return done if events[done] not in label else GOAL if done + 1 == length else done + 1

    return Task(0, step, [*names(7), "trap"])


def maze(rng, side):
    """Walk a grid from corner to corner, past one pit."""
    ways, pit = {"n": (0, 1), "s": (0, -1), "e": (1, 0), "w": (-1, 0)}, (rng.randrange(1, side - 1),) * 2

    def step(at, label):
        for name in label & set(ways):
            at = tuple(min(side - 1, max(0, a + d)) for a, d in zip(at, ways[name], strict=True))
        return GOAL if at == (side - 1, side - 1) else DEAD if at == pit else at

    return Task((0, 0), step, [*ways, *names(1)])


def hold(rng, steps):
    """Take the key, then hold the lever for so many steps in a row."""

    def step(held, label):
        if held is None:
            return 0 if "key" in label else None
        return 0 if "lever" not in label else GOAL if held + 1 == steps else held + 1

    return Task(None, step, ["key", "lever", *names(3)], idle=0.15)


def crowded(rng, length, propositions):
    """A sequence of pairs, in labels that hold about a third of many propositions."""
    pairs = [set(rng.sample(names(propositions), 2)) for _ in range(length)]

    def step(done, label):
        return done if not pairs[done] <= label else GOAL if done + 1 == length else done + 1

    return Task(0, step, [[p for p in names(propositions) if rng.random() < 0.35] for _ in range(400)])


def ring(rng, rooms):
    """Walk round a ring either way, and leave from the far side."""

    def step(room, label):
        return (
            GOAL if "out" in label and room == rooms // 2 else (room + ("left" in label) - ("right" in label)) % rooms
        )

    return Task(0, step, ["left", "right", "out", *names(2)])


def three_phases(rng, things):
    """Some things in any order, then two others while lava is fatal, then the first ones again."""

    def step(state, label):
        phase, done = state
        if phase == 1 and "lava" in label:
            return DEAD
        wanted = {"x", "y"} if phase == 1 else set(names(things))
        if (done := done | (label & wanted)) != wanted:
            return phase, done
        return GOAL if phase == 2 else (phase + 1, EMPTY)

    return Task((0, EMPTY), step, [*names(things + 1), "x", "y", "lava"])


def late_deadline(rng, length, steps):
    """A sequence, and only then a button that opens the door for so many steps, empty ones included."""
    events = [rng.choice(names(4)) for _ in range(length)]

    def step(state, label):
        done, left = state
        if done < length:
            return done + (events[done] in label), 0
        if "button" in label:
            return done, steps
        return GOAL if left and "door" in label else (done, max(left - 1, 0))

    return Task((0, 0), step, [*names(5), "button", "door"], idle=0.6)


def coins_and_lever(rng, coins):
    """Leave with enough coins, and with a lever pulled an odd number of times."""

    def step(state, label):
        held, is_pulled = state
        if "exit" in label and held == coins and is_pulled:
            return GOAL
        return min(held + ("coin" in label), coins), is_pulled ^ ("lever" in label)

    return Task((0, False), step, ["coin", "lever", "exit", *names(2)])


FAMILIES = {
    "any-order-10": (any_order, 10),
    "tech-tree-20": (tech_tree, 20),
    "ring-10": (ring, 10),
    "three-phases-3": (three_phases, 3),
    "late-deadline-8": (late_deadline, 8, 4),
    "coins-and-lever-6": (coins_and_lever, 6),
    "two-counts-8-6": (two_counts, 8, 6),
    "stock-6": (stock, 6),
    "routes-4x6": (routes, 4, 6),
    "some-3-of-5": (some_of, 3, 5),
    "checkpoints-20": (checkpoints, 20, 4),
    "maze-5": (maze, 5),
    "hold-5": (hold, 5),
    "crowded-6": (crowded, 6, 12),
    "sequence-200": (sequence, 200),
    "lock-9": (combination_lock, 9),
    "any-order-5": (any_order, 5),
    "cue-6": (cue, 6),
    "nested-4": (nested, 4),
    "tangle-40": (tangle, 40, 8),
    "guards2-14": (tangle, 14, 5, 2),
    "guards4-5": (tangle, 5, 7, 4),
}
