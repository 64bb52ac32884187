"""Runs units of work on local processes or on a Dask cluster, behind one interface."""

import contextlib
import itertools
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from typing import TypeVar

import cv2

from kinefuse_stream.address import public_name
from kinefuse_stream.errors import KinefuseError, UsageError

Unit = TypeVar("Unit")
Outcome = TypeVar("Outcome")

CLUSTER_TIMEOUT = 10  # seconds
CLUSTER_BACKLOG = 1000  # units handed to a scheduler at once
LONE_ATTEMPTS = 2


class WorkerDiedError(KinefuseError):
    """A unit of work killed every worker that it was given to."""


class Workers:
    def __init__(self, jobs: int, cluster: str | None) -> None:
        self._jobs, self._client = jobs, None
        self._deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)
        if cluster:
            try:
                import distributed
            except ImportError:
                raise UsageError("--cluster needs Dask: pip install 'dask[distributed]'") from None
            try:
                self._client = distributed.Client(cluster, timeout=CLUSTER_TIMEOUT, set_as_default=False)
            except (OSError, ValueError):
                raise KinefuseError(
                    f"{public_name(cluster)}: no Dask scheduler answers there; check the address"
                ) from None
            self._deaths = (distributed.KilledWorker,)
        self._executor = self._new_executor()

    def each(
        self, work: Callable[[Unit], Outcome], units: Iterable[Unit]
    ) -> Iterator[tuple[Unit, Outcome | WorkerDiedError]]:
        """Outcomes as they come. What a dying worker took with it is run again alone, to find the culprit."""
        waiting, suspects = iter(units), deque[Unit]()
        running: dict[Future[Outcome], Unit] = {}
        backlog = CLUSTER_BACKLOG if self._client else 2 * self._jobs
        while True:
            for unit in itertools.islice(waiting, 0 if suspects else backlog - len(running)):
                running[self._submit(work, unit)] = unit
            if not running and not suspects:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                unit = running.pop(future)
                if isinstance(future.exception(), self._deaths):
                    suspects.append(unit)
                else:
                    yield unit, future.result()
            while suspects and not running:
                unit = suspects.popleft()
                yield unit, self._alone(work, unit)

    def close(self) -> None:
        if self._client:
            self._client.close()
            return
        for child in multiprocessing.active_children():
            child.kill()  # what they were doing is of no more use
        self._executor.shutdown(cancel_futures=True)

    def _alone(self, work: Callable[[Unit], Outcome], unit: Unit) -> Outcome | WorkerDiedError:
        for _ in range(LONE_ATTEMPTS):
            with contextlib.suppress(*self._deaths):
                return self._submit(work, unit).result()
        return WorkerDiedError("reading it killed a worker, time after time")

    def _submit(self, work: Callable[[Unit], Outcome], unit: Unit) -> Future[Outcome]:
        try:
            return self._executor.submit(work, unit)
        except BrokenExecutor:
            self._executor = self._new_executor()
            return self._executor.submit(work, unit)

    def _new_executor(self) -> Executor:
        if self._client:
            executor: Executor = self._client.get_executor(pure=False)
            return executor
        # Not forked: OpenMP kills the child of a process that has used it.
        return ProcessPoolExecutor(self._jobs, multiprocessing.get_context("spawn"), _become_worker)


def _become_worker() -> None:
    """One thread to a worker, and no life after its parent's, however that ends."""
    os.environ["NUMBA_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if multiprocessing.current_process().name.endswith("-1"):  # one of them says that kernels are compiling
        logging.basicConfig(format="%(name)s: %(message)s")
        logging.getLogger("kinefuse").setLevel(logging.INFO)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
