"""How kernels are compiled, and the small ones that several stages share."""
