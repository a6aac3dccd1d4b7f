"""Criteria, tests, cross-validation and selection."""
