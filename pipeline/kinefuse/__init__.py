"""Real-time motion segmentation on a CPU, for fixed and moving cameras."""

import lazy_loader

# The names are in __init__.pyi. numba takes a second to import, which `kinefuse --help` should not wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
