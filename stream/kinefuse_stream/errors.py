"""The errors that users see. Each message names the cause and, where there is one, the remedy."""


class KinefuseError(Exception):
    """Base of the errors that kinefuse raises about sources and outputs."""


class SourceError(KinefuseError, OSError):
    """The source cannot be read."""


class OutputError(KinefuseError, OSError):
    """An output cannot be written."""


class UsageError(KinefuseError, ValueError):
    """The request makes no sense as it stands."""
