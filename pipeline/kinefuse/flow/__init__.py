"""Optical flow between two frames, and the camera's share of it."""
