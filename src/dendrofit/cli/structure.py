"""The options that spell out a curve's structure, and the parts that they mean."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dendrofit.cli.options import listed
from dendrofit.errors import ModelError

if TYPE_CHECKING:
    from dendrofit.models.parts import Correlation, Random, Variance


def _option(text: str, *names: str, panel: str = "Structure (chosen for you unless given)") -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


RandomOption = Annotated[
    list[str] | None,
    _option("Random parameters, as a,c (by plot) or a,c:COLUMN; or none. Repeat to nest: a:plot and a,c:plot/tree."),
]
Diagonal = Annotated[bool, _option("Make the random effects uncorrelated.", "--diagonal")]
Recurring = Annotated[bool, _option("Keep the outermost groups' effects for new data, as for species.", "--recurring")]
VarianceOption = Annotated[
    str, _option("power, exponential or constant-power, with :COLUMN (else the fitted value); or none.")
]
CorrelationOption = Annotated[
    str, _option("ar1, arma11 or compound-symmetry, with :TIME (else row order) and :SERIES; or none.")
]
Vary = Annotated[list[str] | None, _option("Make a parameter linear in columns, as a:species,elevation. Repeatable.")]
Start = Annotated[str, _option("Starting values, as a=25,b=0.05. Never needed.")]
Reml = Annotated[bool, _option("Fit by restricted maximum likelihood.", "--reml")]
Correction = Annotated[
    bool, _option("Calibrate by a correction factor, with no random effects.", "--correction-factor")
]

Search = Annotated[
    bool,
    _option(
        "Try every subset of random parameters, and keep the best. --model, --variance and --correlation then take "
        "lists; --model also takes simple, generalized, growth and height_growth.",
        "--search",
        panel="Search",
    ),
]
Levels = Annotated[str, _option("Levels to try, as plot,tree,plot/tree. Default: all that apply.", panel="Search")]
CriterionOption = Annotated[str, _option("aic (the default) or bic.", panel="Search")]
Table = Annotated[str, _option("Where to write every candidate: .csv, .xlsx or .parquet.", panel="Search")]


def random_levels(texts: list[str], diagonal: bool, recurring: bool) -> "list[Random]":
    from dendrofit.models.parts import Random

    given = sorted((text.partition(":") for text in texts if text != "none"), key=lambda parts: parts[2].count("/"))
    return [
        Random(listed(names), by or "plot", "diagonal" if diagonal else "general", recurring and depth == 0)
        for depth, (names, _, by) in enumerate(given)
    ]


def variances(text: str) -> "list[Variance | None]":
    from dendrofit.models.parts import VARIANCES

    return [_part(each, VARIANCES, "--variance", 1) for each in listed(text or "none")]


def correlations(text: str) -> "list[Correlation | None]":
    from dendrofit.models.parts import CORRELATIONS

    return [_part(each, CORRELATIONS, "--correlation", 2) for each in listed(text or "none")]


def _part(text: str, kinds: Mapping[str, Any], option: str, most_columns: int) -> Any:
    kind, *columns = text.split(":", most_columns)
    if kind not in (*kinds, "none"):
        raise ModelError(f"{option} is one of {', '.join(kinds)} or none, not {kind!r}.")
    if kind == "none":
        return None
    return kinds[kind](*(column or None for column in columns)) if any(columns) else kinds[kind]()


def covariates(texts: list[str]) -> dict[str, list[str]]:
    pairs = [text.partition(":") for text in texts]
    if not all(columns for _, _, columns in pairs):
        raise ModelError("--vary takes a parameter and columns, as a:species,elevation.")
    return {
        name.strip(): [x for other, _, text in pairs if other == name for x in listed(text)] for name, _, _ in pairs
    }


def equations(text: str) -> list[str]:
    """Names are listed with commas; formulas, which may hold commas, with semicolons."""
    return listed(text, ";" if "~" in text or "=" in text else ",")
