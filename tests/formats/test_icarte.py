import ast
import json
import warnings

import pytest
from hypothesis import given
from machine_samples import AWKWARD, chain_of, patrol, worlds
from strategies import PROPOSITIONS
from support import KEY_DOOR, all_labels, equivalent, library, steps

import rmlearn
from rmlearn import InputError, InputWarning, Runner

KEY_THEN_DOOR = """\
0 # initial state
[2] # terminal state
(0,0,'!key&!lava',ConstantRewardFunction(0))
(0,1,'key&!lava',ConstantRewardFunction(0))
(1,1,'!door&!lava',ConstantRewardFunction(0))
(1,2,'door&!lava',ConstantRewardFunction(1))
"""
END = -1


class Loader:
    """The format's rules: one edge between two states, one terminal state, atoms as substrings, no default."""

    def __init__(self, text):
        first, terminals, *rows = text.splitlines()
        self.initial, terminals = ast.literal_eval(first), ast.literal_eval(terminals)
        self.letters = {name: letter for letter, name in json.loads(first[first.index("{") :])["propositions"].items()}
        self.edges = {}
        for source, target, formula, reward in (
            ast.literal_eval(r.replace("ConstantRewardFunction", "")) for r in rows
        ):
            self.edges.setdefault(source, {})[END if target in terminals else target] = formula, reward

    def step(self, state, label):
        letters = "".join(self.letters.get(name, "") for name in label)

        def holds(literal):
            return literal == "True" or (literal.lstrip("!") in letters) != literal.startswith("!")

        for target, (formula, reward) in self.edges[state].items():
            if any(all(map(holds, term.split("&"))) for term in formula.split("|")):
                return target, reward
        raise AssertionError(f"no edge of {state} takes {letters!r}")


def assert_runs_alike(world, labels):
    loader, runner = Loader(rmlearn.export(world, "icarte")), Runner(world)
    pairs = [(loader.initial, 0)]
    for theirs, ours in pairs:
        for label in labels:
            (state, reward), result = loader.step(theirs, label), runner.transition(ours, label)
            assert reward == result.reward
            if result.done:
                assert state == END or loader.edges[state] == {END: ("True", 0)}
            elif (state, result.state) not in pairs:
                pairs.append((state, result.state))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("icarte") / "key-door.txt"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return rmlearn.load(path)

    return read


def results(world, labels):
    runner = Runner(world)
    return [runner.step(label)[1:] for label in steps(labels)]


@given(worlds)
def test_the_loader_pays_what_the_machine_pays(world):
    assert_runs_alike(world, all_labels(PROPOSITIONS))


def test_two_edges_between_the_same_states_both_count():
    assert_runs_alike(library(task="u0 accept a; u0 accept b&!a"), all_labels("ab"))
    assert_runs_alike(patrol(), all_labels(["a", "b", "pit"]))


def test_the_goal_ends_the_episode_at_once_and_a_dead_end_is_not_paid():
    loader = Loader(rmlearn.export(library(task="u0 reject l; u0 accept a&!l"), "icarte"))
    assert (loader.step(0, {"a"}), loader.step(0, {"l"})[1]) == ((END, 1), 0)


@pytest.mark.parametrize("names", [AWKWARD, [f"p{n}" for n in range(80)]], ids=["awkward", "more than letters"])
def test_names_stay_in_the_comment(read, names):
    world = chain_of(names)
    assert_runs_alike(world, [{name} for name in names])
    assert (text := rmlearn.export(world, "icarte")).isascii()
    assert read(text) == world


@given(world=worlds)
def test_an_export_reads_back_as_the_same_machine(read, world):
    with warnings.catch_warnings(action="error"):
        assert equivalent(world, read(rmlearn.export(world, "icarte")), all_labels(PROPOSITIONS))


def test_a_handwritten_file_can_be_verified(cli, tmp_path):
    (tmp_path / "key-door.txt").write_text(KEY_THEN_DOOR)
    assert cli("verify", "key-door.txt", KEY_DOOR).exit_code == 0
    (tmp_path / "key-door.txt").write_text(KEY_THEN_DOOR.replace("&!lava", ""))
    assert cli("verify", "key-door.txt", KEY_DOOR).exit_code == 1


@pytest.mark.filterwarnings("ignore:.*no edge of the initial state")
def test_the_first_edge_wins_and_none_is_a_dead_end(read):
    world = read("0\n[2]\n(0,0,'a',ConstantRewardFunction(0))\n(0,2,'b',ConstantRewardFunction(5))")
    assert results(world, "a,b b") == [(0, "incomplete"), (5, "goal")]
    assert results(world, "-") == [(0, "dead-end")]


def test_with_only_costs_the_cheapest_ending_is_the_goal(read):
    with pytest.warns(InputWarning, match="those that pay 0 are read as reaching the goal"):
        world = read("0\n[1]\n(0,0,'!a',ConstantRewardFunction(-1))\n(0,1,'a',ConstantRewardFunction(0))")
    assert results(world, "- a") == [(-1, "incomplete"), (0, "goal")]


@pytest.mark.parametrize(
    "text",
    [
        KEY_THEN_DOOR.replace("\n", "\r\n").encode("utf-8-sig"),
        "# Key, then door\n\n" + KEY_THEN_DOOR.replace("\n", " \n\n"),
        KEY_THEN_DOOR.replace(",", ", ").replace("'", '"').replace("(1)", "(1.0)"),
    ],
)
def test_layout_does_not_matter(read, text):
    assert read(text) == read(KEY_THEN_DOOR)


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        ("ConstantRewardFunction(0)", "RewardControl()", "line 3: rewards such as RewardControl"),
        ("door&!lava", "door & !lava", "line 5: spaces in a formula"),
        ("(1))\n", "(1))\n(2,2,'key',ConstantRewardFunction(1))", "line 7: .* edges out of it are left out"),
        ("[2]", "", "no line lists the terminal states, so they are .*: 2$"),
        ("(1,1,", "(1,2,", "lines 5 and 6: both edges are read"),
    ],
)
def test_a_reading_that_may_surprise_is_a_warning(read, old, new, doubt):
    with pytest.warns(InputWarning, match=doubt):
        read(KEY_THEN_DOOR.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 #", "0+1 #", "line 1: .*initial state's number"),
        ("0 #", "2 #", "line 1: the initial state 2 is terminal"),
        ("initial state", "rmlearn legend: {", "line 1: the legend is damaged"),
        ("[2]", "list(range(2, 3))", "line 2: expected the list of terminal states"),
        ("(0,1,", "(0,7,", "line 4: the state 7 is not terminal, yet no edge leaves it"),
        ("'key&!lava'", "'(key|a)&!lava'", "line 4: .* has no brackets"),
        ("Function(1)", "Function(1/2)", "line 6: expected ConstantRewardFunction with a finite number"),
        ("Function(1)", "Function(nan)", "line 6: expected ConstantRewardFunction with a finite number"),
        ("ConstantRewardFunction(1)", "ConstantRewardFunction(int('1'))", "line 6: expected ConstantRewardFunction"),
        ("ConstantRewardFunction(1)", "Bonus(1)", "line 6: the reward function Bonus is none of"),
        ("ConstantRewardFunction(1)", "NoisyContRewardFunction(1)", "line 6: .* a mean and a spread"),
        ("ConstantRewardFunction(1)", "NoisyContRewardFunction(1e999, 0)", "line 6: .* a mean and a spread"),
        ("ConstantRewardFunction(1)", "LabelRewardFunction({'a': int('1')})", "line 6: .* a reward for each formula"),
        ("ConstantRewardFunction(1)", "LabelRewardFunction({1: 1})", "line 6: .* a reward for each formula"),
        ("ConstantRewardFunction(1)", "LabelRewardFunction({'(a)': 1})", "line 6: .* has no brackets"),
        ("(1,2,", "(1;2,", "line 6: expected an edge"),
    ],
)
def test_what_is_not_data_is_refused_with_its_line(read, old, new, cause):
    with pytest.raises(InputError, match=f"key-door.txt: {cause}"):
        read(KEY_THEN_DOOR.replace(old, new))


def test_a_start_that_cannot_wait_gets_a_warning(tmp_path):
    path = tmp_path / "m.txt"
    path.write_text("0\n[1]\n(0,1,'a',ConstantRewardFunction(1))\n")
    with pytest.warns(InputWarning, match="nothing is true, so such a step is a dead end") as caught:
        assert Runner(rmlearn.load(path)).step([]).outcome == "dead-end"
    path.write_text(path.read_text() + str(caught[0].message).rpartition(" ")[2])
    with warnings.catch_warnings(action="error"):
        assert Runner(rmlearn.load(path)).step([]).outcome == "incomplete"


@pytest.mark.filterwarnings("error")
def test_without_terminal_states_events_that_have_no_edge_change_nothing(read):
    edges = "(0, 1, 'push', 0) # The cart moves\n(1, 0, 'slip', 0)\n(1, 0, 'drop', -2)\n(1, 2, 'park', 1)\n"
    world = read(f"0 # start\n(0, 0, 'True', 0)\n{edges}(0, 2, 'tow', 0)\n(0, 3, 'crash', 0)\n(2, 2, 'True', 0)")
    assert [reward for reward, _ in results(world, "park - push push drop push")] == [0, 0, 0, 0, -2, 0]
    assert results(world, "push park")[-1] == (1, "goal")
    assert results(world, "tow") == [(0, "goal")]
    assert results(world, "crash push park") == [(0, "incomplete")] * 3


def test_rewards_may_depend_on_the_label_and_be_noisy(read):
    text = """0
        [1]
        (0,1,'sell|pit',NoisyContLabelRewardFunction({"sell&ripe": (3, 0.25), "sell": (1, 0.1)}))
        (0,0,'dig',LabelRewardFunction({'rock': -5, '!rock': -2}))
        (0,2,'True',NoisyContRewardFunction(-1.0, 0.2))
        (2,0,'True',0)"""
    with pytest.warns(InputWarning, match="line 3: noisy rewards are read as their means.* --reward-tolerance 0.25"):
        world = read(text)
    assert [reward for reward, _ in results(world, "- - dig dig,rock sell,ripe")] == [-1, 0, -2, -5, 3]
    assert results(world, "sell") + results(world, "pit") == [(1, "goal"), (0, "dead-end")]


def test_an_edge_from_a_terminal_state_back_into_the_machine_is_followed(read):
    with pytest.warns(InputWarning, match="line 7: an edge leads from the terminal state 2 back to 0"):
        world = read(KEY_THEN_DOOR + "(2,0,'True',ConstantRewardFunction(0))")
    assert results(world, "key door - key door")[1::3] == [(1, "incomplete")] * 2


@pytest.mark.filterwarnings("error")
def test_a_terminal_state_may_wait(read):
    assert read(KEY_THEN_DOOR + "(2,2,'True',ConstantRewardFunction(0))") == read(KEY_THEN_DOOR)
