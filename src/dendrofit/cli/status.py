"""Progress, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy from rich.console import Console
lazy from rich.text import Text

from dendrofit import progress

_QUIET_SECONDS = 3.0


def say(text: str) -> None:
    with suppress(OSError):  # a closed terminal or a full log must not stop the work, or the tidying
        print(text, file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """A spinner in a terminal; in a log, a line for compilation and otherwise one every few seconds."""
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting") as status, progress.listening(lambda x: status.update(Text(x))):
            yield
        return
    last, said = time.monotonic(), set()

    def log(activity: str) -> None:
        nonlocal last
        if activity not in said and (activity == progress.COMPILING or time.monotonic() > last + _QUIET_SECONDS):
            say(f"{activity} ...")
            last = time.monotonic()
            said.add(activity)

    with progress.listening(log):
        yield
