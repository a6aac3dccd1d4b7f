"""Nonlinear mixed-effects models on arrays and integer codes."""
