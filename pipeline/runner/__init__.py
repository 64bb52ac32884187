"""Joins a source, the segmenter and the outputs."""
