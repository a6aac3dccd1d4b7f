"""The parts of `benchmarks/speed.py`. To time something new, add a `Feature` to `features.py`."""
