"""Joins a source, the segmenter and the outputs, each on a thread of its own."""
