"""A Dask cluster, and what can go wrong with one in plain words."""

import contextlib
import logging
import pickle
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future
from typing import Any

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import KinefuseError, UsageError

TIMEOUT = 10  # seconds
_COUNT_WORKERS_EVERY = 2.0  # seconds


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError("--cluster needs Dask: pip install 'dask[distributed]'") from None
        logging.getLogger("distributed.client").disabled = True  # it logs tracebacks of what we report
        self._name, self.death = public_name(address), distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=TIMEOUT, set_as_default=False)
        except OSError, ValueError:
            raise KinefuseError(f"{self._name}: no Dask scheduler answers there; check the address") from None
        self._executor = self._client.get_executor(pure=False)
        self._counted_at, self._waiting = 0.0, False

    def submit(self, work: Callable[[Any], Any], unit: object) -> Future[Any]:
        """A scheduler unpickles its tasks. This one holds bytes, so only the workers need kinefuse."""

        def task(job: bytes) -> Any:
            function, argument = pickle.loads(job)
            return function(argument)

        task.__name__ = getattr(work, "__name__", "cut")  # for the dashboard
        if self._client.status != "running":
            raise self._lost()
        future: Future[Any] = self._executor.submit(task, pickle.dumps((work, unit)))
        return future

    def check(self, futures: Iterable[Future[Any]]) -> None:
        """Raise if the work cannot be done here, and say so if it has to wait."""
        for future in filter(Future.done, futures):
            if future.cancelled() or isinstance(future.exception(), CancelledError):
                raise self._lost()
            error = future.exception()
            if isinstance(error, ImportError | AttributeError | pickle.UnpicklingError):
                raise KinefuseError(f"{self._name}: a worker lacks this kinefuse ({error}); install it there")
        if self._client.status != "running":
            raise self._lost()
        if time.monotonic() - self._counted_at > _COUNT_WORKERS_EVERY:
            self._counted_at = time.monotonic()
            try:
                idle = not self._client.nthreads(callback_timeout=6 * TIMEOUT)
            except OSError, RuntimeError, AttributeError, CancelledError:
                raise self._lost() from None
            if idle and not self._waiting:
                logging.getLogger("kinefuse").warning("%s has no workers; waiting for one", self._name)
            self._waiting = idle

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=2)

    def _lost(self) -> KinefuseError:
        return KinefuseError(
            f"{self._name}: the Dask scheduler has gone; the same command carries on when it is back"
        )
