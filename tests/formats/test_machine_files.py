import io
import json
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from machine_samples import AWKWARD, chain_of, patrol, worlds
from support import ROOT

import rmlearn
from rmlearn import Fit, InputError, Library, Rule, Term
from rmlearn.formats.machine_json import VERSION, machine_schema

HANDWRITTEN = (ROOT / "examples" / "handwritten.json").read_text()
STORED = sorted((ROOT / "tests" / "data").glob("version-*.json"))
SCHEMA = jsonschema.Draft202012Validator(json.loads(machine_schema()))


def noisy_patrol():
    rules = Rule(None, Term.of({"pit": True}), None, reward=-1), Rule("u0", Term.of({"a": True}), "u1", reward=0)
    return Library({"patrol": replace(patrol().machines["patrol"], fit=Fit("size", 9, 4, "all", (), rules, 2))})


@given(worlds)
def test_a_library_survives_the_file(world):
    assert rmlearn.from_json(rmlearn.to_json(world)) == world


def test_proofs_rewards_and_awkward_names_survive_the_file(crafting, tmp_path):
    for world in (crafting.library, chain_of(AWKWARD), noisy_patrol()):
        rmlearn.save(world, tmp_path / "m.json")
        assert rmlearn.load(tmp_path / "m.json") == world


def test_a_file_of_each_version_is_stored():
    assert {json.loads(path.read_bytes())["version"] for path in STORED} == set(range(1, VERSION + 1))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_a_stored_file_opens_whole_and_is_written_as_the_newest_version(path):
    stored, written = json.loads(path.read_bytes()), json.loads(rmlearn.to_json(rmlearn.load(path)))
    assert set(stored.get("propositions", ())) <= set(written["propositions"])
    assert written == stored | {"version": VERSION, "propositions": written["propositions"]}
    SCHEMA.validate(stored)
    SCHEMA.validate(written)


def test_a_stored_machine_compares_a_parameter_with_a_value():
    world = rmlearn.load(ROOT / "tests" / "data" / "version-4.json")
    episodes = [
        {"params": {"a": "box", "b": "key", "order": order}, "outcome": outcome, "trace": ["face(box)", "face(key)"]}
        for order, outcome in (("then", "goal"), ("after", "incomplete"))
    ]
    traces = rmlearn.read_traces(io.StringIO("\n".join(map(json.dumps, episodes))), relational=True)
    assert rmlearn.verify(world, traces).ok


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 99', "version 99 is newer"),
        ('"version": 1', '"version": "1"', "whole number"),
        ("rmlearn-machine", "other", "not a machine file"),
        ('"root": "nails"', '"root": "tacks"', "root 'tacks' is not one of"),
        ('"to": "has-ore"', '"to": "nowhere"', "machine 'ingot': .*unknown state 'nowhere'"),
        ('"initial": "start"', '"initial": "nowhere"', "initial state 'nowhere' is an unknown state"),
        ('"initial": "start"', '"initial": "done"', "both initial and accepting"),
        ('"call": "ingot"', '"call": "gold"', "calls 'gold', which is not one of"),
        ('"call": "ingot"', '"cal": "ingot"', "unknown field `cal`"),
        ('{"ore": true}]', '{"ore": true}], "call": "nails"', "recursive"),
        ('"from": "has-ore"', '"from": "empty-handed"', "overlap in state 'empty-handed'"),
        ('"from": "has-ore"', '"from": "done"', "an edge leaves 'done'"),
        ('"has-ore", "done"]', '"has-ore", "done", "done"]', "listed twice"),
        ('{"ore": true}', '{"ore": "yes"}', "Expected `bool`"),
        ('{"ore": true}', '{"ore": true, "ore": false}', "'ore' appears twice"),
        ('{"ore": true}]', '{"ore": true}], "reward": NaN', "not a finite number"),
        ('"root": "nails",', '"root": "nails"', "line 5, column 3"),
        ('"root"', '// The top\n"root"', "line 4, column 3: .* at '// The top'"),
        ('{"ore": true}', '{"ore": true,}', "comma"),
        ("\n}", "", "looks cut off"),
        ('"ore"', '"\\ud800"', "text in UTF-8"),
    ],
)
def test_a_faulty_machine_is_exit_2_with_the_cause(cli, tmp_path, old, new, cause):
    (tmp_path / "m.json").write_text(HANDWRITTEN.replace(old, new))
    with pytest.raises(InputError, match=f"m.json: .*{cause}"):
        rmlearn.load("m.json")
    assert cli("export", "m.json").exit_code == 2


def test_a_byte_order_mark_is_no_obstacle():
    assert rmlearn.from_json(HANDWRITTEN.encode("utf-8-sig")) == rmlearn.from_json(HANDWRITTEN)


def test_the_schema_is_printed_without_a_machine(cli):
    SCHEMA.check_schema(schema := json.loads(cli("export", "--schema").stdout))
    assert schema == SCHEMA.schema


def test_the_schema_accepts_what_is_written_and_describes_every_key(crafting):
    closed = json.loads(machine_schema())
    for part in (closed, closed["$defs"]["fit"], closed["$defs"]["rule"]):
        part["additionalProperties"] = False
    texts = [rmlearn.to_json(world) for world in (crafting.library, chain_of(AWKWARD), noisy_patrol())]
    for text in (*texts, HANDWRITTEN, rmlearn.export(patrol(), "json", shaping=True)):
        jsonschema.validate(json.loads(text), closed)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"call"', '"cal"'), ('"ore": true', '"ore": 1'), ('"initial"', '"start"'), ('"version": 1', '"version": 99')],
)
def test_the_schema_refuses_what_loading_refuses(old, new):
    assert not SCHEMA.is_valid(json.loads(HANDWRITTEN.replace(old, new)))
    with pytest.raises(InputError):
        rmlearn.from_json(HANDWRITTEN.replace(old, new))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log.csv", "episode,outcome,a\n1,goal,1\n", "holds traces"),
        ("log.json", '[{"outcome": "goal", "trace": [["a"]]}]', "holds traces"),
        *(("log.txt", rmlearn.export(patrol(), format), "listing or drawing") for format in ("text", "dot", "mermaid")),
    ],
    ids=["csv", "json", "text", "dot", "mermaid"],
)
def test_a_file_of_something_else_is_called_what_it_is(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"{name}: this .*{message}"):
        rmlearn.load(tmp_path / name)
