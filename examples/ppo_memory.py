"""Train Stable-Baselines3's PPO on MiniGrid Memory, with a learned machine as its memory and without.

The agent sees a key or a ball, walks down a hallway, and must then go to the same kind of object. By then the first is
out of sight. Needs the extra `gym`, and: pip install stable-baselines3. Writes its files to the current folder.
"""

import argparse
import random
from pathlib import Path

import gymnasium
import numpy as np
import torch
from minigrid.core.actions import Actions  # Importing MiniGrid registers its environments.
from minigrid.core.constants import OBJECT_TO_IDX
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import rmlearn
from rmlearn.rl import RecordTraces, RunMachine

WANDERING = [Actions.left, Actions.right, Actions.forward, Actions.forward, Actions.forward]
KINDS = np.array([OBJECT_TO_IDX[kind] for kind in ("wall", "key", "ball")])


class Memory(gymnasium.Wrapper):
    """Shows where in its view the agent has walls, keys and balls, and puts a label in `info`.

    The agent starts beside the cue. From MiniGrid's random start it might never see it, and luck would decide.
    """

    def __init__(self):
        super().__init__(gymnasium.make("MiniGrid-MemoryS9-v0", max_steps=100))
        self.observation_space = gymnasium.spaces.Box(0, 1, (7 * 7 * len(KINDS),), np.float32)
        self.action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        _, info = self.env.reset(seed=seed, options=options)
        world = self.unwrapped
        world.agent_pos = (1, world.height // 2)
        return self.view(world.gen_obs()), info

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        world = self.unwrapped
        (x, y), middle = world.agent_pos, world.height // 2
        label = [f"cue-{world.grid.get(1, middle - 1).type}"] if world.step_count == 1 else []
        if terminated:
            label.append(f"go-{world.grid.get(x, 2 * y - middle).type}")
        # Paid as the machine pays, so that the two agents differ in nothing but what they observe.
        return self.view(observation), float(reward > 0), terminated, truncated, info | {"label": label}

    def view(self, observation):
        return (observation["image"][..., :1] == KINDS).ravel().astype(np.float32)


def episode(env, policy, seed):
    """Its return."""
    observation, _ = env.reset(seed=seed)
    reward = terminated = truncated = False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
    return reward


def learned_machine(episodes):
    Path("memory.jsonl").write_text("")  # The wrapper appends.
    env, rng = RecordTraces(Memory(), "memory.jsonl"), random.Random(0)
    for seed in range(episodes):
        episode(env, lambda _: rng.choice(WANDERING), seed)
    return rmlearn.fit(rmlearn.read_traces("memory.jsonl")).library


def goals_in_200(make, steps, seed):
    model = PPO("MlpPolicy", make_vec_env(make, 8, seed), n_steps=128, batch_size=128, learning_rate=1e-3, seed=seed)
    model.learn(steps)
    env = make()
    return int(sum(episode(env, lambda seen: model.predict(seen)[0], 10_000 + n) for n in range(200)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)

    library = learned_machine(episodes=200)
    print(rmlearn.to_text(library))
    for name, make in [("with", lambda: RunMachine(Memory(), library, observe="one-hot")), ("without", Memory)]:
        goals = [goals_in_200(make, options.steps, seed) for seed in range(options.seeds)]
        print(f"Goals in 200 episodes {name} the machine, by seed: {goals}", flush=True)


if __name__ == "__main__":
    main()
