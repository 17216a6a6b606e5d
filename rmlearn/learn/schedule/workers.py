"""Running jobs side by side, in processes of their own or on an executor."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from rmlearn.learn.budget import Clock, Cost, measured
from rmlearn.learn.compilations import ask_for_turns, give_a_turn

_ATTEMPTS = 4
"""A job whose worker dies so often is the cause, most likely for want of memory."""
_SECONDS_BETWEEN_LOOKS = 0.03
_SECONDS_TO_HAND_IN = 0.4
_SECONDS_BETWEEN_ROLL_CALLS = 1.0
_SECONDS_FOR_A_ROLL_CALL = 0.5
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Job:
    """A search, and what to do with its result, which is None if it was lost or stopped."""

    name: str
    search: Callable[[], Any]
    """It can be pickled, and returns the same wherever and whenever it runs."""
    merge: Callable[[Any], object]
    is_local: bool = False
    """It runs in this process, because it holds a live solver."""
    needless_if: list[Callable[[], bool]] = field(default_factory=list)
    """Each may turn true while the round runs, but must then be the same at its end whatever the timing."""
    result: Any = None
    cost: Cost = field(default_factory=Cost)

    @property
    def unit(self) -> Callable[[], tuple[Any, Cost]]:
        """What is sent to a worker."""
        return partial(measured, self.search)

    def is_needless(self) -> bool:
        return any(condition() for condition in self.needless_if)


class _Process:
    """Each has an executor to itself, so that killing it costs one unit only."""

    def __init__(self) -> None:
        import loky

        self.pipe, self._its_end = multiprocessing.Pipe()
        arguments = os.getpid(), self._its_end
        self.executor = loky.ProcessPoolExecutor(1, initializer=_follow_parent, initargs=arguments, env=_ONE_THREAD)

    def kill(self) -> None:
        self.executor.shutdown(kill_workers=True)
        self.pipe.close()
        self._its_end.close()


class Workers:
    """Runs up to `jobs` at a time: on the given executor, or in processes that are started when first needed."""

    def __init__(self, jobs: int | None, executor: Executor | None) -> None:
        self._jobs, self._executor, self._clock = jobs, executor, Clock()
        self._idle: list[_Process] = []

    def run(self, jobs: Sequence[Job], clock: Clock) -> None:
        """Each job then has its result and its cost."""
        import loky

        self._clock, threads = clock, self._jobs or loky.cpu_count()
        # What a large cluster was to run at once must not all start on this computer.
        cores = threading.Semaphore(threads if self._executor is None else loky.cpu_count())
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(self._do, jobs, repeat(cores)))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    def _do(self, job: Job, cores: threading.Semaphore) -> None:
        """A unit gives the same result wherever it runs, so one that is lost is simply run again."""
        for attempt in range(_ATTEMPTS):
            if self._is_called_off(job):
                return
            if self._executor is not None and not job.is_local and attempt == 0:
                try:
                    job.result, job.cost = self._on_executor(self._executor, job)
                    return
                except Exception as error:
                    warnings.warn(f"the executor failed, so its work is done locally: {error!r}", RuntimeWarning, 2)
            # A worker of a multiprocessing pool may not start processes of its own.
            elif job.is_local or multiprocessing.current_process().daemon:
                job.result, job.cost = job.unit()
                return
            else:
                with cores, suppress(BrokenExecutor):
                    if not self._is_called_off(job):
                        job.result, job.cost = self._in_own_process(job)
                    return

    def _is_called_off(self, job: Job, grace: float = 0.0) -> bool:
        return self._clock.has_stopped(grace=grace) or job.is_needless()

    def _on_executor(self, executor: Executor, job: Job) -> tuple[Any, Cost]:
        future, next_roll_call = executor.submit(job.unit), 0.0
        try:
            while self._is_worth_waiting_for(future, job):
                if time.monotonic() > next_roll_call:
                    _require_workers(executor)
                    next_roll_call = time.monotonic() + _SECONDS_BETWEEN_ROLL_CALLS
            return future.result() if future.done() else (None, Cost())
        finally:
            future.cancel()

    def _in_own_process(self, job: Job) -> tuple[Any, Cost]:
        try:
            process = self._idle.pop()
        except IndexError:
            process = _Process()
        is_free = False
        try:
            with _ctrl_c_blocked():
                future = process.executor.submit(job.unit)
            while self._is_worth_waiting_for(future, job):
                if process.pipe.poll():
                    give_a_turn(process.pipe, lambda: future.done() or self._clock.interrupted.is_set())
            result = future.result() if future.done() else (None, Cost())
            is_free = future.done() and future.exception() is None
            return result
        finally:
            if is_free:
                self._idle.append(process)
            else:
                process.kill()

    def _is_worth_waiting_for(self, future: Future[Any], job: Job) -> bool:
        """After a short wait. Units know the deadline, and hand in their best when it comes."""
        is_pending = bool(wait([future], _SECONDS_BETWEEN_LOOKS).not_done)
        return is_pending and not self._is_called_off(job, _SECONDS_TO_HAND_IN)


def _require_workers(executor: Executor) -> None:
    """Dask leaves a future pending when its last worker is gone, and only the executor's client can tell."""
    if type(executor).__module__.startswith("distributed."):
        client = vars(executor)["_client"]
        # A scheduler that is slow to answer may only be busy.
        with suppress(TimeoutError):
            if not client.sync(client.nthreads, callback_timeout=_SECONDS_FOR_A_ROLL_CALL):
                raise BrokenExecutor("the Dask cluster has no workers left")


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A terminal sends Ctrl-C to every process. Those started in here never see it, and are stopped by us instead."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it unblocks the signal, so that must not happen in there.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(parent: int, pipe: Connection) -> None:
    """Exit when the command is gone, even if it was killed with no chance to tidy up."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    ask_for_turns(pipe)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
