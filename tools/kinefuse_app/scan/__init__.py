"""Finds what moved in long footage: cheaply where it is quiet, in parallel, and resumably."""
