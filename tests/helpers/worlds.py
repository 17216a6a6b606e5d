"""Users' worlds, for `rmlearn train worlds:NAME`."""

import os
import random
import signal

import gymnasium
from corridor import Corridor, Room
from support import library

from rmlearn.rl import Task

TRUTH = library(plank="u0 u1 wood; u1 accept saw", box="u0 u1 true plank; u1 accept glue")
SPILL = library(carry="u0 u1 cup; u1 u0 bump&!desk; u1 accept desk")
WAY_ROUND = "- cup - bump desk / - - # # - / - - # # - / - - - - -"


def corridor(name, judge=TRUTH):
    return Corridor("wood - saw - glue", 1, judge, name)


def workshop():
    print("An environment's chatter")
    return [Task(name, corridor(name), max_steps=40) for name in ("box", "plank")]


def by_name():
    return {"=plank": corridor("plank")}


class Meddling(gymnasium.Wrapper):
    """Calls `meddle` with the number of the episode and the result of each step."""

    def __init__(self, env, meddle):
        super().__init__(env)
        self.meddle, self.episode = meddle, 0

    def reset(self, **options):
        self.episode += 1
        return super().reset(**options)

    def step(self, action):
        return self.meddle(self.episode, super().step(action))


def _in_episode_100(event):
    def meddle(episode, result):
        if episode == 100:
            event()
        return result

    return Task("plank", Meddling(corridor("plank"), meddle), max_steps=40)


def interrupted():
    return _in_episode_100(lambda: signal.raise_signal(signal.SIGINT))


def broken():
    return _in_episode_100(lambda: 1 / 0)


def killed():
    return _in_episode_100(lambda: os._exit(9))


def fickle():
    rng = random.Random(0)

    def meddle(episode, result):
        return *result[:4], result[4] | {"is_success": episode < 100 or rng.random() < 0.5}

    return Task("plank", Meddling(Corridor("saw", 0, library(plank="u0 accept saw")), meddle))


def hopeless():
    return Task("plank", Corridor("- saw", 0, TRUTH, "plank"), max_steps=10)


def spill():
    return Task("carry", Room(WAY_ROUND, SPILL), max_steps=100)


def slippery():
    lake = gymnasium.make("FrozenLake-v1", desc=["HHH", "HSG", "HHH"])  # The best chance is one in three.
    return Task("lake", lake, lambda cell, *_: ["gift" if cell == 5 else "hole"])


def misjudged():
    return Task("plank", corridor("plank"), is_goal=lambda *_: False)


def unclosable():
    env = corridor("plank")
    env.close = lambda: 1 / 0
    return {"plank": env}


def _observing(observe):
    return {"plank": gymnasium.wrappers.TransformObservation(corridor("plank"), observe, None)}


def sets():
    return _observing(lambda cell: {cell})


def unhashable():
    return _observing(bytearray)


def twins():
    return workshop() + workshop()


def bare():
    return corridor("plank")


def unlabelled():
    return {"lake": gymnasium.make("FrozenLake-v1")}


def mixed():
    return by_name() | unlabelled()
