"""Which traces take which edges."""

from support import library, steps

from rmlearn import Trace
from rmlearn.analysis.support import edge_support
from rmlearn.model.traces import numbered


def test_a_trace_supports_each_edge_it_takes_once_and_none_after_the_end():
    world = library(
        low="u0 u1 a; u1 accept b&!c; u1 reject c",
        top="u0 u1 true low; u1 u2 true low; u2 accept d&!e; u2 reject e",
        other="u0 accept a",
    )
    traces = [Trace(steps(text), "incomplete") for text in ("a b - a b d", "b d", "a c b a b e", "a b")]
    support = edge_support(world, [("top", trace) for trace in numbered(traces)])
    lines = {key: [origin.line for origin in origins] for key, origins in support.items()}
    assert lines == {
        ("low", 0): [1, 3, 4],
        ("low", 1): [1, 4],
        ("low", 2): [3],
        ("top", 0): [1, 3, 4],
        ("top", 1): [1],
        ("top", 2): [1],
        ("top", 3): [],
        ("other", 0): [],
    }
