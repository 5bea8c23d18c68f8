"""The samplers against SciPy, against their specification, and across backends."""
