"""Choosing definitions over relations, along with a machine that uses them."""

from rmlearn.learn.labelling.relations.choosing import choose

__all__ = ["choose"]
