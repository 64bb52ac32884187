"""Markov random fields: Gaussian classes fitted by ICE, labels found by ICM."""
