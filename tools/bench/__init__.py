"""Speed and accuracy benchmarks, and the baselines that they compare with."""
