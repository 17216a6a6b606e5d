"""The cuts of all tasks together: shared where the data allows, and each in the middle of its gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import cast

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import STAY
from rmlearn.learn.labelling.gaps import MOST_SWEEPS, boundary, gap_around
from rmlearn.learn.labelling.searching import TaskSearch
from rmlearn.learn.search.drafts import replaced
from rmlearn.learn.search.literals.cuts import Cut, Cuts
from rmlearn.learn.search.vocabulary import Offers
from rmlearn.model.definitions.thresholds import Threshold


def centred(tasks: Sequence[TaskSearch]) -> dict[Cut, Threshold]:
    """It moves the cuts of the tasks' drafts. A threshold is turned so that it holds where things happen."""
    while _share_a_cut(tasks):
        pass
    thresholds: dict[Cut, Threshold] = {}
    for _ in range(MOST_SWEEPS):
        before, thresholds = _cuts(tasks), {}
        sides = Counter(side for task in tasks for side in _sides(task))
        for cut in before:
            above, readings = sides[cut, True] >= sides[cut, False], _readings(cut, tasks)
            for gap in (_gap(cut, tasks), _nearest(cut, readings)):
                if gap and _move(cut, boundary(new := Threshold.in_gap(cut.reading, above, *gap)), tasks):
                    thresholds[Cut(cut.reading, boundary(new))] = new
                    break
        if _cuts(tasks) == before:
            break
    return thresholds


def _cuts(tasks: Sequence[TaskSearch]) -> list[Cut]:
    return sorted({feature for task in tasks for kind, feature in task.features if kind is Cuts})


def _users(cut: Cut, tasks: Sequence[TaskSearch]) -> list[TaskSearch]:
    return [task for task in tasks if (Cuts, cut) in task.features]


def _sides(task: TaskSearch) -> Iterator[tuple[Cut, bool]]:
    """For each literal, whether things happen above its cut. A rule that does nothing keeps them from happening."""
    for rule, marks in zip(task.draft, task.judge.verdicts(task.draft), strict=False):
        for (_, cut), bit in task.features.items():
            if bit & (rule.present | rule.absent):
                yield cut, bool(bit & rule.present) == bool(rule.target != STAY or marks.any())


def _readings(cut: Cut, tasks: Sequence[TaskSearch]) -> Array:
    kinds = (cast(Cuts, task.judge.vocabulary.kinds[Cuts]) for task in _users(cut, tasks))
    return np.unique(np.concatenate([kind.distinct(cut.reading) for kind in kinds]))


def _gap(cut: Cut, tasks: Sequence[TaskSearch]) -> tuple[float, float] | None:
    return gap_around(cut.value, _readings(cut, tasks), lambda values: _harmless(cut, values[1:].tolist(), tasks))


def _nearest(cut: Cut, readings: Array) -> tuple[float, float]:
    """The readings on either side, for a cut that makes no difference to the errors."""
    above, below = readings[readings > cut.value], readings[readings <= cut.value]
    return float(below.max(initial=readings[0] - 1)), float(above.min(initial=readings[-1] + 1))


def _harmless(cut: Cut, values: Sequence[float], tasks: Sequence[TaskSearch]) -> Array:
    """Whether each draft makes as many errors with the cut at each of these."""
    harmless = np.ones(len(values), bool)
    for task in _users(cut, tasks):
        holed = replaced(task.draft, task.features[Cuts, cut], task.judge.vocabulary.hole)
        offers = Offers(Cuts, [((Cut(cut.reading, value), True),) for value in values])
        harmless &= np.isclose(task.judge.losses([holed], offers)[0], task.judge.loss(task.draft))
    return harmless


def _move(cut: Cut, value: float, tasks: Sequence[TaskSearch]) -> bool:
    """Whether it could, with no trace judged otherwise."""
    if is_harmless := bool(_harmless(cut, [value], tasks)[0]):
        for task in tasks:
            task.draft = task.with_features(Cuts, {cut: Cut(cut.reading, value)})
    return is_harmless


def _share_a_cut(tasks: Sequence[TaskSearch]) -> bool:
    """Two cuts whose gaps overlap become one, without which no task could call another. Whether any did."""
    for one, other in pairwise(_cuts(tasks)):
        if one.reading == other.reading and (lower := _gap(one, tasks)) and (upper := _gap(other, tasks)):
            low, high = max(lower[0], upper[0]), min(lower[1], upper[1])
            if low < high and _move(one, low, tasks) and _move(other, low, tasks):
                return True
    return False
