"""Runs one feature's job in a process of its own, so that it can be watched and stopped.

Each line of input is a case's file, for which to prepare, or "run". Each is answered with the line "finished".
"""

import sys
from pathlib import Path

from timing.features import FEATURES
from timing.inputs import Case

if __name__ == "__main__":
    feature, interface = sys.argv[1:]
    for request in map(str.strip, sys.stdin):
        if request != "run":
            job = FEATURES[feature].ways[interface](Case(Path(request)))
        else:
            job()
        print("\nfinished", flush=True)
