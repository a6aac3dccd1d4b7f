"""The command: parse, call one workflow, show the result. Numerical libraries load only inside a command."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from dendrofit.cli.stopping import stopping_tidily
from dendrofit.errors import DendrofitError, WorkerKilledError
from dendrofit.files import explained
lazy from dendrofit.cli.commands import app


def main() -> None:
    # The numerical libraries make a million long-lived objects, and scanning them took a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:  # a species name must not stop a run in a console that cannot show it
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    with stopping_tidily():
        try:
            _run()
        except (DendrofitError, WorkerKilledError) as error:
            sys.exit(f"Error: {error}")
        except MemoryError:
            sys.exit("Error: This computer ran out of memory. Close other programs, or split the file by plots.")
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            sys.exit(1)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            sys.exit(f"Error: {place}{explained(error, 'Check the disk, and run this again.')}")


def _run() -> None:
    try:
        app(prog_name="dendrofit")
    finally:
        _flush()


def _flush() -> None:
    """Standard output may be a file on a full disk, which Python would find only as it exits."""
    try:
        sys.stdout.flush()
    except OSError as error:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise type(error)(error.errno, error.strerror, "standard output") from error
