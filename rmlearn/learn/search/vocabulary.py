"""What guards may test. A feature holds or not on each step, and a kind of literal offers features to the search."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule
from rmlearn.learn.search.drafts import bits

Guard = tuple[tuple[Any, bool], ...]
"""Features of one kind, each with whether it has to hold."""


class Literals:
    """A kind of literal. Its features are any hashable values, and it needs only `offers` and `truths`."""

    def offers(self, reach: int) -> Sequence[Guard]:
        """The guards to try in a hole. Reach 0 has the likely ones, and each further reach has dearer ones."""
        raise NotImplementedError

    def truths(self, features: Sequence[Any]) -> Array:
        """A column for each feature, with the steps on which it holds, as `Lanes.packed` makes them."""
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

    def decoys(self) -> Sequence[Hashable]:
        """Families that predict a little of everything, and so can hide those that matter. Restarts do without them."""
        return ()


def either_way(features: Iterable[Any]) -> list[Guard]:
    return [((feature, holds),) for feature in features for holds in (True, False)]


Kind = type[Literals]
Feature = tuple[Kind, Any]


class Offers(NamedTuple):
    kind: Kind
    guards: Sequence[Guard]
    is_kept: bool = False
    """The very same sequence will be offered again."""


class Vocabulary:
    """Gives each feature that a draft tests its bit. The first kind is that of the plain propositions.

    Those keep their own bits, and the hole has the next.
    """

    def __init__(self, kinds: Sequence[Literals], propositions: int) -> None:
        self.kinds, self.hole = {type(each): each for each in kinds}, 1 << propositions
        self._features: list[Feature] = [(type(kinds[0]), number) for number in range(propositions + 1)]
        self._places = {feature: place for place, feature in enumerate(self._features)}
        self._likely: dict[Kind, Offers] = {}

    def over(self, kinds: Sequence[Literals]) -> Vocabulary:
        """The same kinds on other episodes. A draft means the same in both."""
        other = Vocabulary(kinds, self.hole.bit_length() - 1)
        other._features, other._places = self._features, self._places
        return other

    def bit(self, kind: Kind, feature: Any) -> int:
        if (place := self._places.setdefault((kind, feature), len(self._features))) == len(self._features):
            self._features.append((kind, feature))
        return 1 << place

    def feature(self, bit: int) -> Feature:
        return self._features[bit.bit_length() - 1]

    def masks(self, kind: Kind, guard: Guard) -> tuple[int, int]:
        """Of the features that must be present, and absent."""
        present, absent = (sum({self.bit(kind, f) for f, holds in guard if holds == sign}) for sign in (True, False))
        return present, absent

    def guard(self, kind: Kind, rule: NumberedRule) -> Guard:
        """The rule's literals of that kind."""
        literals = ((*self.feature(bit), bool(bit & rule.present)) for bit in bits(rule.present | rule.absent))
        return tuple((feature, holds) for its, feature, holds in literals if its is kind)

    def price(self, mask: int) -> float:
        return sum(self.kinds[kind].price(feature) for kind, feature in map(self.feature, bits(mask & ~self.hole)))

    def family(self, bit: int) -> Feature:
        kind, feature = self.feature(bit)
        return kind, self.kinds[kind].family(feature)

    def is_barred(self, mask: int, families: Collection[object]) -> bool:
        return bool(families) and any(self.family(bit) in families for bit in bits(mask))

    def decoys(self) -> list[Feature]:
        return [(kind, family) for kind, literals in self.kinds.items() for family in literals.decoys()]

    def offers(self, reach: int) -> Iterator[Offers]:
        for kind, literals in self.kinds.items():
            if not reach and kind not in self._likely:
                self._likely[kind] = Offers(kind, literals.offers(0), is_kept=True)
            if (offers := Offers(kind, literals.offers(reach)) if reach else self._likely[kind]).guards:
                yield offers

    def own_offers(self, draft: Candidate) -> Iterator[Offers]:
        """The draft's features and guards, which are tuned and paid for."""
        for kind in self.kinds:
            if guards := [guard for rule in draft if (guard := self.guard(kind, rule))]:
                features = (feature for guard in guards for feature, _ in guard)
                yield Offers(kind, list(dict.fromkeys([*either_way(features), *guards])))
