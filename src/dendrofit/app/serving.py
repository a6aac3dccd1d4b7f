"""The server, on this computer only."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from dendrofit.app import worker
from dendrofit.app.guard import Guard
from dendrofit.errors import DendrofitError
lazy from dendrofit.app.page import page

HOST = "127.0.0.1"


def serve(port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted, after telling `announce` the address. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise DendrofitError(f"Port {port} is taken or not allowed. Choose another, or leave out --port.") from error
    # However the user ends it, the server stops in order, and so deletes every upload.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with listener, suppress(KeyboardInterrupt):
        worker.prepare()  # first, so that the workers load their libraries while the page loads its own
        port = listener.getsockname()[1]
        # A browser puts background tabs to sleep, and a missed ping would end their sessions.
        config = uvicorn.Config(
            Guard(page(), port), log_level="warning", ws_ping_interval=None, timeout_graceful_shutdown=5
        )
        announce(f"http://{HOST}:{port}/")
        uvicorn.Server(config).run([listener])
