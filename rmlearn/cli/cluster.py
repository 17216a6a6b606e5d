"""The connection to a Dask scheduler."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from rmlearn.model.errors import InputError

_SECONDS_TO_CONNECT = 5


@contextmanager
def cluster(address: str | None) -> Iterator[tuple[Executor | None, int | None]]:
    """The cluster's executor and how many jobs it can take at once, or neither if there is no address."""
    if address is None:
        yield None, None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In a clone of rmlearn, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            raise InputError(f"the Dask scheduler at {address} has no workers")
        # One more, for the search that stays in this process.
        yield client.get_executor(pure=False), threads + 1
