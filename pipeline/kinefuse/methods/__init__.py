"""The two ways from a frame to labels. Each reads like the paper's Fig. 1."""
