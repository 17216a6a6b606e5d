"""Formulas by which prizes fall with the steps. They are found from the amounts alone, whatever the routes were."""

from __future__ import annotations

import math
import random
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, count
from statistics import linear_regression
from typing import NamedTuple

from rmlearn.model.leniency import STRICT

Point = tuple[int, float]
"""A number of steps, and a prize that was paid after so many."""

ROUNDING_IN_LOGS = 1e-4
"""A prize that was logged to four decimals is within this share of its formula."""
_PAIRS_TRIED, _POINTS_COUNTED = 300, 200
"""A curve that has a tenth of the points is then drawn through two of them three times or so."""
_CHANCE_OF_A_FALSE_CURVE = 0.1
_ERROR_OF_ROUNDING = 0.6
"""Of the last decimal place: a half, and some more because the curve is itself fitted to rounded prizes."""


class Curve(NamedTuple):
    """Each step takes off the same amount, or the same share."""

    start: float
    slope: float
    takes_a_share: bool

    @classmethod
    def through(cls, points: Collection[Point], takes_a_share: bool) -> Curve:
        prizes = [math.log(prize) if takes_a_share else prize for _, prize in points]
        slope, start = linear_regression([steps for steps, _ in points], prizes)
        return cls(start, slope, takes_a_share)

    def at(self, steps: int) -> float:
        value = self.start + self.slope * steps
        return math.exp(min(value, 700)) if self.takes_a_share else value


class Estimate(NamedTuple):
    value: float
    error: float = 0


class FittedCurve(NamedTuple):
    curve: Curve
    points: frozenset[Point]
    tolerance: float

    @property
    def full(self) -> Estimate:
        """The prize for no steps at all."""
        first, last = min(self.points)[0], max(self.points)[0]
        growth = self.curve.at(0) / self.curve.at(first) if self.curve.takes_a_share else 1
        return Estimate(self.curve.at(0), self.tolerance * growth * (1 + 2 * first / (last - first)))

    def is_near(self, steps: int, prize: float) -> bool:
        return abs(self.curve.at(steps) - prize) <= 2 * self.tolerance


def curve_through_all(points: Collection[Point]) -> FittedCurve:
    """For points that are known to follow one formula. A line is preferred where both kinds fit."""

    def miss(curve: Curve) -> float:
        return round(max(abs(curve.at(steps) - prize) for steps, prize in points), 9)

    best = min((Curve.through(sorted(points), share) for share in _kinds(points)), key=miss)
    return FittedCurve(best, frozenset(points), max(miss(best), _least_tolerance([prize for _, prize in points])))


def curves_through(points: Collection[Point], tolerance: float, most: int) -> list[FittedCurve]:
    """Those on which more of the points lie than chance would put there, the fullest first.

    >>> points = [(n, scale * 0.93**n) for n in range(3, 20) for scale in (1, 5)]
    >>> sorted(round(each.curve.at(0), 6) for each in curves_through(points, 0, most=9))
    [1.0, 5.0]
    """
    rest, found = sorted(points), list[FittedCurve]()
    prizes, rng = [prize for _, prize in rest], random.Random(0)
    unit = _last_place(prizes)
    tolerance = max(tolerance, _ERROR_OF_ROUNDING * unit * (unit < 1), _least_tolerance(prizes))
    chance = min(max(unit, 2 * tolerance) / (max(prizes) - min(prizes)), 1)
    while len(found) < most:
        counted = rng.sample(rest, min(len(rest), _POINTS_COUNTED))
        guesses = list(_guesses(counted, rng))
        best = min(guesses, key=lambda curve: _merit(curve, counted, tolerance), default=None)
        if best is None or len(_on(best, counted, tolerance)) < _fewest(len(guesses), chance * len(counted)):
            break
        for _ in range(2):  # A fit to all of its points reaches those that lie far out.
            if len(own := _on(best, rest, tolerance)) > 2 and best.takes_a_share in _kinds(own):
                best = Curve.through(own, best.takes_a_share)
        if len(own := _on(best, rest, tolerance)) < 2:
            break
        found.append(fitted := FittedCurve(best, frozenset(own), tolerance))
        taken = {steps for steps, _ in own}
        rest = [p for p in rest if p not in fitted.points and (p[0] in taken or not fitted.is_near(*p))]
    return found


def _kinds(points: Collection[Point]) -> tuple[bool, ...]:
    """Only prizes above 0 can lose a share."""
    return (False, True) if min(prize for _, prize in points) > 0 else (False,)


def _least_tolerance(prizes: Collection[float]) -> float:
    return ROUNDING_IN_LOGS / 10 * max(map(abs, prizes))


def _last_place(prizes: Collection[float]) -> float:
    """The decimal place to which they were all rounded, or 0.

    >>> _last_place([0.25, 0.5]), _last_place([20, 10]), _last_place([1 / 3])
    (0.01, 1, 0)
    """
    places = (n for n in range(5) if all(STRICT.accepts(prize, round(prize, n)) for prize in prizes))
    return next((10**-n for n in places), 0)


def _guesses(points: Sequence[Point], rng: random.Random) -> Iterator[Curve]:
    falling = [(a, b) for a, b in combinations(sorted(points), 2) if a[0] < b[0] and a[1] > b[1]]
    for pair in rng.sample(falling, min(len(falling), _PAIRS_TRIED)):
        yield from (Curve.through(pair, takes_a_share) for takes_a_share in _kinds(pair))


def _on(curve: Curve, points: Sequence[Point], tolerance: float) -> list[Point]:
    """At most one for each number of steps: two prizes for the same time differ for another reason."""
    near = ((miss, steps, prize) for steps, prize in points if (miss := abs(curve.at(steps) - prize)) <= tolerance)
    return list({steps: prize for _, steps, prize in sorted(near, reverse=True)}.items())


def _merit(curve: Curve, points: Sequence[Point], tolerance: float) -> tuple[int, float]:
    own = _on(curve, points, tolerance)
    return -len(own), sum(abs(curve.at(steps) - prize) for steps, prize in own)


def _fewest(guesses: int, by_chance: float) -> int:
    """The points that a curve needs. It was drawn through two, and meets `by_chance` more on average."""
    expected = float(guesses)
    for more in count(1):
        if (expected := expected * by_chance / more) < _CHANCE_OF_A_FALSE_CURVE:
            break
    return 2 + more
