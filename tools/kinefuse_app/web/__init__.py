"""The browser view of a run."""
