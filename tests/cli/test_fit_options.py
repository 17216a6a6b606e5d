"""The options that change what a step means, alone and beside each other option."""

import json
import random
from dataclasses import replace
from itertools import product

import pytest
from chancy import logged_runs
from support import KEY_DOOR, coin_flips, library, write_traces

import rmlearn
from rmlearn import InputError, Trace
from rmlearn.cli.commands.fit import fit
from rmlearn.cli.reports import verdict_report

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")


def episodes(relational, readings, count=60, seed=0, task="task"):
    """Open the episode's door, then get the heat above 5. Lava is fatal. Each may be raw, or a plain proposition."""
    rng, traces = random.Random(seed), []
    for _ in range(count):
        door, steps, is_open, outcome = rng.choice("abcd"), [], False, "incomplete"
        while len(steps) < 6 and outcome == "incomplete":
            opened, heat, lava = rng.choice("abcd"), rng.choice([1, 2, 3, 4, 6, 7]), rng.random() < 0.05
            step = {f"open({opened})": True} if relational else {"open": opened == door}
            steps.append(step | ({"heat": heat} if readings else {"hot": heat > 5}) | {"lava": int(lava)})
            outcome = "dead-end" if lava else "goal" if is_open and heat > 5 else "incomplete"
            is_open |= opened == door
        traces.append(Trace(steps, outcome, task, params={"door": door} if relational else None))
    return traces


KINDS = {
    "relational": ({"relational": True}, {"open($door)"}),
    "readings": ({"readings": "*"}, {"heat > 5"}),
    "both": ({"relational": True, "readings": "*"}, {"open($door)", "heat > 5"}),
}


def defined(library):
    """A cut is the same whichever side of it is named."""
    return {name.replace("<", ">") for name in library.definitions}


def traces_for(options, **more):
    return episodes("relational" in options, "readings" in options, **more)


@pytest.fixture(scope="module", params=KINDS)
def learned(request):
    options, definitions = KINDS[request.param]
    return options, definitions, rmlearn.fit(traces_for(options), **options).library


def test_the_file_has_all_that_other_commands_need(learned, cli, tmp_path):
    options, definitions, library = learned
    assert defined(library) == definitions
    rmlearn.save(library, "m.json")
    path = write_traces(tmp_path / "new.jsonl", traces_for(options, seed=1))
    assert rmlearn.verify(library, rmlearn.read_traces(path, like=library)).ok
    for command in (["verify", "m.json"], ["explain", "m.json"], ["compare", "m.json", "m.json", "--labels-from"]):
        result = cli(*command, path)
        assert (result.exit_code, result.stderr) == (0, ""), command
    assert cli("sample", "m.json", "--labels-from", path, "-o", "made-up.jsonl").exit_code == 0
    assert cli("verify", "m.json", "made-up.jsonl").exit_code == 0
    for more in ([], ["made-up.jsonl"]):
        assert cli("fit", path, *more, "--start", "m.json", "-o", "again.json").exit_code == 0
        assert defined(rmlearn.load("again.json")) == definitions


def test_a_start_brings_its_columns_and_what_it_ignores(cli, tmp_path):
    rows = ["ticket,op,outcome", "1,key,", "1,door,goal", "2,debug,", "2,door,incomplete", "3,key,incomplete"]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    options = ["--column", "episode=ticket", "--column", "event=op", "--ignore", "debug"]
    assert cli("fit", "log.csv", *options, "-o", "m.json").exit_code == 0
    assert cli("fit", "log.csv", "--start", "m.json", "-o", "again.json").exit_code == 0
    first, again = rmlearn.load("m.json"), rmlearn.load("again.json")
    assert (again.reading, again.propositions) == (first.reading, first.propositions)


def test_a_way_that_is_left_to_chance_says_how_likely_it_is():
    result = rmlearn.fit(logged_runs(200), chance=True)
    machine = result.library.machines["task"]
    (chance,) = (edge.chance for edge in machine.edges if edge.chance and edge.source == machine.initial)
    assert next(verdict_report.lines(result)) == f"task: the shortest way is end, with chance {chance:.3g}."


def test_a_library_brings_its_definitions(learned):
    options, definitions, library = learned
    result = rmlearn.fit(traces_for(options, task="again", seed=1), library=library)
    assert (result.tasks["again"].machine.callees, defined(result.library)) == (("task",), definitions)


def test_a_start_that_no_longer_fits_gets_new_definitions_and_keeps_its_other_machines():
    start = library(other="u0 accept lava", task="u0 accept hot")
    result = rmlearn.fit(episodes(True, False), relational=True, start=start)
    assert (set(result.library.machines), defined(result.library)) == ({"other", "task"}, {"open($door)"})


def paid(traces):
    return [replace(t, rewards=[-1.01] * (len(t.labels) - 1) + [9 if t.outcome == "goal" else -1]) for t in traces]


def one_wrong(traces):
    return [*traces, replace(next(t for t in traces if t.outcome == "goal"), outcome="dead-end")]


@pytest.mark.parametrize("kind", ["relational", "readings"])
@pytest.mark.parametrize(
    ("others", "changed"),
    [
        ({"noise": 0.02}, one_wrong),
        ({"fixed_horizon": True, "flat": True, "holdout": 0.1}, list),
        ({"fatal": "lava", "minimize": "states"}, list),
        ({"reward_tolerance": 0.1}, paid),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_definitions_work_with_the_other_options(kind, others, changed):
    options, definitions = KINDS[kind]
    result = rmlearn.fit(traces := changed(traces_for(options)), **options, **others)
    assert definitions <= defined(result.library)
    assert rmlearn.verify(rmlearn.from_json(rmlearn.to_json(result.library)), traces).ok
    assert (result.tasks["task"].holdout is None) == ("holdout" not in others)


@pytest.mark.parametrize(
    ("options", "fatal", "name"),
    [({"readings": "x"}, "x>9.0", "x > 9"), ({"relational": True}, "some X:at( X )", "some X: at(X)")],
)
def test_what_is_fatal_may_be_a_definition(options, fatal, name):
    traces = [Trace([{"x": 1, "key": True}], "goal"), Trace([{"x": 0}], "incomplete")]
    assert rmlearn.fit(traces, fatal=fatal, **options).library.definitions.keys() == {name}


@pytest.mark.filterwarnings("error")
def test_a_cut_that_marks_the_goal_raises_no_doubt():
    traces = [Trace([{"x": 0.2}] * n + [{"x": x}], "goal" if x > 1 else "incomplete") for n in (1, 2) for x in (0.4, 2)]
    assert len(rmlearn.fit(traces, readings="x").library.definitions) == 1


SENSORS = ["--probabilities", "--label-noise"]
OTHERS = ["--relational", "--readings x", "--noise 0.1", "--minimize size"]


@pytest.mark.parametrize(("first", "second"), [SENSORS, *product(SENSORS, OTHERS)])
def test_pairs_that_do_not_work_are_refused_by_name(cli, first, second):
    result = cli("fit", KEY_DOOR, first, *second.split())
    assert (result.exit_code, f"{first} does not work with {second.split()[0]}:" in result.stderr) == (2, True)


def test_the_options_that_traces_were_read_with_count():
    with pytest.raises(InputError, match="--probabilities does not work with --noise"):
        rmlearn.fit(rmlearn.read_traces(KEY_DOOR, probabilities=True), noise=0.1)
    assert rmlearn.fit(rmlearn.read_traces(KEY_DOOR, relational=True)).library.reading.relational


GOAL = Trace([{"x": 2, "at(a)": True}], "goal", params={"p": "a"})


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        (replace(GOAL, params={}), {}, "traces:2: the parameter 'p' is missing, which traces:1 has"),
        (replace(GOAL, numbers={}), {}, "traces:2: the reading 'x' is missing, which traces:1 has"),
        (replace(GOAL, outcome="incomplete"), {}, "traces:1 and traces:2 are the same trace"),
        (Trace(["x > 1"], "goal", labelled=True), {}, "traces:2: this trace is labelled.*--start"),
        (GOAL, {"readings": ["x", "y"]}, "no step has a number under 'y'"),
        (GOAL, {"fatal": "x >= 9"}, "a threshold is strict"),
        (replace(GOAL, params={"p": "(1,2)"}), {}, "traces:2: .*no brackets or commas"),
        (GOAL, {"fatal": "at"}, "'at' is a relation"),
        (GOAL, {"ignore": "x"}, "--readings x does not work with --ignore x"),
        (GOAL, {"relational": False, "columns": {"param": "p"}}, "add --relational"),
    ],
)
def test_faulty_raw_traces_are_refused_before_any_search(other, options, cause):
    with pytest.raises(InputError, match=cause):
        rmlearn.fit([GOAL, other], **{"relational": True, "readings": "x"} | options)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("episode,outcome,events\n1,goal,at(a)\n1,goal,\n2,dead-end,at(a)\n2,dead-end,", "--relational"),
        ("episode,step,outcome,door,heat\n1,1,goal,1,80.5\n2,1,dead-end,1,3.5", "--readings heat"),
        ("episode,step,outcome,door\n1,1,goal,1\n2,1,dead-end,1", "--label-noise"),
    ],
)
def test_a_contradiction_names_the_option_that_may_help(cli, text, option):
    result = cli("fit", "-", "--input-format", "csv", input=text)
    assert (result.exit_code, option in result.stderr.partition("Error:")[2]) == (2, True)


def test_a_search_that_fails_names_the_option_that_may_help(cli, tmp_path, counted_time):
    traces = [replace(trace, params={"first": "red"}) for trace in coin_flips()]
    result = cli("fit", write_traces(tmp_path / "runs.jsonl", traces), "--time-limit", 0.05)
    assert (result.exit_code, "--relational" in result.stderr.partition("Error:")[2]) == (3, True)


def test_a_machine_with_no_edges_is_not_written(cli, tmp_path):
    idle = write_traces(tmp_path / "idle.jsonl", [Trace(["key"], "incomplete")])
    result = cli("fit", idle, "-o", "m.json")
    assert (result.exit_code, "no edges" in result.stderr, (tmp_path / "m.json").exists()) == (3, True, False)
    result = cli("fit", idle, KEY_DOOR, "-o", "m.json", "--json")
    assert (result.exit_code, json.loads(result.stdout)["tasks"]["idle"]["solved"]) == (3, False)
    assert (list((library := rmlearn.load("m.json")).machines), library.root) == (["key-door"], "key-door")
    with pytest.warns(rmlearn.InputWarning) as warned:
        result = rmlearn.fit(rmlearn.read_traces(idle))
    assert (result.solved, result.tasks["idle"].refusal, result.library.machines) == (False, "no edges", {})
    assert "no edges" in str(warned[-1].message)


def test_the_help_has_every_option_once(cli):
    words = cli("fit", "--help").stdout.split()
    assert {words.count(each.opts[-1]) for each in fit.params if each.name != "traces"} == {1}
