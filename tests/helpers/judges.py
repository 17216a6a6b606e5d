"""Judges for `fit(ask=...)`, which answer from a true machine."""

import support

import rmlearn


def steps(text):
    return list(map(frozenset, support.steps(text)))


class Truthful:
    """`asked` has each question. `world` may turn its steps into others, or into None."""

    def __init__(self, truth, paid=False, world=lambda labels: labels):
        self.truth, self.paid, self.world, self.asked = truth, paid, world, []

    def __call__(self, question):
        assert (question.task, question.labels) not in self.asked, "asked twice"
        self.asked.append((question.task, question.labels))
        labels = self.world(question.labels)
        return None if labels is None else self.play(labels, question.task)

    def play(self, labels, task=None):
        runner, rewards = rmlearn.Runner(self.truth, task), []
        for label in labels:
            rewards.append(runner.step(label).reward)
            if runner.outcome is not rmlearn.Outcome.INCOMPLETE:
                break
        return rmlearn.Trace(labels[: len(rewards)], runner.outcome, runner.task, rewards if self.paid else None)
