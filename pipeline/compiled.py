"""The two ways in which kernels are compiled."""

import functools
import logging
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, cast

# Spinning OpenMP workers starve the decoder and the encoder. libgomp reads this as it loads.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import numba
from numba.core import event

P = ParamSpec("P")
R = TypeVar("R")

WORTH_SHARING = 100_000  # pixels; for fewer, waking a second thread takes longer than it saves

prange: Callable[[int], Iterable[int]] = numba.prange

# numba's workqueue layer, the only one on some systems, aborts if two threads enter it at once.
_one_caller = threading.Lock()
# Only explicit prange loops: parallelising array expressions too would triple the compile time.
_ARRAY_PASSES = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")


def _compile(function: Callable[P, R], **options: Any) -> Callable[P, R]:
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", fastmath=True, **options)
    try:
        return cast(Callable[P, R], jit(cache=True)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Callable[P, R], jit()(function))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a serial kernel, callable from Python and from other kernels."""
    return _compile(function)


def parallel_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel whose `prange` loops run on all cores, callable from any Python thread."""
    compiled = _compile(function, parallel=dict.fromkeys(_ARRAY_PASSES, False))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _one_caller:
            return compiled(*args, **kwargs)

    return call


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("kinefuse."):
            self.said = True
            logging.getLogger("kinefuse").info("compiling kernels; later runs start at once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
