"""A specification that chooses among others, on no rows but those that it is fitted to."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from dendrofit.errors import FitError, ModelError
from dendrofit.evaluation.crossvalidation import cross_validate, needs_of
from dendrofit.evaluation.plan import DRAWS, Plan
from dendrofit.evaluation.refinement import Neighbourhood, OneMoreNode, Trial, best_of
from dendrofit.inventory.table import Trees, as_frame, numbers
from dendrofit.models.contract import Fit, Model
from dendrofit.models.network import Network
from dendrofit.models.stand import deriving_heights
from dendrofit.models.wrapping import Wrapping
from dendrofit.sampling import ByPlot, Design, NoTrees, RandomTrees, Split


@dataclass(frozen=True)
class Select:
    """The candidate with the least mean squared error in cross-validation, refitted to all the rows.

    The error is averaged over the `calibration` designs: by default no heights and, where plots have enough, three
    random ones. Among networks within a share `tie` of the least error, the fewest iterations win. `refine` proposes
    further candidates from the trials so far, until it has no new one.
    """

    candidates: Sequence[Model]
    _: KW_ONLY
    cv: Split = ByPlot(5)  # noqa: RUF009
    calibration: Sequence[Design] | None = None
    tie: float = 0.0
    refine: Callable[[Sequence[Trial]], Sequence[Model]] | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        candidates = tuple(self.candidates) if isinstance(self.candidates, list | tuple) else ()
        if not candidates or not all(hasattr(candidate, "needs") for candidate in candidates):
            raise ModelError("Select takes a list of specifications, such as [Curve('naslund'), Network(['dbh'])].")
        if not 0 <= self.tie < 1:
            raise ModelError(f"`tie` is a share of the least error, such as 0.01, not {self.tie!r}.")
        object.__setattr__(self, "candidates", candidates)
        if isinstance(self.calibration, list):
            object.__setattr__(self, "calibration", tuple(self.calibration))

    @staticmethod
    def grid(model: Any, values: dict[str, Sequence[Any]], **options: Any) -> Select:
        """`model` with every combination of its fields' `values`, as in {"hidden": [4, 8], "l2": [0, 1e-4]}."""
        for name, choices in values.items():
            if name not in getattr(model, "__dataclass_fields__", ()) or isinstance(choices, str):
                raise ModelError(f"A grid gives lists of values for fields of {type(model).__name__}; check {name!r}.")
        changes = (dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()))
        return Select([replace(model, **change) for change in changes], **options)

    @staticmethod
    def two_layers(
        network: Network,
        sizes: Sequence[int] = (3, 6, 9, 12),
        activations: Sequence[str] = ("logistic", "tanh"),
        reach: int = 2,
        **options: Any,
    ) -> Select:
        """A coarse grid over two layers' sizes and activations, then every pair of sizes within `reach` of the best."""
        values: dict[str, Sequence[Any]] = {
            "hidden": list(product(sizes, repeat=2)),
            "activation": list(product(activations, repeat=2)),
        }
        return Select.grid(network, values, **{"tie": 0.005, "refine": Neighbourhood(reach)} | options)

    @staticmethod
    def growing(network: Network, most: int = 20, patience: int = 2, **options: Any) -> Select:
        """The last hidden layer grown from one node, until `patience` more in a row bring no gain, or to `most`."""
        first = replace(network, hidden=(*network.hidden[:-1], 1))
        return Select([first], refine=OneMoreNode(most, patience), **options)

    @property
    def breast_height(self) -> float:
        return self.candidates[0].breast_height

    def needs(self, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        return needs_of([deriving_heights(candidate, columns) for candidate in self.candidates], columns)

    def fit(self, trees: Trees, seed: int = 0) -> SelectedFit:
        frame = as_frame(trees)
        columns = frame.columns.tolist()
        plan = Plan.of(frame, *self.needs(columns), self.cv, DRAWS, seed)
        plan = plan.under(self.calibration or plan.affordable([NoTrees(), RandomTrees(3)]))
        trials: list[Trial] = []
        batch, stage = list(self.candidates), 1
        while batch:
            trials += self._trials(batch, stage, plan)
            if all(trial.failure for trial in trials):
                raise FitError(f"No candidate could be validated. [{trials[0].model}]: {trials[0].failure}")
            tried = [trial.model for trial in trials]
            batch, stage = [x for x in (self.refine(trials) if self.refine else ()) if x not in tried], stage + 1
        best = best_of(trials, self.tie)
        notes = [f"Chosen from {len(trials)} candidates by cross-validation: [{best.model}]."]
        if failed := sum(bool(trial.failure) for trial in trials):
            notes.append(f"Candidates that failed in a fold could not be chosen ({failed}).")
        table = pd.DataFrame([x._asdict() | {"model": str(x.model), "chosen": x is best} for x in trials])
        return SelectedFit(deriving_heights(best.model, columns).fit(frame, seed).noting(*notes), table)

    def _trials(self, batch: Sequence[Model], stage: int, plan: Plan) -> list[Trial]:
        models = {str(at): deriving_heights(model, plan.frame.columns.tolist()) for at, model in enumerate(batch)}
        observed, trials = numbers(plan.frame, plan.response)[plan.scored], []
        for model, held_out in zip(batch, cross_validate(models, plan, workers=self.workers).values(), strict=True):
            mse = float(np.mean((held_out.values[:, 0] - observed) ** 2))
            iterations = np.nan if held_out.failures else float(np.mean([fit.iterations for fit in held_out.fits]))
            trials.append(Trial(model, stage, mse, iterations, held_out.failure))
        return trials

    def __str__(self) -> str:
        return f"the best of {len(self.candidates)}{' or more' * bool(self.refine)} candidates"


@dataclass(frozen=True, eq=False, repr=False)
class SelectedFit(Wrapping):
    """The winner's fit. `tried` has a row for each candidate: model, stage, mse, iterations, failure and chosen."""

    tried: pd.DataFrame

    def calibrate(self, measured: Trees) -> SelectedFit:
        return replace(self, inner=self.inner.calibrate(measured))

    @property
    def saved(self) -> Fit:
        return self.inner
