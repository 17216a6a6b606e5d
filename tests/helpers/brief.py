"""Less work for every search. As a script, this is the command with that little work."""

from rmlearn.__main__ import run
from rmlearn.learn import tuning
from rmlearn.learn.budget import SECOND
from rmlearn.learn.curriculum import proposers

SHARES = {"IN_ROUNDS": 1 / 20, "FOR_A_DESCRIPTION": 1 / 40, "AGAINST_NOISE": 1 / 3}


def shorten_searches(set_attribute):
    for name, value in list(vars(tuning).items()):
        is_work = name != "SECOND" and isinstance(value, int | float) and value >= SECOND / 100
        if is_work:
            set_attribute(tuning, name, type(value)(value / 8))
    set_attribute(tuning, "STRETCHES_FOR_COUNTERS", [(kind, work / 20) for kind, work in tuning.STRETCHES_FOR_COUNTERS])
    for name, share in SHARES.items():
        set_attribute(proposers, name, [use._replace(work=use.work * share) for use in getattr(proposers, name)])


if __name__ == "__main__":
    shorten_searches(setattr)
    run()
