"""The option that sends a command's work to a Dask cluster."""

from typing import Annotated

import typer

Address = Annotated[
    str | None,
    typer.Option(
        "--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers do the work.", show_default="this computer"
    ),
]
