"""Trains the likelihood network, on real and synthetic clips run through the product's own loop."""
