"""Tensor math against NumPy, SciPy and the C library."""
