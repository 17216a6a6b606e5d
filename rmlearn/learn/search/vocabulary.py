"""What guards may test. A feature holds or not on each step, and a kind of literal offers features to the search."""

from __future__ import annotations

import random
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import Candidate, NumberedRule
from rmlearn.learn.search.drafts import bits, tested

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

    def own_offers(self, features: Sequence[Any]) -> Sequence[Guard]:
        """The guards that come cheap to a draft that tests these features."""
        return either_way(features)

    def price(self, feature: Any, beside: Collection[Any] = ()) -> float:
        """In nats, `beside` other features that are paid for. It is paid once, however many guards test the feature."""
        return 0

    def relatives(self, feature: Any) -> Sequence[Any]:
        """Slightly different features. The search moves to the best of them for as long as that gains."""
        return ()

    def extensions(self, feature: Any, beside: Collection[Any], rng: random.Random) -> Iterable[Any]:
        """Features that say more, in a random order. They are many, and often only the first few are asked for."""
        return ()

    def reductions(self, feature: Any) -> Sequence[Any]:
        """The feature less one of its parts, if it has any. A shake may knock those out."""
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
OFFERS_TO_KEEP = 24


@dataclass(frozen=True, eq=False)
class Offers:
    kind: Kind
    guards: Sequence[Guard]
    is_kept: bool = False
    """This very object is likely to be offered again, so a score may keep what it works out for it."""
    is_own: bool = False
    """They come cheap beside the draft's features, so their prices depend on which of those a neighbour keeps."""


class Vocabulary:
    """Gives each feature that a draft tests its bit. The first kind is that of the plain propositions.

    Those keep their own bits, and the hole has the next.
    """

    def __init__(self, kinds: Sequence[Literals], propositions: int) -> None:
        self.kinds, self.hole = {type(each): each for each in kinds}, 1 << propositions
        self._features: list[Feature] = [(type(kinds[0]), number) for number in range(propositions + 1)]
        self._places = {feature: place for place, feature in enumerate(self._features)}
        self._likely: dict[Kind, Offers] = {}
        self.relatives = lru_cache(OFFERS_TO_KEEP)(self._relatives)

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
        """Of the features. The dearest of each kind comes first, since the others may be parts of it."""
        price = 0.0
        for kind, literals in self.kinds.items():
            own = sorted(self.features(kind, mask), key=literals.price, reverse=True)
            price += sum(literals.price(feature, own[:place]) for place, feature in enumerate(own))
        return price

    def features(self, kind: Kind, mask: int) -> list[Any]:
        return [feature for its, feature in map(self.feature, bits(mask & ~self.hole)) if its is kind]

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
                features = list(dict.fromkeys(feature for guard in guards for feature, _ in guard))
                yield Offers(kind, list(dict.fromkeys([*self.kinds[kind].own_offers(features), *guards])), is_own=True)

    def extensions(self, draft: Candidate, bit: int, rng: random.Random, at_once: int) -> Iterator[Offers]:
        kind, feature = self.feature(bit)
        beside = self.features(kind, tested(draft) & ~bit)
        guards = (((each, True),) for each in self.kinds[kind].extensions(feature, beside, rng))
        while batch := list(islice(guards, at_once)):
            yield Offers(kind, batch)

    def _relatives(self, bit: int) -> Offers:
        kind, feature = self.feature(bit)
        return Offers(kind, [((each, True),) for each in self.kinds[kind].relatives(feature)], is_kept=True)
