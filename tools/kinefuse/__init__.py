"""Real-time motion segmentation on a CPU, for fixed and moving cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinefuse.stream.errors import KinefuseError, OutputError, SourceError, UsageError

if TYPE_CHECKING:
    from kinefuse.pipeline.fusion.refine import refine
    from kinefuse.pipeline.fusion.vote import fuse
    from kinefuse.pipeline.objects.events import Event
    from kinefuse.pipeline.result import Object, Result
    from kinefuse.pipeline.runner.segmenting import segment
    from kinefuse.pipeline.segmenter import Segmenter

__all__ = [
    "Event",
    "KinefuseError",
    "Object",
    "OutputError",
    "Result",
    "Segmenter",
    "SourceError",
    "UsageError",
    "fuse",
    "refine",
    "segment",
]

# Imported on first use: numba takes a second, which `kinefuse --help` should not wait for.
_HOMES = {
    "Event": "objects.events",
    "Object": "result",
    "Result": "result",
    "Segmenter": "segmenter",
    "fuse": "fusion.vote",
    "refine": "fusion.refine",
    "segment": "runner.segmenting",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("kinefuse")
        if name not in _HOMES:
            raise AttributeError(f"module 'kinefuse' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"kinefuse.pipeline.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
