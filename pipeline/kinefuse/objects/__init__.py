"""From labels to objects and events."""
