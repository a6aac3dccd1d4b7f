"""The options that spell out a curve's structure, and the parts that they mean."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dendrofit.cli.options import listed
from dendrofit.errors import ModelError

if TYPE_CHECKING:
    from dendrofit.models.parts import Random, Variance


def _option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Structure (chosen for you unless given)", show_default=False)


RandomOption = Annotated[
    list[str] | None, _option("Random parameters, as a,c or a,c:COLUMN (by plot if no column is named), or none.")
]
Diagonal = Annotated[bool, _option("Make the random effects uncorrelated.")]
VarianceOption = Annotated[
    str | None, _option("power, exponential or constant-power, with :COLUMN (the fitted value if none); or constant.")
]
Start = Annotated[str, _option("Starting values, as a=25,b=0.05. Never needed.")]


def random_levels(texts: list[str], diagonal: bool) -> "list[Random]":
    from dendrofit.models.parts import Random

    return [
        Random(listed(names), by or "plot", "diagonal" if diagonal else "general")
        for names, _, by in (text.partition(":") for text in texts if text != "none")
    ]


def variance_function(text: str | None) -> "Variance | None":
    from dendrofit.models.parts import FITTED, VARIANCES

    kind, _, column = (text or "constant").partition(":")
    if kind not in (*VARIANCES, "constant"):
        raise ModelError(f"--variance is one of {', '.join(VARIANCES)} or constant, not {kind!r}.")
    return VARIANCES[kind](column or FITTED) if kind in VARIANCES else None
