"""Frames in, video and records out."""
