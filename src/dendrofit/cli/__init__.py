"""The command: parse, call one workflow, show the result. Numerical libraries load only inside a command."""

import atexit
import gc
import sys

from dendrofit.cli.commands import app
from dendrofit.errors import DendrofitError


def main() -> None:
    # The numerical libraries make a million long-lived objects, and scanning them took a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:  # a species name must not stop a run in a console that cannot show it
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="dendrofit")
    except DendrofitError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: This computer ran out of memory. Close other programs, or split the file by plots.")
