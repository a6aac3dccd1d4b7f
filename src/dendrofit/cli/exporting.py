"""The command that writes a model as code."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.errors import OutputError
from dendrofit.files import check_outputs, staged


class Target(StrEnum):
    r = "r"
    python = "python"
    excel = "excel"


def export(
    model: Annotated[Path, typer.Argument(help="A model that `dendrofit fit` saved.", metavar="MODEL")],
    to: Annotated[Target, typer.Option(case_sensitive=False, help="A function in R or Python, or a formula.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A text file to write.", show_default="standard output")
    ] = None,
) -> None:
    """Write a curve or network as code that runs without dendrofit."""
    if output:
        check_outputs([output], [model])
        if output.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx", ".ods"):
            raise OutputError(f"An export is text, not a table like {output.name}. End the name in .R, .py or .txt.")
    code = dn.export(dn.load(model), to.value).encode()
    if not output:
        sys.stdout.buffer.write(code)  # A console's own encoding could change a level's letters.
        return
    with staged(output) as (draft,):
        draft.write_bytes(code)
    print(f"Wrote {output}.")
