"""Keeps Ctrl-C from crashing a kernel.

numba runs Python code as it hands a kernel's arrays back. A signal that came during the kernel raises there,
where nothing checks for it, and the process dies. So its handler is put off until the kernel has returned.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, SimpleNamespace

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, name)]
state = SimpleNamespace(deferring=False, compiling=0)  # compiling is too long to wait for, and safe to stop


def are_harmless() -> bool:
    """Handlers run on the main thread alone."""
    return state.deferring or threading.current_thread() is not threading.main_thread()


@contextmanager
def signals_deferred() -> Iterator[None]:
    """It takes some 50 microseconds, so it goes round a whole frame's kernels where it can."""
    if are_harmless():
        yield
        return
    handlers = {number: handler for number in _SIGNALS if callable(handler := signal.getsignal(number))}
    caught: list[int] = []

    def defer(number: int, frame: FrameType | None) -> None:
        if state.deferring and not state.compiling:
            caught.append(number)
        else:
            handlers[number](number, frame)

    try:
        state.deferring = True
        for number in handlers:
            signal.signal(number, defer)
        yield
    finally:
        state.deferring = False
        for number, handler in handlers.items():
            if signal.getsignal(number) is defer:  # a handler that ran may have set another
                signal.signal(number, handler)
        for number in caught:
            handlers[number](number, None)
