"""Automata in HOA. benchmarks/other_tools.py checks both directions against Spot."""

import re
import warnings

import pytest
from hypothesis import given, settings
from machine_samples import AWKWARD, any_order, chain_of, patrol, worlds
from strategies import PROPOSITIONS
from support import KEY_DOOR, all_labels, equivalent, library, run

import rmlearn
from rmlearn import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("error")
FINITE = "rmlearn-words: finite"


def hoa(body, acceptance="1 Inf(0)", header="", names='"a" "b"'):
    """A semicolon ends a line, so the body starts on line 6."""
    top = f"HOA: v1;Start: 0 {header};AP: {len(names.split())} {names};Acceptance: {acceptance}"
    return f"{top};--BODY--;{body};--END--;".replace(";", "\n")


A_UNTIL_B = "State: 0;[0&!1] 0;[1] 1;State: 1 {0};[t] 1"
EXPORT = rmlearn.export(library(task="u0 accept a&!b; u0 reject b"), "hoa")
AGAIN_AND_AGAIN = "State: 0;[0] 0 {0};[!0] 0"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("hoa") / "task.hoa"

    def read(text):
        path.write_bytes(text.encode())
        return rmlearn.load(path)

    return read


def without_legend(text):
    return re.sub(r"rmlearn-legend: .*\n", "", text)


@settings(max_examples=25)
@given(world=worlds)
def test_an_export_reads_back_as_the_same_machine(read, world):
    assert equivalent(world, read(rmlearn.export(world, "hoa")), all_labels(PROPOSITIONS))


def test_rewards_come_back_with_the_legend(read):
    assert equivalent(patrol(), read(rmlearn.export(patrol(), "hoa")), all_labels(["a", "b", "pit"]))


def test_staying_is_not_spelled_out(read):
    world = library(task="u0 accept " + "|".join(f"a{n}&b{n}" for n in range(14)))
    assert read(rmlearn.export(world, "hoa")) == world


def test_acceptance_alone_gives_the_goal_and_the_dead_end(read):
    world = any_order(3)
    assert equivalent(world, read(without_legend(rmlearn.export(world, "hoa"))), all_labels(world.propositions))


def test_names_stay_in_strings(read):
    world = chain_of([*AWKWARD, "/*", "--END--", "State:"])
    assert read(rmlearn.export(world, "hoa")) == world


@pytest.mark.parametrize(
    "text",
    [
        hoa(A_UNTIL_B),
        hoa(A_UNTIL_B, header=FINITE),
        hoa("State: 0;[0&!1] 0;[1] 1 {0};State: 1;[t] 1 {0}"),
        hoa("State: 0;[0&!1] 0;[1] 1 {0};State: 1", header=FINITE),
        hoa("State: 0 {0};[0&!1] 0;[1] 1;State: 1;[t] 1", "1 Fin(0)"),
        hoa("State: 0;[0&!1] 0;[1] 1;State: 1 {0};[t] 1", "1 Fin(!0)"),
        hoa("State: 0;[0&!1] 0 {0 1};[1] 1;State: 1;[0] 1 {1};[!0] 1 {2}", "3 Fin(0) & (Inf(1) | Inf(2))"),
        hoa("State: 0;2 0 1 1;State: 1 {0};1 1 1 1;State: 2;2 2 2 2"),
        hoa('State: 0 "x";[@wait] 0;[!(!1 | f)] 1;State: [t] 1 "x" {0};1', header="Alias: @wait 0 & !1"),
        hoa("State: 0;[!!0&!1] 0;[!0&1 | 1 & 0 | 0&!0] 1;State: 1 {0};[t] 1"),
        "/* A /* nested */ comment */\r\n" + hoa(A_UNTIL_B, header='tool: "mine" note: 1 t').replace("\n", " "),
    ],
    ids=[
        "LTL",
        "LTLf",
        "on edges",
        "last edge",
        "co-Büchi",
        "complement",
        "Rabin",
        "implicit",
        "aliases",
        "signs",
        "layout",
    ],
)
def test_every_spelling_of_a_until_b_is_one_machine(read, text):
    assert equivalent(read(text), library(task="u0 accept b; u0 reject !a&!b"), all_labels("ab"))


def test_a_formula_can_be_verified_on_traces_and_compared_with_a_learned_machine(cli, tmp_path):
    body = "State: 0;[!0&!2] 0;[0&!2] 1;State: 1;[!1&!2] 1;[1&!2] 2;State: 2 {0};[t] 2"
    (tmp_path / "key-door.hoa").write_text(hoa(body, names='"key" "door" "lava"'))
    assert cli("verify", "key-door.hoa", KEY_DOOR).exit_code == 0
    rmlearn.save(library(task="u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava"), tmp_path / "m")
    assert cli("export", "m", "-o", "m.hoa").exit_code == cli("compare", "key-door.hoa", "m.hoa").exit_code == 0


def test_an_episode_ends_as_soon_as_its_fate_is_sure(read):
    body = "State: 0;[0] 1;[!0&1] 3;[!0&!1] 0;State: 1;[t] 2;State: 2 {0};[t] 2;State: 3;[t] 4;State: 4;[t] 4"
    with pytest.warns(InputWarning, match="on finite ones it would end elsewhere"):
        world = read(hoa(body))
    assert (run(world, "- a -"), run(world, "b -")) == (("goal", 2), ("dead-end", 1))
    assert read(hoa(body, header="properties: terminal")) == world
    assert run(read(hoa(body, header=FINITE)), "- a -") == ("goal", 3)


def test_reach_and_avoid_ends_when_only_avoiding_is_left(read):
    text = hoa("State: 0;[!0&!1] 0;[0&!1] 1;State: 1 {0};[!1] 1")
    with pytest.warns(InputWarning, match="only remains to avoid dead ends"):
        assert equivalent(read(text), library(task="u0 accept a&!b; u0 reject b"), all_labels("ab"))


def test_a_safety_property_has_no_goal(read):
    with pytest.warns(InputWarning, match="safety property"):
        assert equivalent(read(hoa("State: 0;[!0] 0", "0 t")), library(task="u0 reject a"), all_labels("ab"))


def test_on_finite_words_the_first_accepted_prefix_is_the_goal(read):
    assert run(read(hoa(AGAIN_AND_AGAIN, header=FINITE)), "- b a a") == ("goal", 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (hoa(AGAIN_AND_AGAIN), f"no goal: it states a recurrence.*{FINITE}"),
        (hoa(AGAIN_AND_AGAIN, "1 Fin(0)"), "no goal: .*persistence"),
        (hoa("State: 0;[t] 0"), "accepts no infinite word"),
        (hoa("State: 0;[t] 0", header=FINITE), "accepts no episode"),
        (hoa(A_UNTIL_B, "1 Fin(0)", FINITE), "the acceptance must be `1 Inf"),
        (hoa(A_UNTIL_B.replace("0&!1", "0")), r"line 6: the state 0 is nondeterministic: .* \{a, b\}"),
        (hoa(A_UNTIL_B, header="Start: 1"), "line 2: .* two initial states"),
        (hoa(A_UNTIL_B.replace("[1] 1", "[1] 0&1")), "line 8: .* alternating"),
        (hoa(A_UNTIL_B) * 2, "line 12: a second automaton"),
        (hoa(A_UNTIL_B).replace("--END--", ""), "line 10: .* cut off"),
        (hoa(A_UNTIL_B).replace("--END--", "--ABORT--"), "line 11: .* not '--ABORT--'"),
        (hoa(A_UNTIL_B).replace("v1", "v2"), "line 1: expected the version v1"),
        (hoa(A_UNTIL_B).replace("Start: 0", ""), "no Start:"),
        (hoa(A_UNTIL_B, header="Weights: 1"), "line 2: .* not 'Weights:'"),
        (hoa(A_UNTIL_B, header="States: 1"), "line 8: there is no state 1"),
        (hoa(A_UNTIL_B + ' "'), "line 10: the string is never closed"),
        (hoa(A_UNTIL_B, header="/*"), "line 2: the comment is never closed"),
        (hoa(A_UNTIL_B, header='rmlearn-legend: "{"'), "the legend is damaged"),
        (hoa(A_UNTIL_B, names='"a"'), "line 7: expected a proposition's number below the 1"),
        (hoa(A_UNTIL_B, names='"a" "a"'), "lists 'a' twice"),
        (hoa(A_UNTIL_B).replace("AP: 2", "AP: 3"), "line 3: AP: announces 3 propositions, but lists 2"),
        (hoa(A_UNTIL_B.replace("[1]", "[@b]")), "line 8: the alias @b is used before it is defined"),
        (hoa(A_UNTIL_B.replace("[1]", "[1 /* ; */ |]")), "line 9: expected .*a proposition's number.*, not ']'"),
        (hoa(A_UNTIL_B, "0 t"), "line 9: expected an acceptance set's number"),
        (hoa(A_UNTIL_B + ";State: 1"), "line 11: the state 1 is listed twice"),
        (hoa(A_UNTIL_B, header="Acceptance: 1 Fin(0)"), "line 4: the header has Acceptance: twice"),
        (hoa(A_UNTIL_B, header='name: "a" name: "b"'), "line 2: the header has name: twice"),
        (hoa(A_UNTIL_B, header="Alias: @x 0 Alias: @x 1"), "line 2: the alias @x is defined twice"),
        (hoa(A_UNTIL_B, header="Alias: 1 0"), "line 2: expected an alias's name"),
        (hoa(A_UNTIL_B, "1 !Fin(0)"), "line 4: expected .*Inf or Fin.*, not '!'"),
        (hoa(A_UNTIL_B.replace("State: 0", "State: [t] 0")), "line 7: the state 0 has a label, so its edges"),
        (hoa("State: 0;[f] 0;0 0 0 0"), "line 6: the state 0 has some edges with labels and some without"),
        (hoa(A_UNTIL_B.replace("[1] 1", "[1] 01")), "line 8: expected a state's number, not '01'"),
        (hoa(A_UNTIL_B.replace("[1] 1", "[1] 2")), "the state 2 is never listed"),
        (hoa(A_UNTIL_B, header="States: 3"), "the state 2 is never listed"),
        (EXPORT.replace(" {0}", "").replace('"reject"', '"reject" {0}'), "disagree.* state 1 is the legend's goal"),
        (EXPORT.replace('"u0"', '"u0" {0}'), "disagree.* state 0 has an acceptance mark"),
        (EXPORT.replace("[t] 1", "[0] 1"), "disagree.* does not accept all that follows"),
        (EXPORT.replace("[t] 2", "[t] 0"), "disagree.* leads out of the state 2"),
        (EXPORT.replace("Inf(0)", "Fin(0)"), "disagree.* the acceptance is not"),
        (hoa("State: 0;0 0 0"), "the state 0 has 3 edges without labels"),
        (hoa(f"State: 0;[{'(' * 5000}0{')' * 5000}] 0"), "line 7: .* levels of nesting"),
        (rmlearn.export(patrol(), "hoa").replace("[0&!2] 1\n", ""), "has 3 edges, but the legend has 4 rewards"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_has_no_meaning_as_a_machine_is_refused_by_name(read, text, cause):
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=f"task.hoa: .*{cause}"):
        read(text)
