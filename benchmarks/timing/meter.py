"""The time and memory of a process and all its descendants, watched from outside."""

import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

INTERVAL = 0.05  # seconds between looks. A process that ends takes up to this much of its CPU time with it
LEAST_TIME = 0.3  # seconds for which a quick job is repeated: CPU time is counted in hundredths


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of the summed resident sets, so pages that processes share count in each


def measure(pid, job, *, is_repeatable=False):
    """What the process `pid` and its descendants use while `job()` runs."""
    first, latest, peak, is_done = {}, {}, 0, threading.Event()

    def look(seconds):
        nonlocal peak
        resident = 0
        for process in family(pid):
            with suppress(psutil.Error):
                seconds[process.pid] = sum(process.cpu_times()[:2])
                resident += process.memory_info().rss
        peak = max(peak, resident)

    def watch():
        while not is_done.wait(INTERVAL):
            look(latest)

    look(first)
    watcher = threading.Thread(target=watch)
    watcher.start()
    began, repeats = time.perf_counter(), 0
    try:
        while not repeats or (is_repeatable and time.perf_counter() - began < LEAST_TIME):
            job()
            repeats += 1
        wall = time.perf_counter() - began
    finally:
        is_done.set()
        watcher.join()
    look(latest)
    cpu = sum(seconds - first.get(each, 0) for each, seconds in latest.items())
    return Cost(wall / repeats, cpu / repeats, peak / 1e6)


@contextmanager
def deadline(pid, seconds):
    """If the block outlasts `seconds`, kill the process and its descendants, and raise TimeoutError."""
    is_late = threading.Event()
    timer = threading.Timer(seconds, lambda: (is_late.set(), kill(pid)))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if is_late.is_set():
            raise TimeoutError(f"stopped after {seconds:g} s")


def kill(pid):
    for process in family(pid):
        with suppress(psutil.Error):
            process.kill()


def family(pid):
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []
