"""The motion field x0."""
