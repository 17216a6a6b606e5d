"""The options of `fit` that make no sense, alone or in pairs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

from rmlearn.learn.hypothesis.objectives import OBJECTIVES
from rmlearn.model.errors import InputError
from rmlearn.model.reading_options import ReadingOptions

_SENSORS = "--probabilities", "--label-noise"
_REFUSED_PAIRS = [
    (["--flat"], ["--library"], "a flat machine makes no calls, so it has no use for a library"),
    (["--probabilities"], ["--label-noise"], "a step holds either probabilities or plain labels"),
    (_SENSORS, ["--relational", "--readings"], "definitions are evaluated on certain steps"),
    (_SENSORS, ["--noise"], "it already allows for traces that the machine cannot explain"),
    (_SENSORS, ["--minimize"], "it finds the likeliest machine"),
    (_SENSORS, ["--ask"], "questions take labels as certain"),
    (["--chance"], _SENSORS, "a step that fails could not be told from one that was misread"),
    (["--chance"], ["--noise"], "it already allows for outcomes that differ"),
    (["--chance"], ["--minimize"], "it finds the likeliest machine"),
    (["--chance"], ["--fixed-horizon"], "a chance is counted on the step on which an episode ends"),
    (["--chance"], ["--ask"], "one answer cannot tell a step that failed from one that never works"),
]


def check_combination(fatal: Sequence[str], others: Mapping[str, object], reading: ReadingOptions) -> None:
    """The other options go by their names in the command."""
    is_given: dict[str, object] = {"--relational": reading.relational, "--readings": reading.readings, "--fatal": fatal}
    is_given |= {"--probabilities": reading.probabilities, **others}
    for firsts, seconds, reason in _REFUSED_PAIRS:
        for first, second in product(firsts, seconds):
            if is_given[first] and is_given[second]:
                raise InputError(f"{first} does not work with {second}: {reason}")
    if reading.named("param") and not reading.relational:
        raise InputError("--column param=NAME names an object for relations to refer to: add --relational")
    for name in fatal:
        if not isinstance(name, str) or not name or reading.ignores(name):
            raise InputError(f"--fatal takes the name of a proposition that --ignore does not leave out, not {name!r}")
        if name in reading.readings:
            raise InputError(f"--fatal {name} does not work with --readings {name}: it takes a proposition")


def check_values(minimize: str | None, holdout: float, time_limit: float | None, jobs: int | None) -> None:
    if minimize is not None and minimize not in OBJECTIVES:
        raise InputError(f"minimize must be one of {', '.join(OBJECTIVES)}, not {minimize!r}")
    if not 0 <= holdout < 1:
        raise InputError(f"the holdout is a share from 0 to below 1, such as 0.2 for 20%, not {holdout:g}")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")
