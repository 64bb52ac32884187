"""Runs units of work on local processes or on a Dask cluster, behind one interface."""

import contextlib
import itertools
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait

import cv2

from kinefuse.runner.bounded_queue import WAKE_EVERY
from kinefuse_app.scan.cluster import Cluster
from kinefuse_stream.errors import KinefuseError

MOST_ON_WINDOWS = 61  # processes in a pool
CLUSTER_BACKLOG = 1000  # units handed to a scheduler at once
LONE_ATTEMPTS = 2


class WorkerError(KinefuseError):
    """A unit of work killed every worker that it was given to."""


class Workers:
    def __init__(self, jobs: int, cluster: str | None) -> None:
        self._jobs = min(jobs, MOST_ON_WINDOWS) if sys.platform == "win32" else jobs
        self._cluster = Cluster(cluster) if cluster else None
        self._deaths = (self._cluster.death,) if self._cluster else (BrokenExecutor,)
        self._pool = None if cluster else self._new_pool()

    def each[Unit, Outcome](
        self, work: Callable[[Unit], Outcome], units: Iterable[Unit]
    ) -> Iterator[tuple[Unit, Outcome | WorkerError]]:
        """Outcomes as they come. What a dying worker took with it is run again alone, to find the culprit."""
        waiting, suspects = iter(units), deque[Unit]()
        running: dict[Future[Outcome], Unit] = {}
        backlog = CLUSTER_BACKLOG if self._cluster else 2 * self._jobs
        while True:
            for unit in itertools.islice(waiting, 0 if suspects else backlog - len(running)):
                running[self._submit(work, unit)] = unit
            if not running and not suspects:
                return
            for future in self._finished(running):
                unit = running.pop(future)
                if isinstance(future.exception(), self._deaths):
                    suspects.append(unit)
                else:
                    yield unit, future.result()
            while suspects and not running:
                unit = suspects.popleft()
                yield unit, self._alone(work, unit)

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        if self._pool:
            for child in multiprocessing.active_children():
                child.kill()  # what they were doing is of no more use
            self._pool.shutdown(cancel_futures=True)

    def _alone[Unit, Outcome](self, work: Callable[[Unit], Outcome], unit: Unit) -> Outcome | WorkerError:
        for _ in range(LONE_ATTEMPTS):
            (future,) = self._finished([self._submit(work, unit)])
            with contextlib.suppress(*self._deaths):
                return future.result()
        return WorkerError("reading it killed a worker, time after time")

    def _finished[Outcome](self, futures: Collection[Future[Outcome]]) -> set[Future[Outcome]]:
        while True:
            done = wait(futures, WAKE_EVERY, FIRST_COMPLETED).done
            if self._cluster:
                self._cluster.check(futures)
            if done:
                return done

    def _submit[Unit, Outcome](self, work: Callable[[Unit], Outcome], unit: Unit) -> Future[Outcome]:
        if self._cluster:
            return self._cluster.submit(work, unit)
        if self._pool:
            with contextlib.suppress(BrokenExecutor):
                return self._pool.submit(work, unit)
        self._pool = self._new_pool()
        return self._pool.submit(work, unit)

    def _new_pool(self) -> ProcessPoolExecutor:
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
