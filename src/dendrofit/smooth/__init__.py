"""Gaussian processes with grouped effects, on arrays and integer codes."""
