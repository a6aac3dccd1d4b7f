"""Models: frozen specifications whose fits predict, calibrate, simulate and save."""
