"""The ways in which loops are compiled. In all of them, float literals and constants are float32."""

import functools
import inspect
import logging
import os
import re
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

# Spinning OpenMP workers starve the decoder and the encoder. libgomp reads this as it loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import numba
import numpy as np
from numba.core import event

from kinefuse.kernels.compiler import compiler_options

P = ParamSpec("P")
R = TypeVar("R")

WORTH_SHARING = 100_000  # pixels; for fewer, waking a second thread takes longer than it saves
BATCHES = 8  # that a parallel loop is cut into; enough to keep the threads evenly loaded

prange: Callable[[int], Iterable[int]] = numba.prange
# Casts that keep a loop in 32 bits, where it vectorises. To the type checker their results are plain numbers.
f32, i32 = cast(Callable[[Any], float], np.float32), cast(Callable[[Any], int], np.int32)

# numba's workqueue layer, the only one on some systems, aborts if two threads enter it at once.
_one_caller = threading.Lock()
# Only explicit prange loops: parallelising array expressions too would triple the compile time.
_ARRAY_PASSES = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")
_OPTIONS = compiler_options(float)


def kernel(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Compile a function for Python to call, and cache it."""
    jit = functools.partial(numba.njit, nogil=True, **_OPTIONS, **options)
    try:
        # numba files the code by name, and renews it only when the kernel's own file changes.
        function.__qualname__ += f"_{_source_digest(function.__module__):08x}"
        return cast(Callable[P, R], jit(cache=True)(function))
    except (OSError, RuntimeError):  # no source, or no writable cache folder
        return cast(Callable[P, R], jit()(function))


@functools.cache
def _source_digest(module: str) -> int:
    """It changes with the module, and with any of ours that it imports."""
    source = inspect.getsource(sys.modules[module])
    imported = re.findall(r"^from (kinefuse\S+) import", source, re.MULTILINE)
    return zlib.crc32(f"{source}{[_source_digest(name) for name in imported]}".encode())


def is_cached(compiled: Any) -> bool:
    """Whether a kernel is on disk. One with nowhere to be kept counts as that: no other process can help."""
    folder, python = compiled.stats.cache_path, "py{}{}".format(*sys.version_info)
    return not folder or any(Path(folder).glob(f"*{compiled.__qualname__}-*.{python}*.nbi"))


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function for kernels to call. Called from Python, it runs as Python."""
    return cast(Callable[P, R], numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that is thin or has one caller. It is pasted in, which spares compiling it twice."""
    return cast(Callable[P, R], numba.njit(function, inline="always", **_OPTIONS))


def parallel_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel whose `prange` loops run on all cores, callable from any Python thread."""
    compiled = kernel(function, parallel=dict.fromkeys(_ARRAY_PASSES, False))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _one_caller:
            return compiled(*args, **kwargs)

    return call


@helper
def share_of(batch: int, count: int) -> tuple[int, int]:
    """Where one of the BATCHES starts and stops, among `count` rows or tiles."""
    number = i32(batch)  # prange counts in unsigned numbers
    return number * count // BATCHES, (number + 1) * count // BATCHES


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    """Says nothing of a small kernel that is compiled alone, as for a first use of some output."""

    said, began = False, 0.0

    def on_start(self, started: Any) -> None:
        if self.said or not started.data["dispatcher"].__module__.startswith("kinefuse."):
            return
        self.began = self.began or time.monotonic()
        self.said = time.monotonic() - self.began > 1
        if self.said:
            logging.getLogger("kinefuse").info("compiling kernels; later runs will not need to")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
