"""Whatever a machine file holds, reading it gives a machine or a clear error, in bounded memory."""

import json
import random
import re
import sys
import warnings

import pytest
from machine_samples import patrol
from support import ROOT, command, library

import rmlearn
from rmlearn import InputError
from rmlearn.formats import machine_limits
from rmlearn.formats.machine_limits import LIMITS

SPLINTERS = [
    *b'{ } [ ] ( ) , : " \' \\ # ! & | - 0 -1 7 1e999 1.5 null true True {} [] [{}] "u0" "accept"'.split(),
    *(b"\n", b"\r", b" ", b"\0", b"\xff", b"\x1b", b"\xef\xbb\xbf", b"\\ud800", b"\\U000fffff", b"9" * 5000),
    "\N{ARABIC-INDIC DIGIT THREE}".encode(),
    "\N{NO-BREAK SPACE}".encode(),
]
HIERARCHY = library(low="u0 u1 a&!l; u1 accept b|c&!l; u0 reject l", top="u0 u1 true low; u1 accept a; u1 reject l&!a")


def mutated(content, rng):
    pieces = re.findall(rb'"\w*"|\w+|.', content, re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(pieces))
        alike = [piece for piece in pieces if piece[:1].isdigit() == pieces[at][:1].isdigit() and piece.strip()]
        new = rng.choice([rng.choice(SPLINTERS), rng.choice(alike or SPLINTERS), rng.randbytes(2), b""])
        pieces[at : at + rng.randint(0, 1)] = [new]
    return b"".join(pieces)


def document(machines):
    return json.dumps({"format": "rmlearn-machine", "version": 1, "machines": machines})


def one_state(*edges):
    edges = [{"from": "u0", "to": "accept", "when": [{}]} | edge for edge in edges]
    return {"states": ["u0", "accept"], "initial": "u0", "accepting": "accept", "edges": edges}


def nested_calls(depth, when=lambda n: [{}]):
    calls = {f"m{n}": one_state({"call": f"m{n + 1}", "when": when(n)}) for n in range(depth)}
    return document(calls | {f"m{depth}": one_state({})})


@pytest.mark.parametrize("world", [HIERARCHY, patrol()], ids=["calls", "rewards"])
@pytest.mark.parametrize("format", ["json", "hoa", "icarte", "icarte without a legend"])
def test_any_bytes_give_a_machine_or_a_clear_error(tmp_path, world, format):
    content = rmlearn.export(world, format.split()[0]).encode()
    content = re.sub(rb"#.*", b"", content) if "without" in format else content
    rng, read = random.Random(0), 0
    for number in range(150):
        (path := tmp_path / str(number)).write_bytes(mutated(content, rng))
        try:
            with warnings.catch_warnings(action="ignore"):
                machine = rmlearn.load(path)
        except InputError as error:
            assert str(error).startswith(f"{path}: ") and str(error).isprintable()
        else:
            read += 1
            assert rmlearn.from_json(rmlearn.to_json(machine).encode()) == machine
    assert 0 < read < 150


@pytest.mark.parametrize(
    ("what", "format"),
    [
        *((what, "json") for what in LIMITS if what not in ("lines", "literals")),
        *((what, "icarte") for what in ("bytes", "lines", "states", "conjunctions", "literals", "propositions")),
        *((what, "hoa") for what in ("bytes", "states", "edges and rules", "literals", "propositions")),
    ],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, what, format):
    stored = "version-4-counters.json" if what in ("counters", "effects") else "version-3.json"
    with_everything = (ROOT / "tests" / "data" / stored).read_text(encoding="utf-8")
    (tmp_path / "machine").write_text(with_everything if format == "json" else rmlearn.export(HIERARCHY, format))
    monkeypatch.setitem(LIMITS, what, 0)
    with pytest.raises(InputError, match=f"more than 0 {what}"):
        rmlearn.load(tmp_path / "machine")


def test_the_tokens_of_hoa_are_limited(tmp_path, monkeypatch):
    (tmp_path / "machine").write_text(rmlearn.export(HIERARCHY, "hoa"))
    monkeypatch.setattr("rmlearn.formats.hoa.grammar.MAX_TOKENS", 3)
    with pytest.raises(InputError, match="line 2: there are more than 3 numbers, names and signs"):
        rmlearn.load(tmp_path / "machine")


def test_the_work_on_guards_is_limited(monkeypatch):
    text = rmlearn.to_json(HIERARCHY)
    monkeypatch.setattr(machine_limits, "STEPS_TO_LOAD", 100)
    monkeypatch.setattr(machine_limits, "STEPS_TO_EXPORT", 100)
    with pytest.raises(InputError, match="to check within the limit of 100 steps"):
        rmlearn.from_json(text)
    with pytest.raises(InputError, match="to export within the limit of 100 steps"):
        rmlearn.export(HIERARCHY, flat=True)
    assert rmlearn.flatten(HIERARCHY).root == "top"  # The limit does not outlast the refusal.


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: " " * (LIMITS["bytes"] + 1), "33,554,432 bytes"),
        (lambda: "[" + "[]," * 10**7, "brackets and commas"),
        (lambda: "[" * 10**6, "levels of nesting"),
        (lambda: nested_calls(300), "levels of calls"),
        (lambda: nested_calls(40, lambda n: [{f"a{n}": True}, {f"b{n}": True}]), "machine 'm29': a guard would need"),
    ],
    ids=["long", "wide", "deep", "calls", "guards"],
)
def test_input_past_a_limit_is_exit_2_under_a_memory_cap(tmp_path, content, cause):
    import resource

    (tmp_path / "m.json").write_text(content())
    run = command("export", tmp_path / "m.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [2**29] * 2))
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_the_docs_state_each_limit():
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8").lower()
    assert [what for what, limit in LIMITS.items() if not re.search(rf"\| {what}[^|]*\| {limit:,} ", page)] == []
