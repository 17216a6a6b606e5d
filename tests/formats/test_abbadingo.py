"""Abbadingo files: the reduction to traces, untidy input, and errors that say where."""

import io

import pytest

from rmlearn import read_traces
from rmlearn.formats.traces.abbadingo import END, read_abbadingo
from rmlearn.formats.traces.opening import pieces_of
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.traces import Origin, Trace

pytestmark = pytest.mark.filterwarnings("error")


def read(text):
    file = io.TextIOWrapper(io.BytesIO(text.encode(errors="surrogateescape")), encoding="utf-8-sig")
    return list(read_abbadingo(pieces_of(file, "w.txt"), Origin("w.txt", 0, "w")))


def test_words_end_on_a_marker():
    traces = read("3 2\n1 1 0\n0 2 0 1\n1 0\n")
    assert traces == [Trace(["0", END], "goal"), Trace(["0", "1", END], "dead-end"), Trace([END], "goal")]
    assert [trace.origin for trace in traces] == [Origin("w.txt", line, "w") for line in (2, 3, 4)]


def test_no_symbol_can_be_the_marker():
    (trace,) = read(f"1 3\n1 3 {END}")
    assert trace.labels.count(frozenset([END])) == 1


def test_untidy_files_read_the_same():
    untidy = read("\ufeff\r\n2\t2 \r\n\r\n 1\t1  a \r\n0 2 a\tb\r\n\r\n")
    assert untidy == read("2 2\n1 1 a\n0 2 a b")
    assert [trace.origin.line for trace in untidy] == [4, 5]


def test_unlabelled_words_are_left_out_with_a_warning():
    with pytest.warns(InputWarning, match=r"w.txt:3: unlabelled .* 2 of 3"):
        assert read("3 2\n1 1 a\n-1 1 b\n? 0\n") == [Trace(["a", END], "goal")]


def test_a_file_of_no_words_gets_a_warning(tmp_path):
    (tmp_path / "w.txt").write_text("0 2\n")
    with pytest.warns(InputWarning, match="holds no traces"):
        assert read_traces(tmp_path / "w.txt", format="abbadingo") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: .* empty"),
        ("1 2 0 1\n", "1: .* starts with the number of words"),
        ('\n{"outcome": "goal"}\n', "2: .* starts with the number of words"),
        ("9" * 5000 + " 2\n", "1: .* starts with the number of words"),
        ("2 2\n1 1 a\n", "1: .* announces 2 words, but there are 1"),
        ("1 2\n1 1 a\n0 1 b\n", "3: this is word 2"),
        ("1 2\n1 3 a b\n", "2: the length is given as 3"),
        ("1 2\n1 1 a b\n", "2: the length is given as 1"),
        ("1 2\n1\n", "2: .* length, which is missing"),
        ("1 2\n1 -1 a\n", "2: .* length, not by '-1'"),
        ("1 2\n1 \u00b2 a b\n", "2: .* length, not by"),
        ("1 2\n2 1 a\n", "2: the label '2'"),
        ("2 2\n1 2 a b\n0 1 c\n", "3: the symbol 'c' is one too many"),
        ("2 2\n-1 1 a\n? 1 b\n", "2: no word is labelled"),
        ("1 2\n1 1 \udcff\n", "2: this is not UTF-8"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_errors_name_the_line(text, message):
    with pytest.raises(InputError, match=f"^w.txt:{message}"):
        read(text)


@pytest.mark.parametrize("header", ["2 2:2", "2:d/site 2:sf/time,t/cost"])
def test_flexfringes_attributes_are_left_out_with_a_warning(header, tmp_path):
    text = f"{header}\n0 0\n1 3:7.0 a:0.5,1.0 b:2.5,1.0/slow a:0.1,9.0\n"
    with pytest.warns(InputWarning, match="w.txt:3: FlexFringe's attributes"):
        assert read(text) == read("2 2\n0 0\n1 3 a b a")
    (tmp_path / "w.dat").write_text(text)
    with pytest.raises(InputError, match="--input-format abbadingo"):
        read_traces(tmp_path / "w.dat")


def test_without_that_header_a_symbol_is_read_whole():
    assert read("1 2\n1 2 a:1 a/b") == [Trace(["a:1", "a/b", END], "goal")]
    with pytest.raises(InputError, match=r"one too many .* end the header with 1:0"):
        read("1 1\n1 2 a/x a/y")
