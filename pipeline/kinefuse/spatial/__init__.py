"""The spatial classes r of one frame."""
