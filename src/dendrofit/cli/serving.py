"""The command that opens the local web page."""

import threading
from importlib.util import find_spec
from typing import Annotated
lazy import webbrowser

import typer

from dendrofit.errors import DendrofitError
lazy from dendrofit.app.serving import serve


def app(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port.", show_default="any free one")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Open a page that does all this without commands. It runs on this computer and sends nothing anywhere."""
    if find_spec("shiny") is None:
        raise DendrofitError('The page needs Shiny. Install it with: pip install "shiny>=1.8"')

    def announce(address: str) -> None:
        print(f"The page is at {address} (press Ctrl+C here to stop it).", flush=True)
        if browser:  # opening some browsers returns only when they close
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(port, announce)
