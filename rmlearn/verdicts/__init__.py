"""How far to trust a machine: whether other plausible machines that fit the same traces would disagree with it."""

from rmlearn.verdicts.judging import judged, learn_and_judge

__all__ = ["judged", "learn_and_judge"]
