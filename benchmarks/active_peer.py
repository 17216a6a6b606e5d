"""AALpy's active learners on a task of families.py, and the steps that they ask of its judge.

They are counted generously. Steps after an episode's end are free, and so is any episode that the recorded ones or
earlier answers already decide. Each learner is told for nothing when its machine is right.
"""

import random
from functools import partial

from aalpy.base import SUL, Oracle
from aalpy.learning_algs import run_KV, run_Lsharp, run_Lstar
from aalpy.oracles import RandomWpMethodEqOracle
from families import DEAD, GOAL

LEARNERS = {"L*": run_Lstar, "KV": run_KV, "L#": run_Lsharp}
ENDS = GOAL, DEAD


class CountingJudge(SUL):
    """A letter is the index of one of the task's labels. An episode that has ended repeats its outcome."""

    def __init__(self, task, episodes):
        super().__init__()
        self.task, self.known, self.steps = task, {}, 0
        for episode in episodes:
            node = self.known
            for letter in episode:
                node = node.setdefault(letter, {})
        self.pre()

    def pre(self):
        self.state, self.node, self.unpaid = self.task.start, self.known, 0

    def post(self):
        pass

    def step(self, letter):
        if self.state not in ENDS:
            self.unpaid += 1
            if letter not in self.node:
                self.steps, self.unpaid = self.steps + self.unpaid, 0
            self.node = self.node.setdefault(letter, {})
        self.state = moved(self.task, self.state, letter)
        return output(self.state)


def moved(task, state, letter):
    return state if state in ENDS else task.moves[state][task.labels[letter]]


def output(state):
    return state if state in ENDS else "incomplete"


def shortest_counterexample(task, hypothesis):
    queue = [(task.start, hypothesis.initial_state, ())]
    seen = {(task.start, hypothesis.initial_state)}
    for state, guess, word in queue:
        for letter in range(len(task.labels)):
            pair = moved(task, state, letter), guess.transitions[letter]
            if output(pair[0]) != guess.output_fun[letter]:
                return (*word, letter)
            if pair not in seen:
                seen.add(pair)
                queue.append((*pair, (*word, letter)))
    return None


class PerfectOracle(Oracle):
    """It hands over a shortest counterexample, for nothing."""

    def __init__(self, alphabet, judge, episodes):
        super().__init__(alphabet, judge)
        self.task, self.episodes = judge.task, episodes

    def find_cex(self, hypothesis):
        return shortest_counterexample(self.task, hypothesis)


class TestingOracle(PerfectOracle):
    """It tries the recorded episodes, then pays for random Wp tests for as long as the machine is wrong."""

    def find_cex(self, hypothesis):
        if super().find_cex(hypothesis) is None:
            return None
        for episode in self.episodes:
            state, guess = self.task.start, hypothesis.initial_state
            for length, letter in enumerate(episode, 1):
                if output(state := moved(self.task, state, letter)) != guess.output_fun[letter]:
                    return episode[:length]
                guess = guess.transitions[letter]
        tester = RandomWpMethodEqOracle(self.alphabet, self.sul)
        return next(filter(None, (tester.find_cex(hypothesis) for _ in range(10_000))))


def steps_asked(learner, oracle, task, records, seed):
    """Until the learner's machine is right on the task's labels, which do not include the empty one."""
    random.seed(seed)
    letter = {label: index for index, label in enumerate(task.labels)}
    words = (tuple(letter[frozenset(step)] for step in record["trace"] if step) for record in records)
    episodes = sorted(words, key=len)
    alphabet, judge = list(range(len(task.labels))), CountingJudge(task, episodes)
    learn = partial(LEARNERS[learner], automaton_type="mealy", print_level=0)
    assert shortest_counterexample(task, learn(alphabet, judge, oracle(alphabet, judge, episodes))) is None
    return judge.steps
