"""Limits that sources and the segmenter share. Nothing heavy is imported here."""

DEFAULT_FPS = 25  # for pictures, and frames without timestamps
MAX_PIXELS = 8192 * 8192
MAX_SIDE = 16384


def size_problem(width: int, height: int) -> str | None:
    if width * height <= MAX_PIXELS and max(width, height) <= MAX_SIDE:
        return None
    return f"a frame of {width}x{height} is past the limit of 8192x8192 pixels in all and {MAX_SIDE} a side"
