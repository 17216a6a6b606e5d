"""Learn what a pickaxe costs in Crafter from attempts alone, and let a planner follow the machine in fresh worlds.

A label names the key that the agent pressed, and never says whether that worked or what the agent holds. Crafter is by
Danijar Hafner (MIT licence, https://github.com/danijar/crafter). Needs the extra `crafter`. Writes its files to the
current folder.
"""

import argparse
import json
import random
from collections import deque
from pathlib import Path

import crafter

import rmlearn

AREA, MOST_STEPS, MOST_ATTEMPTS = (32, 32), 300, 30
MOVES = {"move_left": (-1, 0), "move_right": (1, 0), "move_up": (0, -1), "move_down": (0, 1)}
GROUND = {"grass", "sand", "path"}
SKILLS = {  # What each walks up to, and the key that it presses there.
    "hit_tree": ({"tree"}, "do"),
    "hit_stone": ({"stone"}, "do"),
    "try_table": (GROUND, "place_table"),
    "try_place_stone": (GROUND, "place_stone"),
    "try_wood_pickaxe": ({"table"}, "make_wood_pickaxe"),
    "try_stone_pickaxe": ({"table"}, "make_stone_pickaxe"),
}


class Game(crafter.Env):
    """Crafter with skills, which see the map and not the inventory. Each reset makes a new world."""

    def reset(self):
        super().reset()
        self.inventory, self.achievements, self.is_over = self._player.inventory, self._player.achievements, False

    def render(self, size=None):
        """Nothing looks at the picture, and drawing it would take most of the time."""

    def attempt(self, skill):
        """Whether it got as far as pressing its key. If no table was ever built, a tool is tried on the spot."""
        wanted, key = SKILLS[skill]
        stays = wanted == {"table"} and not self.achievements["place_table"]
        while not self.is_over and (way := [] if stays else self._way_to(wanted)) is not None:
            for action in way or [key]:
                self.is_over = self.is_over or self.step(self.action_names.index(action))[2]
            if not way:
                return True
        return False

    def _way_to(self, wanted):
        """The fewest moves after which the player faces one of those materials. A blocked move only turns it."""
        start = tuple(map(int, self._player.pos)), self._player.facing
        ways, queue = {start: []}, deque([start])
        while queue:
            (x, y), (dx, dy) = here = queue.popleft()
            if self._bare(x + dx, y + dy) in wanted:
                return ways[here]
            for move, (dx, dy) in MOVES.items():
                ahead = self._bare(x + dx, y + dy)
                there = (x + dx, y + dy) if ahead in GROUND else (x, y), (dx, dy)
                if ahead != "lava" and there not in ways:
                    ways[there] = [*ways[here], move]
                    queue.append(there)
        return None

    def _bare(self, x, y):
        """The material there, if no creature is on it. In the first row and column Crafter overlooks tables."""
        material, creature = self._world[x, y]
        return material if x and y and creature in (None, self._player) else None


def expert(game):
    """The next skill on the way to a stone pickaxe. Only the recording agent knows this."""
    held = game.inventory
    if not game.achievements["place_table"]:
        return "try_table" if held["wood"] >= 2 else "hit_tree"
    if not held["wood"]:
        return "hit_tree"
    if not held["wood_pickaxe"]:
        return "try_wood_pickaxe"
    return "try_stone_pickaxe" if held["stone"] else "hit_stone"


def record(game, rng, tool, exploration):
    game.reset()
    labels = []
    for _ in range(MOST_ATTEMPTS):
        skill = rng.choice(list(SKILLS)) if rng.random() < exploration else expert(game)
        if game.attempt(skill):
            labels.append([skill])
        if game.inventory[tool]:
            break
    return {"task": tool, "outcome": "goal" if game.inventory[tool] else "incomplete", "trace": labels}


def follow(game, rng, tool, runner):
    """Whether the machine paid, and whether the tool was made. Every skill is one that the machine asks for."""
    game.reset()
    runner.reset()
    for _ in range(MOST_ATTEMPTS):
        if (onward := runner.onward(SKILLS)) and game.attempt(skill := rng.choice(onward)):
            runner.step(skill)
    return runner.outcome == "goal", game.inventory[tool] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", choices=["wood_pickaxe", "stone_pickaxe"], default="stone_pickaxe")
    parser.add_argument("--exploration", type=float, default=0.7, help="the share of random skills while recording")
    parser.add_argument("--episodes", type=int, default=400, help="to record")
    parser.add_argument("--worlds", type=int, default=100, help="for the planner")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tool, rng = options.tool, random.Random(options.seed)
    game = Game(area=AREA, length=MOST_STEPS, seed=options.seed)

    episodes = [record(game, rng, tool, options.exploration) for _ in range(options.episodes)]
    Path(f"{tool}.jsonl").write_text("".join(f"{json.dumps(episode)}\n" for episode in episodes))
    traces = rmlearn.read_traces(f"{tool}.jsonl")
    print(f"Recorded {len(traces)} episodes, of which {sum(trace.outcome == 'goal' for trace in traces)} make one.")

    library = rmlearn.fit(traces).library
    rmlearn.save(library, f"{tool}.json")
    print(rmlearn.to_text(library))

    runner = rmlearn.Runner(library)
    endings = [follow(game, rng, tool, runner) for _ in range(options.worlds)]
    paid, real = sum(paid for paid, _ in endings), endings.count((True, True))
    print(f"In {options.worlds} fresh worlds the machine pays {paid} times, and {real} of those are for a real {tool}.")


if __name__ == "__main__":
    main()
