"""`export --factored`, with each option that it meets."""

import pytest
from machine_samples import any_order
from support import library, write_traces

import rmlearn
from rmlearn import InputError, InputWarning, Trace, export


def by_priority(events):
    """Any order, flat, as it is learned: of events that come together, only the first counts."""
    full, edges = 2 ** len(events) - 1, []
    for done in range(full):
        left = [n for n in range(len(events)) if not done >> n & 1]
        for place, n in enumerate(left):
            target = "accept" if done | 1 << n == full else f"u{done | 1 << n}"
            edges.append(f"u{done} {target} {'&!'.join([events[n], *(events[m] for m in left[:place])])}")
    return library(task=";".join(edges))


def test_it_undoes_flat(cli, tmp_path):
    rmlearn.save(any_order(4), tmp_path / "m.json")
    assert cli("export", "m.json", "--flat", "-o", "flat.json").exit_code == 0
    assert cli("export", "flat.json", "--factored", "-o", "factored.json").exit_code == 0
    factored = rmlearn.load(tmp_path / "factored.json")
    assert len(factored.machines[factored.root].callees) == 4
    assert rmlearn.compare(factored, any_order(4)).equivalent
    assert cli("export", "flat.json", "--factored").stdout.startswith("digraph")


def test_labels_say_which_events_come_together(cli, tmp_path):
    rmlearn.save(by_priority("abcd"), tmp_path / "m.json")
    write_traces(tmp_path / "seen.jsonl", [Trace(list("abcd"), "goal")])
    assert cli("export", "m.json", "--factored", "--labels-from", "seen.jsonl", "-o", "f.json").exit_code == 0
    assert len(rmlearn.load(tmp_path / "f.json").machines["task"].states) == 2
    assert "are for --labels-from" in cli("export", "m.json", "--factored", "--ignore", "a").stderr


def test_a_machine_with_no_smaller_hierarchy_is_written_as_it_is():
    world = library(task="u0 u1 a; u1 accept b")
    with pytest.warns(InputWarning, match="no smaller hierarchy .* --labels-from"):
        assert rmlearn.from_json(export(world, "json", factored=True)) == world


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("json", {"factored": True, "flat": True}, "--factored .* --flat"),
        ("json", {"factored": True, "shaping": True}, "--factored .* --shaping"),
        *((name, {"factored": True}, f"--factored .* {name}") for name in ("icarte", "hoa", "npz", "pycrm", "python")),
        ("json", {"labels": [["a"]]}, "add --factored"),
    ],
)
def test_options_that_disagree_are_refused_by_name(format, options, message):
    with pytest.raises(InputError, match=message):
        export(any_order(2), format, **options)
