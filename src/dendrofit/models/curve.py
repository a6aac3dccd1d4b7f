"""The specification of a nonlinear regression, with or without random effects."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import pairwise
from numbers import Real

import pandas as pd

from dendrofit.checks import require_breast_height
from dendrofit.equations.entry import Entry
from dendrofit.equations.equation import Equation, entry_for, resolve
from dendrofit.errors import ModelError
from dendrofit.inventory.table import Trees, as_frame, column, column_names
from dendrofit.models import estimation
from dendrofit.models.form import Form
from dendrofit.models.parts import Correlation, Factor, Random, Variance
from dendrofit.models.terms import learn_terms
from dendrofit.threads import one_thread
lazy from dendrofit.models.curve_fit import CurveFit


@dataclass(frozen=True)
class Curve:
    """An equation, by catalogue name or as "response ~ expression", and how its errors are structured.

    `covariates` makes parameters linear in columns: {"a": ["species", "elevation"]}. `start` is never needed; a
    complete one is tried first, as nlme would. `breast_height`, in m, stands for that name in the equation.
    """

    equation: str = "naslund"
    _: KW_ONLY
    random: Sequence[Random] = ()
    variance: Variance | None = None
    correlation: Correlation | None = None
    covariates: Mapping[str, Sequence[str | Factor]] = field(default_factory=dict, hash=False)
    start: Mapping[str, float] = field(default_factory=dict, hash=False)
    breast_height: float = 1.3
    reml: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.equation, str):
            raise ModelError(f"An equation is a name or a formula in a string, not {self.equation!r}.")
        random = (self.random,) if isinstance(self.random, Random) else tuple(self.random or ())
        for part, kind, example in (
            *((level, Random, "Random(['a'], by='plot')") for level in random),
            (self.variance, Variance | None, "Power('dbh')"),
            (self.correlation, Correlation | None, "AR1(time='age')"),
        ):
            if not isinstance(part, kind):
                raise ModelError(f"{part!r} stands where a part such as dendrofit.{example} belongs.")
        for name, kind, example in (
            ("covariates", Mapping | None, "{'a': ['species']}"),
            ("start", Mapping | None, "{'a': 25}"),
            ("breast_height", Real, "1.3"),
        ):
            if not isinstance(getattr(self, name), kind):
                raise ModelError(f"`{name}` is written like {example}, not {getattr(self, name)!r}.")
        covariates = {k: (v,) if isinstance(v, str | Factor) else tuple(v) for k, v in (self.covariates or {}).items()}
        object.__setattr__(self, "equation", entry.name if (entry := self.entry) else self.equation)
        object.__setattr__(self, "random", tuple(sorted(random, key=lambda level: len(level.columns))))
        object.__setattr__(self, "covariates", covariates)
        object.__setattr__(self, "start", {name: float(value) for name, value in (self.start or {}).items()})
        if not all(map(math.isfinite, self.start.values())):
            raise ModelError(f"Starting values must be finite, not {self.start}.")
        require_breast_height(self.breast_height)
        self._check_nesting()

    def _check_nesting(self) -> None:
        for outer, inner in pairwise(self.random):
            if not set(outer.columns) < set(inner.columns):
                raise ModelError(
                    f"Random effects by {outer.by!r} and by {inner.by!r} are not nested. Write the inner level with "
                    "the outer one, as in by='plot' and by='plot/tree'."
                )
            if inner.recurring and not outer.recurring:
                raise ModelError(f"Groups by {inner.by!r} can recur only if those by {outer.by!r} do.")
        if self.correlation and not (self.random or self.correlation.by):
            raise ModelError("Without random effects, a correlation needs `by` to name its series, such as by='tree'.")

    @property
    def entry(self) -> Entry | None:
        """The catalogue's entry, unless the equation was typed."""
        return entry_for(self.equation)

    @one_thread()
    def fit(self, trees: Trees, seed: int = 0) -> CurveFit:
        """Fit to every complete row, by maximum likelihood, or raise FitError. A curve has no use for the `seed`."""
        training = self.prepare(as_frame(trees))
        return CurveFit.of(self, training, *estimation.solve(training, self.entry, self.start))

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        equation = self.resolve(columns)
        covariates = (str(x) for xs in self.covariates.values() for x in xs)
        errors = Form(equation, (), tuple(self.random), self.variance, self.correlation).error_columns
        return equation.response, tuple(dict.fromkeys([*equation.variables, *covariates, *errors]))

    def resolve(self, columns: Sequence[str]) -> Equation:
        """The equation, with its names sorted against these columns."""
        named = [*(name for level in self.random for name in level.parameters), *self.covariates]
        equation = resolve(self.equation, self.breast_height, columns, {*named, *self.start})
        for name in (*named, *(name for name in self.start if name.split(".")[0] not in self.covariates)):
            if name not in equation.parameters:
                raise ModelError(f"{name!r} is not a parameter of the equation: {', '.join(equation.parameters)}.")
        return equation

    def prepare(self, frame: pd.DataFrame) -> estimation.Training:
        columns = column_names(frame)
        form = Form(self.resolve(columns), (), tuple(self.random), self.variance, self.correlation)
        for name in {name for level in self.random for name in level.columns}.difference(columns):
            column(frame, name)  # only a fit cannot do without
        rows = form.read(frame, with_response=True)
        if self.covariates:
            if (response := form.equation.response) in (str(x) for xs in self.covariates.values() for x in xs):
                raise ModelError(f"The response {response!r} cannot also be a covariate.")
            form = replace(form, terms=learn_terms(self.covariates, frame, rows.complete()))
            rows = form.read(frame, with_response=True)
        return estimation.prepare(form, rows, frame.index, self.reml)

    def __str__(self) -> str:
        parts = [self.equation]
        parts += [f"{name} by {'+'.join(map(str, columns))}" for name, columns in self.covariates.items()]
        parts += [f"random {level}" for level in self.random]
        parts += [f"variance {self.variance}"] if self.variance else []
        parts += [str(self.correlation)] if self.correlation else []
        return "; ".join(parts)
