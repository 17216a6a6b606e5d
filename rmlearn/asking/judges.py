"""Who answers the questions: a function, or a program that reads and writes lines."""

from __future__ import annotations

import json
import os
import shlex
import signal
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, Queue, SimpleQueue
from typing import IO, Any

from rmlearn.formats.trace_lines import to_line
from rmlearn.formats.traces.opening import MAX_LINE
from rmlearn.learn.background import Errands
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.results import JudgeError
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.notation import printable
from rmlearn.model.questions import Question
from rmlearn.model.traces import Trace

AskFunction = Callable[[Question], Trace | Mapping[str, Any] | str | None]

_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_FOR_A_LAST_ANSWER = 0.5
"""After Ctrl-C or the time limit, so that an answer which is on its way is not lost."""
_SECONDS_OF_SILENCE, _TIMES_THE_SLOWEST = 1, 4
"""When the time is up, a judge that has been silent for longer than both has hung, and is not merely slow."""
_SECONDS_TO_EXIT = 1
_BYTES_OF_ERRORS_KEPT, _LINES_OF_ERRORS_SHOWN = 1000, 5


class Judge(ABC):
    def __init__(self) -> None:
        self._replies: Queue[str | JudgeError] = Queue(1)
        self._slowest = self._latest = 0.0
        self.owes_an_answer = False
        """If it was left waiting, a late answer would be taken for that of the next question."""

    def answer(self, question: Question, clock: Clock) -> str:
        """Its line. Raises JudgeError if it fails, and Stopped if the time would not do for an answer."""
        if clock.has_stopped(-self._latest):
            raise Stopped
        started = in_time = time.monotonic()
        self.owes_an_answer = True
        self._pose(question)
        while time.monotonic() < in_time + _SECONDS_FOR_A_LAST_ANSWER:
            try:
                reply = self._replies.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except Empty:
                self._check_on_it()
                in_time = in_time if clock.has_stopped() else time.monotonic()
                continue
            if isinstance(reply, JudgeError):
                raise reply
            self._latest, self.owes_an_answer = time.monotonic() - started, False
            self._slowest = max(self._slowest, self._latest)
            return reply
        silence = time.monotonic() - started
        if clock.interrupted.is_set() or silence < max(_SECONDS_OF_SILENCE, _TIMES_THE_SLOWEST * self._slowest):
            raise Stopped
        raise self._hung(f"the judge gave no answer in {silence:.0f} s, and the time is up.")

    @abstractmethod
    def _pose(self, question: Question) -> None: ...

    def _check_on_it(self) -> None:  # noqa: B027
        """Raises JudgeError if no answer can come any more."""

    def _hung(self, problem: str) -> JudgeError:
        return JudgeError(f"{problem} If it is just slow, raise the time limit.")

    @abstractmethod
    def close(self) -> None: ...


class FunctionJudge(Judge):
    """It runs on the thread that called `fit`, since many simulators work on no other."""

    def __init__(self, function: AskFunction, errands: Errands) -> None:
        super().__init__()
        self._function, self._errands, self._thread = function, errands, threading.current_thread()
        self._is_busy = self._is_closed = False

    def _pose(self, question: Question) -> None:
        self._errands.put(lambda: self._call(question))

    def _call(self, question: Question) -> None:
        try:
            try:
                self._is_busy = True
                self._replies.put(_as_a_line(self._function(question)))
            finally:
                self._is_busy = False
        except KeyboardInterrupt:
            if not self._is_closed:
                raise
        except Exception as error:
            failure = JudgeError(f"the judge failed with {type(error).__name__}: {error}")
            failure.__cause__ = error
            self._replies.put(failure)

    def close(self) -> None:
        """A function that hangs can be ended only as by Ctrl-C, and so only on the main thread."""
        self._is_closed = True
        can_be_interrupted = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._is_busy and can_be_interrupted and self._thread is threading.main_thread():
            if hasattr(signal, "pthread_kill") and self._thread.ident is not None:
                signal.pthread_kill(self._thread.ident, signal.SIGINT)
            else:
                signal.raise_signal(signal.SIGINT)


def _as_a_line(answer: object) -> str:
    if isinstance(answer, Trace):
        return to_line(answer)
    if answer is None or isinstance(answer, Mapping):
        return json.dumps(answer, default=_as_plain_data)
    if isinstance(answer, str):
        return answer
    raise TypeError(f"an answer is a Trace or None, not a {type(answer).__name__}")


def _as_plain_data(value: Any) -> object:
    """A question's labels are sets, and a simulator's numbers may be NumPy's."""
    return value.tolist() if hasattr(value, "tolist") else dict(value) if isinstance(value, Mapping) else sorted(value)


class ProgramJudge(Judge):
    """It starts at the first question. Each pipe has a thread, so that neglecting one cannot block the run."""

    def __init__(self, command: str | Sequence[str]) -> None:
        super().__init__()
        self._words = _words_of(command)
        self._process: subprocess.Popen[bytes] | None = None
        self._questions = SimpleQueue[bytes]()
        self._threads: dict[str, threading.Thread] = {}
        self._errors, self._is_closed = b"", False

    def _pose(self, question: Question) -> None:
        if self._process is None:
            self._start()
        elif not self._replies.empty():
            extra = self._replies.get()
            if isinstance(extra, JudgeError):
                raise extra
            raise JudgeError(
                f"the judge wrote {quoted(extra.strip())} without being asked. It must write one line for each "
                "question, and anything else to standard error."
            )
        self._questions.put(f"{question.to_line()}\n".encode())

    def _start(self) -> None:
        pipe = subprocess.PIPE
        try:
            # In a session of its own it is spared Ctrl-C, and can be ended along with whatever it has started.
            process = subprocess.Popen(self._words, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise JudgeError(f"the judge {quoted(self._words[0])} cannot be started: {cause}.") from None
        self._process = process
        for name, work in (("stdin", self._write), ("stdout", self._read), ("stderr", self._keep_last_errors)):
            self._threads[name] = threading.Thread(target=work, args=[getattr(process, name)], daemon=True)
            self._threads[name].start()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for line in iter(self._questions.get, b""):
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(MAX_LINE):
                if not self._is_closed and not line.isspace():
                    self._replies.put(_decoded(line))

    def _keep_last_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            while piece := os.read(pipe.fileno(), 2**16):
                self._errors = (self._errors + piece)[-_BYTES_OF_ERRORS_KEPT:]

    def _check_on_it(self) -> None:
        assert self._process is not None
        if self._process.poll() is None and self._threads["stdout"].is_alive():
            return
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_FOR_A_LAST_ANSWER)
        for name in ("stdout", "stderr"):
            self._threads[name].join(_SECONDS_FOR_A_LAST_ANSWER)
        if self._replies.empty():
            raise JudgeError(f"the judge {_fate(self._process.returncode)} without answering.{self._last_words()}")

    def _hung(self, problem: str) -> JudgeError:
        advice = "It must end each answer with a line break, and flush it. If it is just slow, raise --time-limit."
        return JudgeError(f"{problem} {advice}{self._last_words()}")

    def _last_words(self) -> str:
        lines = [line for line in self._errors.decode(errors="replace").splitlines() if line.strip()]
        shown = "".join(f"\n  {printable(line)}" for line in lines[-_LINES_OF_ERRORS_SHOWN:])
        return shown and f" Its standard error ended with:{shown}"

    def close(self) -> None:
        """It sees the end of its input, then gets SIGTERM, and then SIGKILL."""
        if (process := self._process) is None or self._is_closed:
            return
        self._is_closed = True
        self._questions.put(b"")
        with suppress(Empty):
            self._replies.get_nowait()
        for name in ("SIGTERM", "SIGKILL"):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_EXIT)
            with suppress(OSError):
                os.killpg(process.pid, getattr(signal, name)) if hasattr(os, "killpg") else process.kill()
        process.wait()


def _words_of(command: str | Sequence[str]) -> list[str]:
    try:
        if isinstance(command, str):
            # On Windows a backslash separates folders.
            command = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        words = [os.fspath(word) for word in command]
    except ValueError as error:
        raise InputError(f"--ask {quoted(str(command))} cannot be split into words: {str(error).lower()}") from None
    except TypeError:
        raise InputError(f"ask takes a function or a command, not {quoted(repr(command))}") from None
    if not words:
        raise InputError("--ask takes the command that starts the judge, and it is empty")
    return words


def _decoded(line: bytes) -> str | JudgeError:
    if len(line) >= MAX_LINE:
        return JudgeError(f"the judge's answer is longer than the limit of {MAX_LINE:,} bytes.")
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return JudgeError(f"the judge's answer {quoted(line.decode(errors='replace').strip())} is not UTF-8 text.")


def _fate(exit_code: int | None) -> str:
    if exit_code is None:
        return "closed its output"
    return f"exited with code {exit_code}" if exit_code >= 0 else f"was ended by signal {-exit_code}"
