"""What guards may test. A feature holds or not on each step, and a kind of literal offers features to the search."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.drafts import bits

Guard = tuple[tuple[Any, bool], ...]
"""Features of one kind, each with whether it has to hold."""


class Literals:
    """A kind of literal. Its features are any hashable values, and it needs only `offers` and `truths`."""

    def offers(self, reach: int) -> Sequence[Guard]:
        """The guards to try in a hole. Reach 0 has the likely ones, and each further reach has dearer ones."""
        raise NotImplementedError

    def truths(self, features: Sequence[Any]) -> Array:
        """For each feature, the steps on which it holds, as `Lanes.packed` has them."""
        raise NotImplementedError

    def price(self, feature: Any) -> float:
        """In nats. It is paid once, however many guards test the feature."""
        return 0

    def relatives(self, feature: Any) -> Sequence[Any]:
        """Slightly different features. The search moves to the best of them for as long as that gains."""
        return ()

    def family(self, feature: Any) -> Hashable:
        """What a feature has in common with those that are only better or worse tuned."""
        return feature  # type: ignore[no-any-return]


def either_way(features: Iterable[Any]) -> list[Guard]:
    return [((feature, holds),) for feature in features for holds in (True, False)]


class Offers(NamedTuple):
    kind: int
    guards: Sequence[Guard]
    is_kept: bool = False
    """The very same sequence will be offered again."""


class Vocabulary:
    """Gives each feature that a draft tests its bit. The first kind is that of the plain propositions.

    Those keep their own bits, and the hole has the next.
    """

    def __init__(self, kinds: Sequence[Literals], propositions: int, earlier: Vocabulary | None = None) -> None:
        """With an `earlier` one, of the same kinds on other episodes, drafts mean the same in both."""
        self.kinds, self.hole = kinds, 1 << propositions
        self._features: list[tuple[int, Any]] = (
            earlier._features if earlier else [(0, n) for n in range(propositions + 1)]
        )
        self._places: dict[tuple[int, Any], int] = (
            earlier._places if earlier else {(0, n): n for n in range(propositions)}
        )
        self._likely = cache(lambda kind: Offers(kind, kinds[kind].offers(0), is_kept=True))

    def bit(self, kind: int, feature: Any) -> int:
        if (place := self._places.setdefault((kind, feature), len(self._features))) == len(self._features):
            self._features.append((kind, feature))
        return 1 << place

    def feature(self, bit: int) -> tuple[int, Any]:
        """With the number of its kind."""
        return self._features[bit.bit_length() - 1]

    def masks(self, kind: int, guard: Guard) -> tuple[int, int]:
        """Of the features that must be present, and absent."""
        present, absent = (sum({self.bit(kind, f) for f, holds in guard if holds == sign}) for sign in (True, False))
        return present, absent

    def price(self, mask: int) -> float:
        return sum(self.kinds[kind].price(feature) for kind, feature in map(self.feature, bits(mask & ~self.hole)))

    def family(self, bit: int) -> tuple[int, Hashable]:
        kind, feature = self.feature(bit)
        return kind, self.kinds[kind].family(feature)

    def offers(self, reach: int) -> Iterator[Offers]:
        for number, kind in enumerate(self.kinds):
            if (offers := Offers(number, kind.offers(reach)) if reach else self._likely(number)).guards:
                yield offers

    def is_barred(self, mask: int, families: Collection[object]) -> bool:
        return bool(families) and any(self.family(bit) in families for bit in bits(mask))
