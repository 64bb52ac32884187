"""Tells people and other programs what a camera sees."""
