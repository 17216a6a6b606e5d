"""Learn a tech tree from the episodes of one task, and draw it to tech-tree.svg. Needs the extra `render`."""

import random
from pathlib import Path

import rmlearn

NEEDS = {
    "wood": [],
    "stone": [],
    "seeds": [],
    "table": ["wood"],
    "furnace": ["stone"],
    "pickaxe": ["table", "stone"],
    "hoe": ["table"],
    "iron": ["pickaxe", "furnace"],
    "wheat": ["hoe", "seeds"],
    "sword": ["iron"],
    "bread": ["wheat"],
}


def episode(rng):
    """An achievement counts only after those that it needs. The goal is to have them all, and lava is fatal."""
    done, labels, skill = set(), [], rng.uniform(0.2, 0.9)
    for _ in range(rng.randint(10, 50)):
        within_reach = [name for name, needs in NEEDS.items() if name not in done and done.issuperset(needs)]
        event = "lava" if rng.random() < 0.01 else rng.choice(within_reach if rng.random() < skill else list(NEEDS))
        labels.append(event)
        done.update({event}.intersection(within_reach))
        if event == "lava" or done == NEEDS.keys():
            return rmlearn.Trace(labels, "dead-end" if event == "lava" else "goal", "tech-tree")
    return rmlearn.Trace(labels, "incomplete", "tech-tree")


rng = random.Random(0)
library = rmlearn.fit([episode(rng) for _ in range(1000)]).library
Path("tech-tree.svg").write_text(rmlearn.export(library, "svg"), encoding="utf-8")
print(rmlearn.to_text(library))
