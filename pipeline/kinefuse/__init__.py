"""Real-time motion segmentation on a CPU, for fixed and moving cameras."""

# numba takes a second to import, which `kinefuse --help` should not wait for.
lazy from kinefuse.errors import KinefuseError, OutputError, SourceError, UsageError
lazy from kinefuse.fusion.vote import fuse
lazy from kinefuse.objects.events import Event
lazy from kinefuse.objects.observation import Object
lazy from kinefuse.refinement import refine
lazy from kinefuse.result import Result
lazy from kinefuse.runner.segmenting import segment
lazy from kinefuse.segmenter import Segmenter
lazy from kinefuse.version import __version__

__all__ = [
    "Event",
    "KinefuseError",
    "Object",
    "OutputError",
    "Result",
    "Segmenter",
    "SourceError",
    "UsageError",
    "__version__",
    "fuse",
    "refine",
    "segment",
]
