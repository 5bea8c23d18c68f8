"""Generates the bindings' op methods from the registry of a built libndforge."""
