"""Learning where endings are left to chance: what comes before and after the search under the chance scores."""

from __future__ import annotations

from rmlearn.learn.request import Request
from rmlearn.learn.run import Learned, run


def run_with_any_chances(request: Request) -> Learned:
    if not request.chance:
        return run(request)
    from rmlearn.learn.chance.fitting import fit_with_chances  # It loads Numba.

    return fit_with_chances(request)
