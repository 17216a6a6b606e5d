"""Tables with a row per step."""

import csv
import io
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rmlearn
from rmlearn import InputError, InputWarning, Trace

pytestmark = pytest.mark.filterwarnings("error")

FLAGS = "episode,outcome,key,door\n1,goal,1,0\n1,goal,0,0\n1,goal,1,1\n2,incomplete,0,1\n"
EVENTS = "episode,outcome,events\n1,goal,key\n1,goal,\n1,goal,key|door\n2,incomplete,door\n"
EXPECTED = [Trace(["key", [], ["key", "door"]], "goal"), Trace(["door"], "incomplete")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "a.csv"

    def read(text):
        path.write_bytes(text.encode())
        return rmlearn.read_traces(path)

    return read


def table(text):
    """Rows with spaces between them."""
    return text.replace(" ", "\n")


@pytest.mark.parametrize(
    "text",
    [
        FLAGS,
        EVENTS,
        "\ufeff" + FLAGS.replace("\n", "\r\n\r\n"),
        "sep=;\n" + FLAGS.replace(",1", ",TRUE").replace(",0", ",FALSE").replace(",", ";") + ";;;\n",
        FLAGS.replace(",", "\t"),
        FLAGS.replace(",", " , "),
        FLAGS.replace("\n", ",\n"),
        FLAGS.replace(",1", ",x").replace(",0", ","),
        FLAGS.replace(",1", ",1.0").replace(",0", ",0.0").replace("1,goal,0", "1.0,goal,0"),
        FLAGS.replace("1,goal,0", "\uff11,goal,0"),
        "# run 3\n" + FLAGS.replace("episode,outcome", "Episode ID,RESULT").replace("goal", "Goal"),
        FLAGS.replace("2,inc", "\ufeffepisode,outcome,key,door\n2,inc"),
        EVENTS.replace("key|door", "\"['key', 'door']\"").replace("goal,\n", "goal,set()\n"),
        EVENTS.replace("key|door", "['key' 'door']"),
        table(",episode,outcome,key,door,#x 0,1,,1,0,7 1,1,,0,0,8 2,1,goal,1,1,9 3,2,incomplete,0,1,1"),
        table("episode,outcome,events 1,incomplete,key 1,incomplete, 1,goal,key|door 2,incomplete,door"),
        table("episode,t,outcome,events a,2,goal,key|door b,0,incomplete,door a,0,goal,key a,1,goal,"),
        table("step,outcome,events 1,goal,key 2,, 3,,key|door 1,incomplete,door"),
        table("env,episode,outcome,events 0,1,goal,key 0,1,goal, 0,1,goal,key|door 1,1,incomplete,door"),
        table("episode,events,terminated,truncated,success 1,key,0,0, 1,,0,0, 1,key|door,1,0,1 2,door,0,1,0"),
    ],
    ids=range(20),
)
def test_tables_as_people_save_them_read_alike(read, text):
    assert read(text) == EXPECTED


def test_an_episode_is_at_its_first_row(read):
    assert [trace.origin[1:3] for trace in read("\n" + FLAGS)] == [(3, "a"), (6, "a")]


def test_tasks_number_their_episodes_apart(read):
    traces = read(table("task,episode,outcome,a p,1,goal,1 q,1,dead_end,0"))
    assert traces == [Trace(["a"], "goal", "p"), Trace([[]], "dead-end", "q")]


def test_termination_without_success_is_a_dead_end(read):
    assert read(table("episode,a,terminated,is_success 1,0,False,False 1,1,True,False")) == [
        Trace([[], "a"], "dead-end")
    ]


def test_propositions_may_be_named_like_other_columns(read):
    assert read(table("episode,outcome,t,time,symbol 1,goal,1,1,1")) == [Trace([["t", "time", "symbol"]], "goal")]


@pytest.mark.parametrize(
    ("delimiter", "cost", "prize"),
    [(",", "-0.25", "1.2505e3"), (";", "-0,25", "1250,5"), (";", "-0,250", "1.250,5"), (",", "-.25", '"1,250.5"')],
)
@pytest.mark.parametrize("column", ["1", "events"])
def test_rewards(read, delimiter, cost, prize, column):
    a = "1" if column == "1" else "a"
    rows = [["episode", "outcome", "a" if column == "1" else column, "Reward"]]
    rows += [["1", "goal", a, cost], ["1", "goal", a, prize], ["2", "goal", a, ""]]
    assert read("\n".join(map(delimiter.join, rows))) == [
        Trace(["a", "a"], "goal", rewards=[-0.25, 1250.5]),
        Trace(["a"], "goal"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("episode,outcome,key,door,x,done 1,goal,1,0,3,0 1,goal,0,0,1,0 1,goal,1,1,2,1 2,incomplete,0,1,2,1"),
         "1: .*ignored: 'x', 'done'"),
        ("Run of Monday\n" + FLAGS, "1: 'Run of Monday' is above the header"),
        (EVENTS.replace("key|door", '"key, door"'), "4: 'key, door' .* several events.*--column event=events"),
        (EVENTS.replace("events", "event"), "4: 'key.door' .* several events"),
        (EVENTS.replace("events", "event").replace("|", ";"), "4: 'key;door' .* several events"),
        (EVENTS.replace("goal,\n", "goal,NaN\n"), "3: 'NaN' is read as a step with no event"),
        (EVENTS.replace("|", " "), "4: 'key door' .* several events"),
        (table("episode,outcome,events 1,goal,key 1,goal, 2,incomplete,door 1,goal,key|door"), "5: .*come between"),
        (table("episode,t,outcome,events 1,0,goal,key 1,1,goal, 1,3,goal,key|door 2,0,incomplete,door"), "4: .*skip"),
    ],
    ids=range(9),
)  # fmt: skip
def test_what_is_passed_over_or_inferred_gets_a_warning(read, text, message):
    with pytest.warns(InputWarning, match=f"a.csv:{message}"):
        assert read(text) == EXPECTED


@pytest.mark.parametrize(
    "values",
    [
        [0.995**n for n in range(4)],
        [1, 2, 3, 4],
        [1.0] * 95 + [0.9**n for n in range(1, 7)],
        ["NW"] * 4,
    ],
    ids=["decay", "distance", "decay after a warm-up", "constant text"],
)
def test_data_that_is_sometimes_a_truth_value_is_ignored(read, values):
    with pytest.warns(InputWarning, match="ignored: 'extra'. Say"):
        [trace] = read("episode,outcome,a,reward,extra\n" + "".join(f"1,goal,1,0,{value}\n" for value in values))
    assert trace.labels == ({"a"},) * len(values)


def test_numbers_that_are_ignored_could_be_the_rewards(read):
    with pytest.warns(InputWarning, match="ignored: 'gain'. Say .* --column ROLE=NAME"):
        read(table("episode,outcome,a,gain 1,goal,0,-2 1,goal,1,5"))


@pytest.mark.parametrize("nothing", ["", "nan", "NA"])
def test_a_reset_row_is_no_step(read, nothing):
    rows = f"episode,t,outcome,a,reward 1,0,goal,0,{nothing} 1,1,,0,-1 1,2,,1,5 2,0,,0,{nothing} 2,1,dead-end,0,-1"
    with pytest.warns(InputWarning, match="a.csv:2: .*reset row"):
        assert read(table(rows)) == [Trace([[], "a"], "goal", rewards=[-1, 5]), Trace([[]], "dead-end", rewards=[-1])]


def test_first_rows_that_alone_pay_nothing_are_reset_rows(read):
    rows = table("episode,outcome,a,reward 1,goal,0,0 1,goal,0,-1 1,goal,1,5 2,goal,0,0 2,goal,1,5")
    with pytest.warns(InputWarning, match="a.csv:2: .*reset row"):
        assert [trace.rewards for trace in read(rows)] == [(-1, 5), (5,)]
    assert read(rows.replace("-1", "0"))[0].rewards == (0, 0, 5)


def test_a_missing_first_row_gets_a_warning(read):
    with pytest.warns(InputWarning, match="a.csv:4: the step numbers skip"):
        read(table("episode,step,outcome,a 1,0,goal,1 2,0,goal,1 3,1,goal,1"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("episode,key 1,1", "1: the header lacks an outcome column"),
        ("episode,#outcome,key 1,goal,1", "1: the header lacks an outcome column"),
        ("key,door 1,1", "1: there is no header with an outcome"),
        ("outcome,key goal,1", "1: the header lacks an episode or step column, to"),
        ("episode;key;success 1;1;1", "1: the header lacks an outcome column.*terminated"),
        ("t,key,done 1,1,1", "1: the header lacks an outcome column.*Done or success alone"),
        ("trace,outcome \"[[],['a']]\",goal", "1: the column 'trace' holds whole episodes"),
        ("episode,events,outcome 1,[{'a'}],goal", "1: the column 'events' holds whole episodes"),
        ("episode,outcome,a,r 1,goal,1,-0.1 1,goal,1,1", "1: the column 'r' may hold the rewards.*--column reward=r"),
        ("episode,outcome,event,Cost 1,goal,a,3 1,goal,a,2", "1: the column 'Cost' may hold the rewards"),
        ("episode,outcome,a,gain 1,goal,1,0 1,goal,1,10", "3: the column 'gain' has '10'.*reward=NAME"),
        ("episode,outcome,a" + " 1,goal,0 1,goal,1" * 20 + " 1,goal,11 1,goal,o", "42: the column 'a' has '11'"),
        ("episode,outcome,a" + " 1,goal,0 1,goal,ja" * 20, "3: the column 'a' has 'ja'"),
        ("episode,outcome,a,reward 1,goal,1, 1,goal,1,1", "2: .*a reset row, but this one has 'a'"),
        ("episode,outcome,a,reward 1,goal,0, 1,goal,1,1 2,goal,1,1", "2: .*missing.*unless this is a reset row"),
        ("episode,outcome,a,reward 1,goal,0, 1,goal,0, 1,goal,1,1", "3: the reward is missing"),
        ("task,episode,outcome,a p,1,,1 q,1,goal,1", "3: the task changes within an episode, from 'p' to 'q'"),
        ("task,ep,step,outcome,a p,1,0,goal,1 q,1,1,goal,1 p,2,0,goal,1", "3: the task changes"),
        ("episode,outcome,return 1,goal,3.5", "1: no column says what happened"),
        ("episode,outcome,saw 1,goal,key", "1: no column says what happened. If one of 'saw' .*--column event="),
        ("episode,outcome,a,extra 1,goal,1,N 1,goal,1,S 1,goal,1,E", "1: the column 'extra' has text"),
        ("id,session,outcome,a 1,s,goal,1 2,s,goal,0", "2: every episode has one row.*--column episode="),
        ("episode,outcome,a,a 1,goal,1,0", "1: there are 2 columns named 'a'"),
        ("episode,outcome,a 1,goal,1 1,goal,2", "3: the column 'a' has '2'"),
        ("episode,outcome,a,b 1,goal,0,1 1,goal,,1", "3: the column 'a' is empty on line 3"),
        ("episode,outcome,a 1,goal,1 ,goal,1", "3: the column 'episode' lacks a value"),
        ("episode,outcome,a 1,goal,1 NaN,goal,1", "3: the column 'episode' lacks a value"),
        ("episode,outcome,a 1,goal,1 1,dead-end,1", "3: the outcome is dead-end, but on line 2"),
        ("episode,outcome,a 1,,1 1,goal,1 1,,1", "3: the outcome is on some rows"),
        ("episode,outcome,a 1,goal,1 2,,1", "3: this episode has no outcome"),
        ("episode,outcome,a,b 1,goal,1,0 1,goal,1", "3: .*looks cut off"),
        ("episode,outcome,event 1,goal,a,b", "2: .*needs double quotes"),
        ('episode,outcome,event 1,goal,"a 1,goal,b', "2: .*quotation mark"),
        ('episode,outcome,event 1,goal,"a 1,goal,b"', "2: .*quotation mark"),
        ("episode,outcome,events 1,goal,a|b 2,incomplete,b", "2: every episode has one row"),
        ("episode,step,outcome,a 1,0,goal,1 1,0,goal,0", "3: this episode already has a step 0"),
        ("step,outcome,a 0,goal,1 2,goal,1 1,goal,1", "4: step 1 follows step 2"),
        ("episode,outcome,a,reward 1,goal,1,0 1,goal,1,", "3: the reward is missing"),
        ("episode,outcome,a,reward 1,goal,1,inf", "2: the reward 'inf' is not a finite number"),
        ('episode,outcome,a,reward 1,goal,1,"1,000"', "2: the reward '1,000' could be 1 or 1000"),
        ("episode;outcome;a;reward 1;goal;1;0,5 1;goal;1;1.000", "3: .*one decimal mark"),
        ("episode,terminated,truncated,a 1,0,0,1 1,1,0,1", "3: .*could be a goal or a dead end"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_is_wrong_or_ambiguous_is_named(read, rows, message):
    with pytest.raises(InputError, match=f"a.csv:{message}"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*ignored: 'session'")
        read(table(rows))


STEPS = st.tuples(st.sets(st.text("a|,;'\"\\ é\n[", min_size=1), max_size=2), st.floats(-1e9, 1e9))


@given(st.lists(st.lists(STEPS, min_size=1, max_size=3), min_size=1, max_size=3), st.sampled_from(",;\t"), st.randoms())
@pytest.mark.filterwarnings("ignore:.*probably one proposition")
def test_shuffled_rows_with_any_names_read_back(read, episodes, delimiter, rng):
    rows = [
        [number, step, (json.dumps if step % 2 else repr)(sorted(label)), reward, "goal"]
        for number, episode in enumerate(episodes)
        for step, (label, reward) in enumerate(episode)
    ]
    rng.shuffle(rows)
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["episode", "step", "events", "reward", "outcome"], *rows])
    in_order = (zip(*episodes[number], strict=True) for number in dict.fromkeys(row[0] for row in rows))
    assert read(text.getvalue()) == [Trace(labels, "goal", rewards=rewards) for labels, rewards in in_order]
