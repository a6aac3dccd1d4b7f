"""Splits by plot, and the choice of calibration trees."""
