"""Formats that people have and that we do not read. Naming one says more than the line at which reading failed."""

from __future__ import annotations

import re

_AS_MACHINE = "Machines are read from our JSON, HOA and Toro Icarte's text format"
_AS_TABLE = "Save it as CSV, or load it in Python and pass the data to rmlearn.fit"
_WORD = r"[01](?:[,;][01])*+(?:::\d+)?"

# Bytes that are not UTF-8 reach these patterns as U+FFFD.
_FORMATS = [
    (
        r"(?:\s++|//.*+|#.*+|/\*(?s:.*?)\*/)*+(?:strict\s+)?(?:di)?graph\b[^{\n,;]*+\s*+\{",
        "a listing or drawing in Graphviz's DOT language",
        "Give the .json that fit -o writes, or have a tool such as Spot write the automaton as HOA",
    ),
    (
        rf"\s*+(?:{_WORD}[ \t]*+\r?\n\s*+)*+---\s*+(?:{_WORD}\s|{_WORD}\Z|---)|\s*+[01](?:,[01])*+;{_WORD}\s*\n{_WORD}",
        "a sample for an LTL learner, in the .trace format of Scarlet and Flie",
        'Write each word as a line of JSON, such as {"outcome": "goal", "trace": [["p"], [], ["p", "q"]]}',
    ),
    (r"\s*+never\s*+(?:\w+\s*+)?\{", "a Spin never claim", "Convert it with Spot: autfilt -D FILE > FILE.hoa"),
    (r"(?s:.{0,2000}?)(?:DFA for formula with free variables|\AMONA DFA)", "an automaton from MONA", _AS_MACHINE),
    (r"\s*+(?:DRA|DSA) v2 explicit", "an automaton from ltl2dstar", "Convert it with Spot: autfilt FILE > FILE.hoa"),
    (r'\s*+\{\s*+"types"\s*+:(?s:.*?)"nodes"\s*+:', "an automaton in FlexFringe's JSON", _AS_MACHINE),
    (r"\s*+<(?s:.{0,2000}?)(?<=<)structure>", "a JFLAP automaton", _AS_MACHINE),
    (r"\s*+<(?s:.{0,2000}?)(?<=<)graphml\b", "a GraphML graph", _AS_MACHINE),
    (r"\s*+<(?s:.{0,2000}?)(?<=<)log\b", "an XES event log", "Convert it to CSV, with a row for each event"),
    (r"\s*+<(?s:.{0,2000}?)(?<=<)svg\b|\ufffdPNG|%PDF-", "a picture", _AS_MACHINE),
    (r"PK\x03\x04(?s:.{0,200}?)\.npy|\ufffdNUMPY", "a file of NumPy arrays", _AS_TABLE),
    (r"PAR1[\x00-\x1f]", "a Parquet table", _AS_TABLE),
    (r"\ufffdHDF\s", "an HDF5 file", _AS_TABLE),
    (r"\ufffd[\x02-\x05]", "a Python pickle", _AS_TABLE),
]


def foreign_format(head: str) -> str | None:
    """A message for a file that starts like this, if we know its format. Ask only once reading it has failed.

    >>> foreign_format("never { /* F a */")
    'this is a Spin never claim, which rmlearn does not read. Convert it with Spot: autfilt -D FILE > FILE.hoa'
    """
    for pattern, name, advice in _FORMATS:
        if re.match(pattern, head):
            return f"this is {name}, which rmlearn does not read. {advice}"
    return None
