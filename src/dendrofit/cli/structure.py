"""The options that spell out a curve's structure or a search, and what they mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from dendrofit.cli.cluster import Address
from dendrofit.cli.groups import option
from dendrofit.cli.options import assignments, listed
from dendrofit.errors import ModelError
lazy from dendrofit.models.contract import Model
lazy from dendrofit.models.correction import CorrectionFactor
lazy from dendrofit.models.curve import Curve
lazy from dendrofit.models.defaults import MixedByPlot
lazy from dendrofit.models.parts import CORRELATIONS, VARIANCES, Correlation, Random, Variance

_part_of = partial(option, panel="A curve's structure (chosen for you unless given)")
_of_search = partial(option, panel="Search")


@dataclass(frozen=True)
class Structure:
    random: Annotated[
        list[str] | None,
        _part_of("Random parameters, as a,c (by plot) or a,c:COLUMN; or none. Repeat to nest: a:plot, a,c:plot/tree."),
    ] = None
    diagonal: Annotated[bool, _part_of("Make the random effects uncorrelated.", "--diagonal")] = False
    recurring: Annotated[bool, _part_of("Keep the outermost groups' effects, as for species.", "--recurring")] = False
    variance: Annotated[
        str, _part_of("power, exponential or constant-power, with :COLUMN (else the fitted value); or none.")
    ] = ""
    correlation: Annotated[
        str, _part_of("ar1, arma11 or compound-symmetry, with :TIME (else row order) and :SERIES; or none.")
    ] = ""
    vary: Annotated[list[str] | None, _part_of("Make a parameter linear in columns, as a:species,factor(site).")] = None
    start: Annotated[str, _part_of("Starting values, as a=25,b=0.05. Never needed.")] = ""
    reml: Annotated[bool, _part_of("Fit by restricted maximum likelihood.", "--reml")] = False
    correction_factor: Annotated[
        bool, _part_of("Calibrate by a correction factor, with no random effects.", "--correction-factor")
    ] = False

    def variances(self) -> list[Variance | None]:
        return [_part(each, VARIANCES, "--variance", 1) for each in listed(self.variance) or ["none"]]

    def correlations(self) -> list[Correlation | None]:
        return [_part(each, CORRELATIONS, "--correlation", 2) for each in listed(self.correlation) or ["none"]]

    def specification(self, equation: str, covariates: Sequence[str], breast_height: float) -> Model:
        if equation == "stand":
            raise ModelError("The stand model takes no curve's options. Name an equation with --model.")
        (variance, *others), (correlation, *further) = self.variances(), self.correlations()
        if others or further:
            raise ModelError("Lists of variances or correlations need --search.")
        if (self.diagonal or self.recurring) and not self.random:
            raise ModelError("--diagonal and --recurring need --random.")
        settings: dict[str, Any] = {"start": assignments(self.start), "breast_height": breast_height, "reml": self.reml}
        curve = Curve("naslund" if equation == "auto" else equation, covariates=self._covariates(), **settings)
        errors: dict[str, Any] = {"variance": variance, "correlation": correlation}
        if not (self.random or self.correction_factor):
            return MixedByPlot(curve, covariates, errors={name: x for name, x in errors.items() if getattr(self, name)})
        if covariates:
            raise ModelError("With a structure of your own, put covariates on a parameter with --vary.")
        curve = replace(curve, random=self._levels(), **errors)
        return CorrectionFactor(curve) if self.correction_factor else curve

    def _levels(self) -> list[Random]:
        given = sorted((x.partition(":") for x in self.random or () if x != "none"), key=lambda x: x[2].count("/"))
        return [
            Random(
                listed(names), by or "plot", "diagonal" if self.diagonal else "general", self.recurring and not depth
            )
            for depth, (names, _, by) in enumerate(given)
        ]

    def _covariates(self) -> dict[str, list[str]]:
        covariates: dict[str, list[str]] = {}
        for name, _, columns in (text.partition(":") for text in self.vary or ()):
            if not listed(columns):
                raise ModelError("--vary takes a parameter and columns, as a:species,elevation.")
            covariates.setdefault(name.strip(), []).extend(listed(columns))
        return covariates


@dataclass(frozen=True)
class SearchOptions:
    search: Annotated[
        bool,
        _of_search(
            "Try every subset of random parameters, and keep the best. --model, --variance and --correlation then "
            "take lists (of formulas, with ;). --model also takes simple, generalized, growth and height_growth.",
            "--search",
        ),
    ] = False
    levels: Annotated[str, _of_search("Levels to try, as plot,tree,plot/tree. Default: all that apply.")] = ""
    criterion: Annotated[str, _of_search("aic (the default) or bic.")] = "aic"
    table: Annotated[str, _of_search("Where to write every candidate: .csv, .xlsx or .parquet.")] = ""
    workers: Annotated[int | None, _of_search("Processes to use. Default: all cores.")] = None
    address: Address = None


def _part(text: str, kinds: Mapping[str, Any], flag: str, most_columns: int) -> Any:
    kind, *columns = text.split(":", most_columns)
    if kind not in (*kinds, "none"):
        raise ModelError(f"{flag} is one of {', '.join(kinds)} or none, not {kind!r}.")
    if kind == "none":
        return None
    return kinds[kind](*(column or None for column in columns)) if any(columns) else kinds[kind]()
