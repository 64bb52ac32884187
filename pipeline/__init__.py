"""Arrays to labels, objects and events."""

if __name__ != "kinefuse.pipeline":
    # numba's cache records the module name, so a second name would break every later import.
    raise ImportError(f"import this package as kinefuse.pipeline, not as {__name__}")
