"""Ctrl-C and requests to end: the command tidies up, and says that it stopped."""

import _thread
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
lazy from multiprocessing import active_children

from dendrofit.cli.status import say

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_LAST_SECONDS = 2.0  # for threads that are still calculating, once everything is tidy


@contextmanager
def stopping_tidily() -> Iterator[None]:
    """Each signal raises KeyboardInterrupt, which unwinds the command. Its status is then a shell's for that signal."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        warnings.simplefilter("ignore")  # libraries warn of the work that is dropped
        if not _is_unwinding() or len(received) > 2:  # a second Ctrl-C does not cut the tidying short; a third does
            raise KeyboardInterrupt

    def ignored(fault: Any) -> None:
        # A finaliser, or a callback from the compiler, cannot raise. So the interrupt is repeated just after it.
        if received and issubclass(fault.exc_type, KeyboardInterrupt):
            _later(0.01, _thread.interrupt_main, received[0])
        elif not received:
            hook(fault)

    # joblib's helper process tidies up after a command that is killed, and need not say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    hook, sys.unraisablehook = sys.unraisablehook, ignored
    handlers = {x: signal.signal(x, interrupt) for x in _SIGNALS if signal.getsignal(x) != signal.SIG_IGN}  # nohup
    try:
        yield
    except BaseException as error:  # libraries turn an interrupt into errors of their own
        if not received or (isinstance(error, SystemExit) and not error.code):
            raise
        _end_workers()
        cause = "Ctrl-C" if received[0] == signal.SIGINT else signal.Signals(received[0]).name
        say(f"Stopped by {cause}. No output was left half written.")
        _later(_LAST_SECONDS, os._exit, 128 + received[0])
        sys.exit(128 + received[0])
    finally:
        if not received:
            sys.unraisablehook = hook
            for number, handler in handlers.items():
                signal.signal(number, handler)


def _end_workers() -> None:
    for worker in active_children():
        worker.terminate()


def _is_unwinding() -> bool:
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt | SystemExit):
        error = error.__context__
    return error is not None


def _later(seconds: float, action: Callable[..., object], *arguments: object) -> None:
    timer = threading.Timer(seconds, action, arguments)
    timer.daemon = True
    timer.start()
