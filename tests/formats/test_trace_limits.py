"""Whatever a trace file holds, the result is traces or an error that says where."""

import gzip
import json
import random
import re

import pytest
from support import command

import rmlearn
from rmlearn import InputError
from rmlearn.formats.traces.names import MAX_PROPOSITIONS
from rmlearn.formats.traces.opening import MAX_LINE, MAX_UNPACKED_AT_ANY_RATIO

RECORD = '{"task": "t", "outcome": "goal", "trace": [["a", "b"], [], "c"], "rewards": [0, -0.5, 1e2], "n": {"x": null}}'
SAMPLES = {
    "a.jsonl": f'{RECORD}\n{RECORD}\n{{"Steps": [{{"a": true}}], "terminated": true, "success": 0}}\n',
    "array.json": f"[\n{RECORD},\n{RECORD}\n]",
    "examples.json": '{"n": 2, "goal_examples": [[["a"], []]],\n"deadend_examples": [], "inc_examples": [[["b"]]]}',
    "flags.csv": "task,episode,step,outcome,a,b,reward\nt,1,0,goal,1,0,-0.5\nt,1,1,goal,0,1,1\nt,2,0,timeout,0,0,0\n",
    "events.csv": "step;events;terminated;success\n0;a|b;0;\n1;['a', \"b\"];1;TRUE\n0;a b;0;0\n1;a;0;0\n",
    "words.txt": "3 2\n1 2 a b\n0 1 b\n-1 0\n",
}
PIECES = [
    *"[]{}\",:;|\t\n\r\\'#-. \0\ufeff²é",
    "\\ud800",
    "\\N{",
    "NaN",
    "1e999",
    "9" * 5000,
    "null",
    "[" * 2000,
    "\r\n",
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start, source = rng.randint(0, len(content)), rng.randint(0, len(content))
        choices = [b"", rng.randbytes(rng.choice([1, 40])), rng.choice(PIECES).encode(), content[source : source + 12]]
        content = content[:start] + rng.choice(choices) + content[start + rng.choice([0, 0, 1, 3, 9, 999]) :]
    return content


@pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", SAMPLES)
def test_any_bytes_give_traces_or_an_error_with_a_place(tmp_path, name, suffix):
    rng, path, refused = random.Random(name), tmp_path / (name + suffix), []
    sample = gzip.compress(SAMPLES[name].encode(), mtime=0) if suffix else SAMPLES[name].encode()
    for content in [sample, *(mutated(sample, rng) for _ in range(20 if suffix else 150))]:
        path.write_bytes(content)
        try:
            traces = rmlearn.read_traces(path, format="abbadingo" if name == "words.txt" else None)
        except InputError as error:
            assert re.match(rf"{re.escape(str(path))}:\d+(:\d+)?: ", str(error)) and len(str(error)) < 1500
            refused.append(True)
        else:
            names = [[trace.task, *(name for label in trace.labels for name in label)] for trace in traces]
            assert json.dumps(names, ensure_ascii=False).encode()
            refused.append(False)
    assert any(refused) and not refused[0]


def many_names():
    return [f"p{number}" for number in range(MAX_PROPOSITIONS + 1)]


def repeated(start, unit, size):
    """Gzip members in a row are one file."""
    return gzip.compress(start) + gzip.compress(unit * (2**20 // len(unit))) * (size // 2**20 + 2)


PAST_A_LIMIT = {
    "line.jsonl.gz": (
        lambda: repeated(f'{RECORD}\n{{"trace": ['.encode(), b"[],", 4 * MAX_LINE),
        "2: the line is long",
    ),
    "record.json.gz": (lambda: repeated(b'[\n{"trace": [', b"[],", 4 * MAX_LINE), "2: the record is longer"),
    "row.csv.gz": (lambda: repeated(b"episode,outcome,a\n", b"1,", 4 * MAX_LINE), "2: the line is longer"),
    "size.jsonl.gz": (lambda: repeated(b"", f"{RECORD}\n".encode(), MAX_UNPACKED_AT_ANY_RATIO), " it unpacks to more"),
    "blank.jsonl.gz": (lambda: repeated(b"", b"\n", MAX_LINE), " it unpacks to more than 16 MiB of blank"),
    "deep.json": (lambda: b"[" * 10**6, "1: the JSON is nested too deeply"),
    "names.jsonl": (lambda: json.dumps({"outcome": "goal", "trace": many_names()}).encode(), "1: there are more than"),
    "columns.csv": (lambda: ",".join(["episode", "outcome", *many_names()]).encode(), "1: there are more than"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name):
    resource = pytest.importorskip("resource")
    content, message = PAST_A_LIMIT[name]
    (tmp_path / name).write_bytes(content())
    result = command("fit", tmp_path / name, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29)))
    assert (result.returncode, f"{name}:{message}" in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("template", ["{}\n", "[{}]"])
def test_a_trace_of_half_a_million_steps_is_within_the_limits(tmp_path, template):
    (tmp_path / "a.json").write_text(template.format(json.dumps({"outcome": "goal", "trace": [["key"]] * 500_000})))
    assert [len(trace.labels) for trace in rmlearn.read_traces(tmp_path / "a.json")] == [500_000]
