"""The ways in which loops are compiled, all by numba's documented API."""

import functools
import logging
import os
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, cast

# Spinning OpenMP workers starve the decoder and the encoder. libgomp reads this as it loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import numba
import numpy as np
from numba import extending
from numba.core import event

from kinefuse.kernels import signals

WORTH_SHARING = 100_000  # pixels; for fewer, waking a second thread takes longer than it saves
BATCHES = 8  # that a parallel loop is cut into; enough to keep the threads evenly loaded
OPTIONS = {"error_model": "numpy", "fastmath": True, "no_cfunc_wrapper": True}

prange: Callable[[int], Iterable[int]] = numba.prange
# Casts that keep a loop in 32 bits, where it vectorises. To the type checker their results are plain numbers.
f32, i32 = cast(Callable[[Any], float], np.float32), cast(Callable[[Any], int], np.int32)

# numba's workqueue layer, the only one on some systems, aborts if two threads enter it at once.
_one_caller = threading.Lock()
_NOTHING = nullcontext()
# Only explicit prange loops: parallelising array expressions too would triple the compile time.
_ARRAY_PASSES = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")


class _Kernel:
    def __init__(
        self, function: Callable[..., Any], lock: AbstractContextManager[Any], **options: Any
    ) -> None:
        # numba files the code by name, and renews it only when the kernel's own file changes.
        function.__qualname__ += f"_{_source_digest():08x}"
        jit, self._lock = functools.partial(numba.njit, function, nogil=True, **OPTIONS, **options), lock
        try:
            self.compiled = jit(cache=True)
        except RuntimeError:  # no source, or no writable cache folder
            self.compiled = jit()

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _NOTHING if signals.are_harmless() else signals.signals_deferred(), self._lock:
            return self.compiled(*arguments, **keywords)


extending.typeof_impl.register(_Kernel, lambda kernel, _: numba.typeof(kernel.compiled))


@functools.cache
def _source_digest() -> int:
    """Of every module that speaks of kernels, since one kernel takes in the code and constants of others."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"kernels" in source))


def kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function for Python and other kernels to call, and cache it."""
    return _Kernel(function, _NOTHING)


def parallel_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel whose `prange` loops run on all cores, callable from any Python thread."""
    return _Kernel(function, _one_caller, parallel=dict.fromkeys(_ARRAY_PASSES, False))


def helper[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A function for kernels to call. Called from Python, it runs as Python."""
    return cast(Callable[P, R], extending.register_jitable(**OPTIONS)(function))


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A helper that is thin or has one caller. It is pasted in, which spares compiling it twice."""
    return cast(Callable[P, R], numba.njit(function, inline="always", **OPTIONS))


def is_cached(kernel: Any) -> bool:
    """Whether it is on disk. One with nowhere to be kept counts as that: no other process can help."""
    folder, python = kernel.compiled.stats.cache_path, "py{}{}".format(*sys.version_info)
    return not folder or any(Path(folder).glob(f"*{kernel.compiled.__qualname__}-*.{python}*.nbi"))


@helper
def share_of(batch: int, count: int) -> tuple[int, int]:
    """Where one of the BATCHES starts and stops, among `count` rows or tiles."""
    number = i32(batch)  # prange counts in unsigned numbers
    return number * count // BATCHES, (number + 1) * count // BATCHES


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Says nothing of a small kernel that is compiled alone, as for a first use of some output."""

    said, began = False, 0.0

    def on_start(self, started: Any) -> None:
        signals.state.compiling += threading.current_thread() is threading.main_thread()
        if self.said or not started.data["dispatcher"].__module__.startswith("kinefuse."):
            return
        self.began = self.began or time.monotonic()
        self.said = time.monotonic() - self.began > 1
        if self.said:
            logging.getLogger("kinefuse").info("compiling kernels; later runs will not need to")

    def on_end(self, ended: Any) -> None:
        signals.state.compiling -= threading.current_thread() is threading.main_thread()


event.register("numba:compile", _CompileListener())
