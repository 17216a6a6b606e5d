"""Simulated annealing on lists of rules, for plain propositions and calls.

`search` leads it through restarts and phases, and `annealer` hands each phase to the compiled `loop`. That draws
`moves` and `hints`, has `running` replay the words, and asks `scoring` for a cost.
"""
