"""The errors that the library raises about sources and outputs."""

from kinefuse_stream.errors import KinefuseError, OutputError, SourceError, UsageError

__all__ = ["KinefuseError", "OutputError", "SourceError", "UsageError"]
