"""Counters as Python that needs no imports, for the exported modules. Names appear only as string literals."""

from __future__ import annotations

from collections.abc import Iterator

from rmlearn.model.counters import Counters

COUNTERS_CLASS = '''\
class Counters:
    """Comparison: (counter, at least). Effect: (must be true, must be false, changes). A change of None is a reset."""

    def __init__(self, maxima, comparisons, effects):
        self.maxima, self.comparisons, self.effects = maxima, comparisons, effects

    def step(self, values, label):
        """The label with the comparisons that held before the step, and the values after it."""
        true = {name for name, (counter, least) in self.comparisons.items() if values[counter] >= least}
        label, values = set(label).difference(self.comparisons) | true, dict(values)
        for present, absent, changes in self.effects:
            sums = {name: 0 if amount is None else values[name] + amount for name, amount in changes.items()}
            if label.issuperset(present) and label.isdisjoint(absent) and min(sums.values()) >= 0:
                values.update({name: min(total, self.maxima[name] or total) for name, total in sums.items()})
        return label, values
'''


def counters_expression(counters: Counters) -> Iterator[str]:
    """Its lines. Subclasses of str, such as NumPy's, have a repr that is no literal."""
    yield f"Counters({ {str(name): maximum for name, maximum in counters.maxima.items()}!r}, {{"
    for name, (counter, at_least) in counters.comparisons.items():
        yield f"    {name!r}: ({counter!r}, {at_least}),"
    yield "}, ["
    for when, changes in counters.effects:
        present, absent = (sorted(map(str, names)) for names in when)
        yield f"    ({present!r}, {absent!r}, { {str(name): amount for name, amount in changes}!r}),"
    yield "])"
