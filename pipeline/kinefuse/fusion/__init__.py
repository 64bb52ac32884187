"""The K-nearest-neighbour fusion of r and x0."""
