"""Work for another process, which cannot import a test module."""

import os
import time

from dendrofit import progress


def stall():
    progress.report(str(os.getpid()))
    time.sleep(600)
