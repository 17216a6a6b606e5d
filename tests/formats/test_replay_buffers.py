"""The same episodes, stored as each library stores them, read alike from files and from frames."""

import csv
import io
import json
import random
import warnings

import pytest

import rmlearn
from rmlearn import InputError, InputWarning, Trace, read_traces
from rmlearn.formats.traces import csv_steps
from rmlearn.learn.data.end_marks import check_end_marks

pytestmark = pytest.mark.filterwarnings("error")

NAMES = "key", "door", "lava"


def played(rng):
    """Key, then door. Lava is fatal, steps cost, and time runs out at random."""
    steps, outcome = [], "incomplete"
    while outcome == "incomplete" and len(steps) < rng.randint(3, 9):
        steps.append(rng.choice(["", "", "key", "key", "door", "door", "lava"]))
        outcome = {"lava": "dead-end", "door": "goal" if "key" in steps else outcome}.get(steps[-1], outcome)
    return Trace(steps, outcome, rewards=[-0.5] * (len(steps) - 1) + [2 if outcome == "goal" else -0.5])


EPISODES = [played(random.Random(seed)) for seed in range(30)]
LONGEST = max(len(trace.labels) for trace in EPISODES)


def bits(label, prefix=""):
    return {prefix + name: int(name in label) for name in NAMES}


def steps_of(number, trace):
    """Everything that a library might log about each step."""
    for step, (label, reward) in enumerate(zip(trace.labels, trace.rewards, strict=True)):
        done = step + 1 == len(trace.labels)
        yield bits(label) | {
            "episode": number, "step": step, "reward": reward, "outcome": trace.outcome.value, "done": done,
            "terminated": done and trace.outcome != "incomplete", "truncated": done and trace.outcome == "incomplete",
            "success": done and trace.outcome == "goal", "first": step == 0, "mask": 1, "time": step / 10,
            "before": trace.labels[step - 1] if step else (),
        }  # fmt: skip


def blank(row, **changes):
    return dict.fromkeys(row, 0) | {"episode": row["episode"], "outcome": row["outcome"], "before": ()} | changes


def logged(columns, arrange=list):
    """`columns` has words such as `dones=done`, and `arrange` changes the rows of each episode."""
    rows = [row for episode in enumerate(EPISODES) for row in arrange(list(steps_of(*episode)))]
    pairs = [(word.split("=")[0], word.split("=")[-1]) for word in (*NAMES, *columns.split())]
    return [{name: (row | {"count": n})[source] for name, source in pairs} for n, row in enumerate(rows)]


def padded(fill):
    return lambda rows: rows + [fill(rows[-1]) | {"step": step, "mask": 0} for step in range(len(rows), LONGEST + 1)]


def observations(rows, late="", early="reward terminated truncated success"):
    """A row for each observation, from the reset on. What is `early` stands beside the observation before it."""
    seen = [blank(rows[0], first=1), *(row | {"first": 0} for row in rows)]
    acted = [*rows, blank(rows[-1])]
    return [a | {key: b[key] for key in early.split() if key != late} for a, b in zip(seen, acted, strict=True)]


def autoreset(rows):
    return [blank(rows[0])] * (rows[0]["episode"] > 0) + rows


def torchrl():
    def transition(row):
        flags = {name: [bool(row[name])] for name in ("done", "terminated", "truncated")}
        later = bits(()) | {name: row[name] for name in (*NAMES, "success")} | flags | {"reward": [row["reward"]]}
        earlier = bits(row["before"]) | {name: [False] for name in flags}
        ids = {"collector.traj_ids": row["episode"] * row["mask"], "collector.mask": bool(row["mask"])}
        return earlier | {f"next.{name}": value for name, value in later.items()} | ids

    return [transition(row) for each in enumerate(EPISODES) for row in padded(blank)(list(steps_of(*each)))]


def in_parallel():
    rows = logged("env=episode reward terminated truncated success")
    streams = [[row | {"env": env} for row in rows if row["env"] % 3 == env] for env in range(3)]
    return [stream[n] | {"step": 3 * n} for n in range(len(rows)) for stream in streams if n < len(stream)]


GYM = "reward terminated truncated success"
MINARI = "episode_id=episode rewards=reward terminations=terminated truncations=truncated success"
NOT_DONE = logged("episode outcome reward masks=mask", lambda rows: [*rows[:-1], rows[-1] | {"mask": 0}])
RLDS = "reward is_first=first is_last=done is_terminal=terminated success"
LAYOUTS = {
    "gymnasium": logged(GYM),
    "global step": logged(f"timestep=count {GYM}"),
    "clock for each episode": logged(f"timestamp=time {GYM}"),
    "newest first": logged(f"timestamp=count {GYM}")[::-1],
    "d4rl": logged("rewards=reward terminals=terminated timeouts=truncated infos/success=success"),
    "stable-baselines3": logged("rewards=reward dones=done timeouts=truncated is_success=success"),
    "done for terminated": logged("reward done=terminated truncated success"),
    "rollout buffer": logged("rewards=reward episode_starts=first outcome"),
    "done and outcome": logged("reward done outcome"),
    "torchrl": torchrl(),
    "padded": logged(f"episode step mask {GYM}", padded(blank)),
    "padded with an outcome": logged("episode outcome reward valid=mask", padded(blank)),
    "padded with copies": logged("episode outcome reward masks=mask", padded(dict)),
    "padded with gaps": logged(f"step mask {GYM}", padded(lambda row: dict.fromkeys(row))),
    "padded with noise": logged(f"mask {GYM}", padded(lambda row: blank(row, lava=1, reward=7))),
}
WITH_A_WARNING = {
    "minari": (logged(MINARI, observations), "one row after"),
    "minari with infos": (logged(f"episode {GYM}", lambda rows: observations(rows, "success")), "one row after"),
    "rlds": (logged(RLDS, lambda rows: observations(rows, early="reward")), "belongs to the next row"),
    "dm_env": (logged(RLDS, lambda rows: observations(rows, early="")), "a flag marks"),
    "autoreset": (logged(GYM, autoreset), "autoreset"),
    "autoreset, counted late": (logged(f"episode {GYM}", lambda rows: [*rows, blank(rows[0])]), "later rows"),
    "padded with no mask": (logged(f"episode {GYM}", padded(blank)), "later rows"),
    "frozen at the end": (logged(f"episode {GYM}", padded(dict)), "later rows"),
    "not done": (NOT_DONE, "ignored: 'masks'"),
}  # fmt: skip


def as_file(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return io.StringIO(text.getvalue())


def table(text):
    return io.StringIO(text.replace(" ", "\n"))


@pytest.fixture(params=["file", "pandas"])
def source(request):
    return as_file if request.param == "file" else pytest.importorskip("pandas").DataFrame


def in_any_order(traces):
    return sorted(traces, key=lambda trace: repr([list(map(sorted, trace.labels)), trace.outcome]))


def test_the_episodes_are_of_every_kind():
    assert {trace.outcome for trace in EPISODES} == {"goal", "dead-end", "incomplete"}
    assert min(len(trace.labels) for trace in EPISODES) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_episodes(source, layout):
    assert read_traces(source(LAYOUTS[layout])) == (EPISODES[::-1] if layout == "newest first" else EPISODES)


@pytest.mark.parametrize("layout", WITH_A_WARNING)
def test_rows_that_are_no_steps_are_passed_over(source, layout):
    rows, message = WITH_A_WARNING[layout]
    with pytest.warns(InputWarning, match=f"{message}|first success"):
        assert read_traces(source(rows)) == EPISODES


def test_each_environment_is_cut_by_itself():
    with pytest.warns(InputWarning, match="step numbers skip"):
        assert in_any_order(read_traces(as_file(in_parallel()))) == in_any_order(EPISODES)
    with pytest.raises(InputError, match="--column env=NAME"):
        read_traces(as_file(in_parallel()), ignore="env")


def test_a_buffer_may_stop_anywhere():
    rows = logged(GYM, autoreset)
    with pytest.warns(InputWarning, match="autoreset"):
        assert read_traces(as_file([*rows, dict.fromkeys(rows[0], 0)])) == EPISODES
    assert read_traces(as_file(logged(GYM) + logged(GYM)[:1]))[-1] == Trace(
        EPISODES[0].labels[:1], "incomplete", rewards=[-0.5]
    )


def test_what_an_autoreset_shows_may_last():
    with pytest.warns(InputWarning, match="autoreset"):
        traces = read_traces(as_file([row | {"lit": 1} for row in logged(GYM, autoreset)]))
    assert [trace.rewards for trace in traces] == [trace.rewards for trace in EPISODES]
    with pytest.raises(InputError, match=r"autoreset.*reset row, but this one has 'home'"):
        read_traces(as_file([row | {"home": int(not row["reward"])} for row in logged(GYM, autoreset)]))


def outcomes(rows, **columns):
    return [trace.outcome for trace in read_traces(as_file(rows), columns=columns)]


def test_the_user_says_which_ends_are_time_outs():
    rows = logged("episode_index=episode frame_index=step next.reward=reward next.done=done next.success=success")
    with pytest.raises(InputError, match=r"cannot be told from a time-out.*suggests --column fatal=lava$"):
        outcomes(rows)
    assert read_traces(as_file(rows), columns={"fatal": "lava"}) == EPISODES
    assert set(outcomes(rows, truncated="next.done")) == {"goal", "incomplete"}
    assert set(outcomes(rows, terminated="next.done")) == {"goal", "dead-end"}


@pytest.mark.parametrize("flags", ["terminals=terminated", "dones=done"])
def test_the_user_says_which_terminations_are_goals(flags):
    name = flags.split("=")[0]
    rows = logged(f"reward timeouts=truncated {flags}")
    with pytest.raises(InputError, match=f"goal or a dead end.*--column success={name}.*--column fatal={name}"):
        outcomes(rows)
    assert read_traces(as_file(rows), columns={"success": name, "fatal": "lava"}) == EPISODES
    assert outcomes(rows, fatal=name) == [each.outcome.replace("goal", "dead-end") for each in EPISODES]


@pytest.mark.parametrize("count", ["", "step=count"])
def test_time_outs_must_be_marked(count):
    rows = logged(f"{count} reward terminated success late=truncated")
    with pytest.raises(InputError, match=r"--column truncated=NAME.*--column done="):
        read_traces(as_file(rows), format="csv")
    assert read_traces(as_file(rows), columns={"truncated": "late"}) == EPISODES


@pytest.mark.parametrize("outcome", ["goal", "dead-end", "incomplete"])
def test_a_number_that_several_episodes_share_is_refused(outcome):
    rows = [row for row in logged(f"episode outcome {GYM}") if row.pop("outcome") == outcome]
    expected = [trace for trace in EPISODES if trace.outcome == outcome]
    warnings.filterwarnings("ignore", ".*others come between")
    in_one_run = [{"run": 1} | {name: row[name] for name in list(row) if name != "episode"} for row in rows]
    for name, shared, copies in (("run", in_one_run, 1), ("episode", rows * 2, 2)):
        with pytest.raises(InputError, match=f"has more steps.*--column env={name}"):
            read_traces(as_file(shared))
        assert read_traces(as_file(shared), columns={"env": name}) == expected * copies


@pytest.mark.parametrize("values", ["1010", "0011", "0100", "1110", "1111"])
def test_a_mask_may_be_a_proposition(values):
    rows = " ".join(f"1,goal,{a},{mask}" for a, mask in zip("1001", values, strict=True))
    [trace] = read_traces(table(f"episode,outcome,a,mask {rows}"))
    assert [str(int("mask" in label)) for label in trace.labels] == list(values)


def test_a_mask_is_checked_on_all_rows(monkeypatch):
    monkeypatch.setattr(csv_steps, "_CELLS_TO_JUDGE_COLUMNS_BY", 20)
    rows = "episode,outcome,a,mask 1,goal,1,1 1,goal,0,0 1,goal,0,0 2,goal,1,1 2,goal,1,1 2,goal,1,1 2,goal,0,0"
    assert read_traces(table(rows)) == [Trace(["a"], "goal"), Trace(["a"] * 3, "goal")]
    with pytest.raises(InputError, match=r":8: the column 'mask' .*goes on at line 9"):
        read_traces(table(f"{rows} 2,goal,1,1"))


def test_a_mask_of_any_name_or_sense_can_be_named():
    rows = logged("episode outcome reward ok=mask", padded(blank))
    with pytest.raises(InputError, match=r"'ok' is true until some step.*--column mask=ok"):
        rmlearn.fit(as_file(rows))
    assert read_traces(as_file(rows), columns={"mask": "ok"}) == EPISODES
    assert read_traces(as_file([row | {"ok": 1 - row["ok"]} for row in rows]), columns={"padding": "ok"}) == EPISODES
    with pytest.raises(InputError, match="only the last row of each episode"):
        read_traces(as_file(NOT_DONE), columns={"mask": "masks"})


def marked(holds):
    """Each episode's steps as dicts, with a key that depends only on whether and how the episode ends there."""
    for number, trace in enumerate(EPISODES):
        yield trace, [{name: row[name] for name in NAMES} | {"x": holds(row)} for row in steps_of(number, trace)]


@pytest.mark.parametrize("flag", ["done", "terminated", "success"])
@pytest.mark.parametrize("sense", [False, True])
def test_an_end_flag_under_any_name_is_not_learned_from(flag, sense):
    episodes = list(marked(lambda row: bool(row[flag]) == sense))
    rows = [
        step | {"episode": n, "outcome": t.outcome.value} for n, (t, steps) in enumerate(episodes) for step in steps
    ]
    lines = "\n".join(json.dumps({"outcome": trace.outcome, "trace": steps}) for trace, steps in episodes)
    for traces in (as_file(rows), io.StringIO(lines), [Trace(steps, trace.outcome) for trace, steps in episodes]):
        with pytest.raises(InputError, match=f"'x' is {str(sense).lower()} just where.*--ignore x.*proposition=x"):
            rmlearn.fit(traces)
    check_end_marks("task", read_traces(as_file(rows), columns={"proposition": "x"}))


def test_an_end_flag_among_names_or_on_its_own_gets_a_warning():
    episodes = list(marked(lambda row: not row["done"]))
    listed = [Trace([[name for name in step if step[name]] for step in steps], t.outcome) for t, steps in episodes]
    alone = [Trace([{"x": step["x"]} for step in steps], trace.outcome) for trace, steps in episodes]
    for traces in (listed, alone):
        with pytest.warns(InputWarning, match="'x' is false just where"):
            check_end_marks("task", traces)


def test_events_that_end_episodes_are_no_flags():
    check_end_marks("task", read_traces(as_file(logged(GYM))))
    check_end_marks("task", [Trace([{"key": 1}, {}, {"door": 1}], "goal")] * 9)
    check_end_marks("task", [Trace(["a", "b", "submit"], "goal"), Trace(["b", "submit"], "dead-end")] * 9)


@pytest.mark.parametrize("needs", ["", "key"])
@pytest.mark.parametrize("scenery", [["outdoors"], ["north", "south", "east", "west"], ["moved", "outdoors", "lit"]])
def test_a_real_exit_is_no_flag_whatever_else_holds_there(scenery, needs):
    def episode(rng):
        steps, events = [], {""}
        while len(steps) < 12 and "exit" not in events:
            events.add(event := rng.choice(["", "", "key", "exit" * (needs in events)]))
            around = {name: rng.random() < 0.2 or (name == "outdoors" and event == "exit") for name in scenery}
            steps.append(around | {name: name == event for name in ("key", "exit")})
        return Trace(steps, "goal" if "exit" in events else "incomplete")

    check_end_marks("task", [episode(random.Random(seed)) for seed in range(60)])


def test_a_flag_is_found_although_steps_can_be_undone():
    def episode(events, outcome):
        steps = [{name: name == event for name in ("key", "drop", "door", "won")} for event in events.split()]
        return Trace([*steps[:-1], steps[-1] | {"won": outcome == "goal"}], outcome)

    traces = [episode("drop key door", "goal"), episode("key drop door drop drop", "incomplete")]
    with pytest.raises(InputError, match="'won' is true just where"):
        check_end_marks("task", [*traces, *[episode("key door", "goal")] * 4])


def test_environments_that_take_turns_under_another_name_need_an_option():
    rows = [{"actor" if name == "env" else name: row[name] for name in row if name != "step"} for row in in_parallel()]
    rows = rows[:90]
    with pytest.raises(InputError, match=r"'actor' take turns.*--column env=actor"):
        read_traces(as_file(rows))
    assert read_traces(as_file(rows), columns={"env": "actor"})[:3] == EPISODES[:3]
    counted = "a,n,done,outcome" + " 1,5,0, 0,6,0, 1,7,1,goal" * 9
    with pytest.warns(InputWarning, match="ignored: 'n'"):
        assert read_traces(table(counted)) == [Trace(["a", [], "a"], "goal")] * 9


def test_a_score_in_memory_needs_an_option():
    traces = [Trace([{"key": 1, "score": 0}, {"door": 1, "score": 1}], "goal")]
    with pytest.raises(InputError, match=r"'score' changes.*--column proposition=score"):
        rmlearn.fit(traces)
    check_end_marks("task", [Trace([{"g": 1}, {"r": 1}], "goal")])


LOG = "case,activity,lifecycle:transition,outcome"


@pytest.mark.parametrize(
    ("rows", "steps"),
    [
        ("1,a,start,goal 1,b,START, 1,b,COMPLETE, 1,a,complete,", "b a"),
        ("1,a,schedule, 1,a,start, 1,a,suspend, 1,a,resume, 1,a,complete, 1,b,,goal", "a b"),
        ("1,a,schedule, 1,a,start, 1,b,start, 1,b,complete,goal", "a b"),
        ("1,a,start, 1,a,ate_abort, 1,a,start, 1,a,complete,goal", "a:ate_abort a"),
        ("1,a,start, 1,a,complete, 1,a,start,goal", "a a:start"),
    ],
)
def test_an_activity_is_one_step(rows, steps):
    assert read_traces(table(f"{LOG} {rows}")) == [Trace(steps.split(), "goal")]


def test_an_activity_is_paid_what_its_rows_were():
    rows = "1,a,start,,-1 1,a,complete,,-2 1,b,start,, 1,b,complete,goal,5"
    assert read_traces(table(f"{LOG},reward {rows}")) == [Trace(["a", "b"], "goal", rewards=[-3, 5])]


@pytest.mark.parametrize(("first", "last"), [("start", "complete"), ("BEGIN", "END"), ("started", "finished")])
def test_a_lifecycle_under_another_name_needs_an_option(first, last):
    text = f"case,activity,phase,outcome 1,a,{first}, 1,a,{last},goal"
    with pytest.raises(InputError, match="--column lifecycle=phase"):
        read_traces(table(text))
    assert read_traces(table(text), columns={"lifecycle": "phase"}) == [Trace(["a"], "goal")]
    assert read_traces(table(text), ignore="phase") == [Trace(["a", "a"], "goal")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LOG} 1,a,start, 1,a,compelte,goal", "3: the lifecycle transition 'compelte'"),
        ("a,terminated,truncated,success 1,0,0, 1,1,0,", "3: .*'success' is empty"),
        ("a,terminated,truncated,success 1,0,0,0 1,0,2,0", "3: the column 'truncated' has '2'"),
        ("a,done,outcome,time 1,0,,2 1,0,,1 0,1,goal,2", "3: 'time' falls here"),
        ("episode,a,terminated,success 1,0,1,0 1,1,0,0 1,1,1,1", "2: .*has more steps"),
    ],
)
def test_what_the_flags_do_not_bear_out_is_named(text, message):
    with pytest.raises(InputError, match=f":{message}"):
        read_traces(table(text))


def test_a_stated_outcome_needs_no_fatal_column():
    assert read_traces(as_file(logged("episode outcome reward")), columns={"fatal": "lava"}) == EPISODES


def test_an_episode_that_lost_its_start_is_left_out():
    with pytest.warns(InputWarning, match=r"rows were lost.*1 of 30"):
        assert read_traces(as_file(logged(f"episode step {GYM}")[1:])) == EPISODES[1:]


@pytest.mark.parametrize(
    ("time", "cause"), [(lambda row: 7 * row["step"] % 3, "durations"), (lambda row: 9 - row["step"], "time left")]
)
def test_durations_and_the_time_left_do_not_order_rows(time, cause):
    rows = logged("episode outcome reward time", lambda rows: [row | {"time": time(row)} for row in rows])
    with pytest.raises(InputError, match=f"{cause}.*--ignore time"):
        read_traces(as_file(rows))


def test_a_t_of_0_and_1_may_count_the_steps():
    traces = read_traces(table("episode,outcome,t,a 1,goal,0,1 1,goal,1,0 2,incomplete,0,0"))
    assert traces == [Trace(["a", []], "goal"), Trace([[]], "incomplete")]


@pytest.mark.parametrize(
    ("name", "usual", "last", "message"),
    [
        ("op", ["go", "go"], ["go", "stop"], "may say what happened"),
        ("when", ["2024-03-01", "2024-03-02"], ["2024-03-02", "2024-03-01"], "may give the order"),
        ("seq", [8, 9], [10, 9], "may give the order"),
        ("env_reward", [0, 0], [0, 2.5], "may hold the rewards"),
    ],
)
def test_columns_are_judged_on_all_rows(monkeypatch, name, usual, last, message):
    monkeypatch.setattr(csv_steps, "_CELLS_TO_JUDGE_COLUMNS_BY", 20)
    episodes = enumerate([*[usual] * 9, last], 1)
    rows = [{"episode": n, "outcome": "goal", "a": 1, name: cell} for n, cells in episodes for cell in cells]
    with pytest.raises(InputError, match=f"'{name}' .*{message}"):
        read_traces(as_file(rows))
    with warnings.catch_warnings(action="ignore"):
        assert read_traces(as_file(rows[:-2])) == [Trace(["a", "a"], "goal")] * 9
