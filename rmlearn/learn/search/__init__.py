"""The one local search over lists of rules.

What a guard may test is a kind of `Literals`, and what is minimised is a `Score`. `restarts.search` works with any of
them. `annealing` makes the same kinds of move in compiled code, for large machines over plain propositions.
"""
