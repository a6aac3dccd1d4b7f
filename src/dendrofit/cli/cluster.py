"""The option that sends a command's work to a Dask cluster."""

from contextlib import AbstractContextManager
from typing import Annotated

import typer

Address = Annotated[
    str | None,
    typer.Option(
        "--cluster", metavar="ADDRESS", help="A Dask scheduler whose workers do the work.", show_default="this computer"
    ),
]


def cluster(address: str | None) -> AbstractContextManager[None]:
    """`parallel.cluster`, which loads NumPy and so is imported only once a command runs."""
    from dendrofit import parallel

    return parallel.cluster(address)
