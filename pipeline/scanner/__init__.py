"""Finds the events in long footage, in parallel and resumably."""
