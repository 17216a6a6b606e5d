"""Learn one machine for all of BabyAI's "open this door, then that one", and run it on missions that it never saw.

Missions with a grey or a purple door in them are kept out of training. Needs the extra `gym`. Writes its files to the
current folder.
"""

import argparse
import itertools
import random
from pathlib import Path

import gymnasium
from minigrid.core.actions import Actions  # Importing MiniGrid registers its environments.
from minigrid.envs.babyai.core.verifier import AfterInstr, BeforeInstr

import rmlearn
from rmlearn.rl import RecordTraces, RunMachine

UNSEEN = {"grey", "purple"}
WANDERING = [Actions.left, Actions.right, Actions.forward, Actions.forward, Actions.toggle]


class Missions(gymnasium.Wrapper):
    """Puts the mission's doors in the reset's `info`, and what happens to a door in each step's."""

    def __init__(self, unseen):
        super().__init__(gymnasium.make("BabyAI-OpenDoorsOrderN4-v0", max_steps=200))
        self.unseen = unseen

    def reset(self, *, seed=None, options=None):
        for attempt in itertools.count():
            observation, info = self.env.reset(seed=None if attempt else seed, options=options)
            mission = self.unwrapped.instrs
            if isinstance(mission, BeforeInstr | AfterInstr):  # Others are about a single door.
                colours = [mission.instr_a.desc.color, mission.instr_b.desc.color]
                first, second = colours if isinstance(mission, BeforeInstr) else reversed(colours)
                if bool(UNSEEN.intersection(colours)) == self.unseen:
                    return observation, info | {"params": {"first": first, "second": second}}

    def step(self, action):
        *result, info = self.env.step(action)
        ahead = self.unwrapped.grid.get(*self.unwrapped.front_pos)
        is_toggled = action == Actions.toggle and ahead is not None and ahead.type == "door"
        facts = [f"{'open' if ahead.is_open else 'close'}({ahead.color})"] if is_toggled else []
        return *result, info | {"label": facts}


def wander(env, episodes):
    """Yields the last step's reward and info of each episode."""
    rng = random.Random(0)
    for seed in range(episodes):
        env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, info = env.step(rng.choice(WANDERING))
        yield reward, info
    env.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200, help="to record, and again to run the machine on")
    episodes = parser.parse_args().episodes

    Path("babyai.jsonl").write_text("")  # The wrapper appends.
    rewards = [reward for reward, _ in wander(RecordTraces(Missions(unseen=False), "babyai.jsonl"), episodes)]
    print(f"Recorded {episodes} episodes, of which {sum(map(bool, rewards))} reach the goal.")

    library = rmlearn.fit(rmlearn.read_traces("babyai.jsonl"), relational=True).library
    rmlearn.save(library, "babyai.json")
    print(rmlearn.to_text(library))

    endings = list(wander(RunMachine(Missions(unseen=True), library), episodes))
    agreed = sum((reward > 0) == (info["env_reward"] > 0) for reward, info in endings)
    goals = sum(reward > 0 for reward, _ in endings)
    print(f"On unseen missions it pays {goals} goals, and agrees with BabyAI in {agreed} of {episodes} episodes.")


if __name__ == "__main__":
    main()
