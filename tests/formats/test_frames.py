"""What the cells of data frames and the columns of arrays mean."""

import io
from datetime import timedelta

import numpy as np
import pytest

from rmlearn import InputError, InputWarning, Trace, read_traces

pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
pytestmark = pytest.mark.filterwarnings("error")

KEY_DOOR = [Trace(["key", "door"], "goal")]
either = pytest.mark.parametrize("package", [pd, pl], ids=["pandas", "polars"])


def episode(package, **columns):
    return package.DataFrame({"episode": [1, 1], "outcome": ["goal", "goal"], **columns})


def test_integers_stay_integers_beside_a_gap():
    text = "task,episode,outcome,event,box\n4,1,,1,7\n,,,,\n4,1,,,\n4,1,goal,-2,\n"
    frame, options = pd.read_csv(io.StringIO(text)), {"columns": {"param": "box"}}
    for source in (io.StringIO(text), frame, frame.astype({"event": "Float32"})):
        assert read_traces(source, **options) == [Trace(["1", [], "-2"], "goal", "4", params={"box": "7"})]


@either
@pytest.mark.parametrize("kind", [list, np.int64, np.float32])
@pytest.mark.parametrize("codes", [[[3, 7], [0, 1]], [[1], [0]], [[0, 1], [1]], [[1], []]], ids=str)
def test_a_list_may_hold_integer_codes(package, kind, codes):
    frame = episode(package, events=list(map(kind, codes)))
    [trace] = read_traces(frame, columns={"events": "events"})
    assert trace == Trace([list(map(str, step)) for step in codes], "goal")


@either
@pytest.mark.parametrize(
    "vectors",
    [*(list(np.eye(2, dtype=kind)) for kind in (bool, int, float)), [[True], [False]], [[0.9, 0.1], None]],
    ids=str,
)
def test_vectors_are_no_names_of_events(package, vectors):
    for name, columns in (("labels", None), ("seen", {"events": "seen"}), ("seen", {"event": "seen"})):
        with pytest.raises(InputError, match=f"frame: the column '{name}' .*0/1 column.*names="):
            read_traces(episode(package, **{name: vectors}), columns=columns)
    frame = episode(package, event=["key", "door"], labels=vectors)
    assert read_traces(frame, ignore="labels") == KEY_DOOR
    with pytest.warns(InputWarning, match="ignored: 'labels'"):
        assert read_traces(frame, columns={"event": "event"}) == KEY_DOOR


@pytest.mark.parametrize(("early", "late"), [(1, 2), (-1, 0), (0, 86_400), (9 * 3_600, 10 * 3_600), (86_399, 86_401)])
@pytest.mark.parametrize("unit", ["ns", "s"])
def test_durations_order_the_rows(early, late, unit):
    events, elapsed = ["door", "key"], pd.to_timedelta([late, early], unit=unit)
    frame = episode(pd, event=events, elapsed=elapsed)
    sources = [frame, io.StringIO(frame.to_csv())]
    if unit == "ns":
        sources.append(episode(pl, event=events, elapsed=pl.Series([late, early]).cast(pl.Duration("ns"))))
    else:
        sources.append(episode(pl, event=events, elapsed=[timedelta(seconds=late), timedelta(seconds=early)]))
    for source in sources:
        assert read_traces(source, columns={"time": "elapsed"}) == KEY_DOOR
    with pytest.raises(InputError, match="--column time=elapsed"):
        read_traces(sources[-1])


def test_durations_named_time_may_be_those_of_single_steps():
    with pytest.warns(InputWarning, match="If it holds durations"):
        read_traces(episode(pd, event=["door", "key"], time=pd.to_timedelta([2, 1])))


def test_times_of_day_are_no_durations():
    with pytest.raises(InputError, match="the time '23:50' is not"):
        read_traces(episode(pd, event=["key", "door"], timestamp=["23:50", "00:10"]))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_nanoseconds_of_polars_count(zone):
    times = pl.Series([1_700_000_000_000_000_002, 1_700_000_000_000_000_001]).cast(pl.Datetime("ns", zone))
    assert read_traces(episode(pl, event=["door", "key"], time=times)) == KEY_DOOR


def test_the_names_of_columns_have_an_order():
    indices = {"key": 0, "door": 1}
    for names in (indices.keys(), [*indices], (*indices,), pd.Index([*indices]), np.array([*indices])):
        assert [Trace(np.eye(2), "goal", names=names)] == KEY_DOOR
    for names in (indices, set(indices), frozenset(indices)):
        with pytest.raises(InputError, match=f"in the order of the columns, not a {type(names).__name__}"):
            Trace(np.eye(2), "goal", names=names)


@pytest.mark.parametrize(
    "index",
    [
        pd.to_datetime(["2024-03-02", "2024-03-01"]),
        pd.to_datetime(["2024-03-02", "2024-03-01"], utc=True),
        pd.to_timedelta([2, 1], unit="s"),
        pd.PeriodIndex(["2024-03-02", "2024-03-01"], freq="D"),
        pd.MultiIndex.from_arrays([[7, 7], pd.to_datetime(["2024-03-02", "2024-03-01"])], names=["env", None]),
    ],
    ids=["dates", "zoned", "durations", "periods", "levels"],
)
def test_an_unnamed_index_of_times_orders_the_rows(index):
    frame = episode(pd, event=["door", "key"]).set_axis(index)
    for source in (frame, io.StringIO(frame.to_csv()), pd.read_csv(io.StringIO(frame.to_csv()))):
        assert read_traces(source) == KEY_DOOR
    assert list(frame.columns) == ["episode", "outcome", "event"]


@either
@pytest.mark.parametrize("events", [[b"key", b"door"], [[b"key"], [b"door"]]], ids=str)
def test_bytes_are_text(package, events):
    assert read_traces(episode(package, events=events, outcome=[b"goal"] * 2)) == KEY_DOOR
    assert read_traces(io.StringIO(episode(pd, events=events).to_csv())) == KEY_DOOR


@either
@pytest.mark.parametrize("name", ["event", "label"])
def test_the_codes_0_and_1_are_events(package, name):
    assert read_traces(episode(package, **{name: [0, 1]})) == [Trace(["0", "1"], "goal")]
    assert read_traces(episode(package, **{name: [False, True]})) == [Trace([[], name], "goal")]


def test_nested_keys_name_columns():
    columns = {("episode", ""): [1, 1], ("outcome", ""): ["goal"] * 2, ("next", "event"): ["key", "door"]}
    assert read_traces(pd.DataFrame(columns | {("event", ""): ["", "key"]})) == KEY_DOOR


def test_frames_that_are_yet_to_be_worked_out_are_read():
    frame = episode(pd, event=["key", "door"])
    like_dask = type("Frame", (), {"columns": frame.columns, "itertuples": None, "compute": lambda _: frame})()
    assert read_traces(like_dask) == read_traces(episode(pl, event=["key", "door"]).lazy()) == KEY_DOOR


def test_a_reward_may_be_an_array_of_one():
    rewards, expected = np.array([[-0.5], [2]]), [Trace(["key", "door"], "goal", rewards=[-0.5, 2])]
    frame = episode(pd, event=["key", "door"], reward=list(rewards))
    assert read_traces(frame) == read_traces(io.StringIO(frame.to_csv())) == expected
    assert [Trace(["key", "door"], "goal", rewards=rewards)] == expected
