"""Speed and accuracy benchmarks, and the baselines they compare with."""
