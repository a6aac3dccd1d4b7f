"""Equations: a safe parser, exact derivatives, the catalogue and starting values."""
