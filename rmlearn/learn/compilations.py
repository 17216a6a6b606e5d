"""A first run compiles its searches. Meanwhile the clocks stand still, and no worker is killed or does the same work.

Before it compiles a function, a worker asks the main process for its turn, and afterwards it says that it is done.
"""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from rmlearn.learn.budget import compiling

_SECONDS_BETWEEN_LOOKS = 0.03

_main_process: Connection | None = None
_turns: dict[str, threading.Lock] = {}


def ask_for_turns(main_process: Connection) -> None:
    """From now on, in this worker."""
    global _main_process
    _main_process = main_process


@contextmanager
def compilation(function: str) -> Iterator[None]:
    """The block compiles the function of that name, and writes it to the cache."""
    main_process = None if compiling.is_running else _main_process  # A function's turn serves for its callees too.
    with compiling.running():
        if main_process is not None:
            main_process.send(function)
            main_process.recv()
        try:
            yield
        finally:
            if main_process is not None:
                gc.freeze()  # Looking through all that Numba has made would take a tenth as long as compiling did.
                main_process.send(None)


def give_a_turn(worker: Connection, is_over: Callable[[], bool]) -> None:
    """To a worker that has asked. Returns when it is done, or else when it `is_over` and is to be killed."""
    with compiling.running(), _turns.setdefault(worker.recv(), threading.Lock()):
        worker.send(None)
        while not (worker.poll(_SECONDS_BETWEEN_LOOKS) or is_over()):
            pass
        if worker.poll():
            worker.recv()
