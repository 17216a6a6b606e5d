"""Tasks with stocks, prices and clocks, which take a few counters, or hundreds of flat states.

    python benchmarks/resources.py FOLDER [--seed N] [--agent NAME] [NAME...]

Writes FOLDER/train/NAME.jsonl and FOLDER/test/NAME.jsonl, as families.py does. An event is an attempt: it does nothing
unless its price can be paid. The search was tuned on `TUNED`, and never on `UNSEEN`.
"""

import argparse
import json
import random
from itertools import islice
from pathlib import Path

import families
import recorders
from families import DEAD, GOAL, Task, names


def economy(trades, goal, most, idle_events=2):
    """Each event maps goods to changes, and happens only if none would fall below 0. No stock passes `most`."""
    goods = sorted({good for changes in trades.values() for good in changes})

    def step(stock, label):
        for event in label & trades.keys():
            after = tuple(min(most, held + trades[event].get(good, 0)) for good, held in zip(goods, stock, strict=True))
            if min(after) >= 0:
                return GOAL if event == goal else after
        return stock

    return Task((0,) * len(goods), step, [*trades, *names(idle_events)])


def savings(rng, price):
    return economy(
        {
            "wage": {"coin": 2},
            "tip": {"coin": 1},
            "snack": {"coin": -1},
            "rent": {"coin": -3},
            "bike": {"coin": -price},
        },
        "bike",
        3 * price,
    )


def workshop(rng, planks):
    trades = {
        "chop": {"log": 1},
        "saw": {"log": -1, "plank": 2},
        "burn": {"log": -1},
        "mine": {"ore": 1},
        "shelf": {"plank": -2},
    }
    return economy(trades | {"cart": {"plank": -planks, "ore": -3}}, "cart", planks + 3)


def oven(rng, minutes):
    """The loaf can be taken out so many steps after it went in, empty ones included. Six steps later it burns."""

    def step(state, label):
        if state in ("flour", "dough"):
            return 0 if state == "dough" and "bake" in label else "dough" if "knead" in label else state
        if "take" in label:
            return GOAL if state >= minutes else "flour"
        return DEAD if state == minutes + 6 else state + 1

    return Task("flour", step, ["knead", "bake", "take", *names(6)], idle=0.2)


def battery(rng, charge):
    """Visit three places in order. Each step drains the battery, and the dock fills it."""

    def step(state, label):
        done, left = state
        done += f"site{done}" in label
        left = charge if "dock" in label else left - 1
        return GOAL if done == 3 else DEAD if left == 0 else (done, left)

    return Task((0, charge), step, ["site0", "site1", "site2", "dock", *names(8)], idle=0.75)


def lives(rng, count):
    """Four coins and then the flag. A spike costs a life, and a heart gives one back."""

    def step(state, label):
        coins, left = state
        left = min(count, left + ("heart" in label) - ("spike" in label or "saw" in label))
        return (
            DEAD if left == 0 else GOAL if "flag" in label and coins == 4 else (min(4, coins + ("coin" in label)), left)
        )

    return Task((0, count), step, ["coin", "flag", "heart", "spike", "saw", *names(1)])


def dungeon(rng, doors):
    """Each door uses up a key, and the exit lies behind so many."""
    return economy(
        {"key": {"key": 1}, "door": {"key": -1, "room": 1}, "chest": {"key": -1}, "exit": {"room": -doors}}, "exit", 8
    )


def tank(rng, volume):
    """It must be two thirds full when the tap is opened, and it bursts if it is overfilled."""

    def step(level, label):
        level += 3 * ("pump" in label) + ("drip" in label) - ("leak" in label and level > 0)
        return DEAD if level > volume else GOAL if "tap" in label and 3 * level >= 2 * volume else level

    return Task(0, step, ["pump", "drip", "leak", "tap", *names(1)])


def hunger(rng, steps):
    """Three gems and then home. Each step makes it hungrier, and a meal makes up for five."""

    def step(state, label):
        gems, need = state
        need = max(0, need - 5) if "meal" in label else need + 1
        return (
            DEAD
            if need == steps
            else GOAL
            if "home" in label and gems == 3
            else (min(3, gems + ("gem" in label)), need)
        )

    return Task((0, 0), step, ["gem", "meal", "home", *names(4)], idle=0.65)


def deadline(rng, steps):
    """The switch opens the gate for so many steps, and the key has to be fetched as well."""

    def step(state, label):
        has_key, left = state
        if "gate" in label and has_key and left:
            return GOAL
        return has_key or "key" in label, steps if "switch" in label else max(0, left - 1)

    return Task((False, 0), step, ["switch", "key", "gate", *names(5)], idle=0.8)


def market(rng, goods):
    """A random chain of trades. Each good is made of some of those before it, and two events waste one."""
    trades = {"make0": {"good0": 1}}
    for index in range(1, goods):
        price = {f"good{rng.randrange(index)}": -rng.randint(1, 3)} if rng.random() < 0.7 else {}
        trades[f"make{index}"] = {**price, f"good{index}": rng.randint(1, 2)}
    trades |= {f"waste{index}": {f"good{rng.randrange(goods)}": -rng.randint(1, 2)} for index in range(2)}
    return economy(
        trades | {"finish": {f"good{goods - 1}": -rng.randint(3, 5), f"good{goods - 2}": -2}}, "finish", 12, 1
    )


def farm(rng, days):
    """A seed that is sown can be reaped after so many steps, and two crops can be sold."""

    def step(state, label):
        age, crops = state
        if "sell" in label and crops == 2:
            return GOAL
        if "reap" in label and age == days:
            return None, min(2, crops + 1)
        return (0 if "sow" in label else None) if age is None else min(days, age + 1), crops

    return Task((None, 0), step, ["sow", "reap", "sell", *names(3)], idle=0.5)


def brackets(rng, depth):
    """Get so deep and out again. Closing what is not open is fatal."""

    def step(state, label):
        now, was_deep = state
        now = min(3 * depth, now + ("open" in label)) - ("close" in label)
        return DEAD if now < 0 else GOAL if "end" in label and was_deep and not now else (now, was_deep or now >= depth)

    return Task((0, False), step, ["open", "close", "end", *names(2)])


class Job:
    """A task that pays for ever: `step(state, label)` gives the next state and the reward. Its agent is aimless."""

    def __init__(self, start, step, labels, idle=0.4, steps=60):
        self.start, self.step, self.labels, self.idle, self.steps = start, step, labels, idle, steps

    def episode(self, rng):
        state, trace, rewards = self.start, [], []
        for _ in range(self.steps):
            trace.append([] if rng.random() < self.idle else [rng.choice(self.labels)])
            state, reward = self.step(state, set(trace[-1]))
            rewards.append(reward)
        return {"outcome": "incomplete", "trace": trace, "rewards": rewards}


def vending(rng, price):
    """Coins of three sizes, two drinks, and a button that returns the rest."""

    def step(credit, label):
        cost, reward = (price, 2) if "coffee" in label else (3, 1) if "water" in label else (0, 0)
        if cost:
            return (credit - cost, reward) if credit >= cost else (credit, 0)
        return 0 if "refund" in label else credit + ("one" in label) + 2 * ("two" in label) + 5 * ("five" in label), 0

    return Job(0, step, ["one", "two", "five", "coffee", "water", "refund"])


def cooldown(rng, steps):
    """A shot pays, and then the gun needs so many steps."""
    return Job(
        0,
        lambda wait, label: (steps, 1) if "fire" in label and not wait else (max(0, wait - 1), 0),
        ["fire", *names(2)],
    )


def magazine(rng, rounds):
    """A reload fills it. A hit pays, and a miss costs a round too."""

    def step(left, label):
        return rounds if "reload" in label else max(0, left - bool(label & {"hit", "miss"})), int(
            "hit" in label and left > 0
        )

    return Job(0, step, ["reload", *["hit", "miss"] * 4, *names(1)])


def combo(rng, steps):
    """A kick pays within so many steps of a punch, once."""

    def step(left, label):
        return steps if "punch" in label else 0 if "kick" in label else max(0, left - 1), int(
            "kick" in label and left > 0
        )

    return Job(0, step, ["punch", "kick", *names(3)], idle=0.5)


def bonuses(rng, count):
    """Each event pays the first time."""
    return Job(frozenset(), lambda had, label: (had | label, int(not label <= had)), names(count))


TUNED = {
    "savings-12": (savings, 12),
    "workshop-6": (workshop, 6),
    "oven-15": (oven, 15),
    "battery-20": (battery, 20),
    "lives-3": (lives, 3),
    "dungeon-4": (dungeon, 4),
    "tank-15": (tank, 15),
    "hunger-12": (hunger, 12),
    "deadline-7": (deadline, 7),
    "vending-7": (vending, 7),
    "cooldown-9": (cooldown, 9),
    "bonuses-22": (bonuses, 22),
    "market-2": (market, 2),
    "market-3": (market, 3),
    "savings-31": (savings, 31),
    "oven-40": (oven, 40),
}
UNSEEN = {
    "market-4": (market, 4),
    "farm-8": (farm, 8),
    "brackets-4": (brackets, 4),
    "magazine-6": (magazine, 6),
    "combo-5": (combo, 5),
    "dungeon-7": (dungeon, 7),
    "hunger-20": (hunger, 20),
    "vending-11": (vending, 11),
}
RESOURCES = TUNED | UNSEEN
AGENTS = recorders.AGENTS | recorders.MORE_AGENTS


def drawn(name, seed=0, agent="skilled"):
    """The training records and the test records. Only a task with an end has other agents than the usual one."""
    rng = random.Random(f"{name} {seed}")
    family, *sizes = RESOURCES[name]
    if isinstance(task := family(rng, *sizes), Job):
        records = ({"task": name, **task.episode(rng)} for _ in range(500))
        return list(islice(records, 250)), list(records)
    if agent == "skilled":
        return families.drawn(name, seed, 1000, RESOURCES)[1:]
    return recorders.recorded(name, AGENTS[agent], seed, 500, RESOURCES)[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(RESOURCES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--agent", choices=list(AGENTS), default="skilled")
    options = parser.parse_intermixed_args()
    for name in options.names:
        for part, records in zip(("train", "test"), drawn(name, options.seed, options.agent), strict=True):
            (options.folder / part).mkdir(parents=True, exist_ok=True)
            (options.folder / part / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))


if __name__ == "__main__":
    main()
