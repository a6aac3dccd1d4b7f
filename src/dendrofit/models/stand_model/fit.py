"""A fitted stand model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.checks import seeded
from dendrofit.display import Displayed
from dendrofit.files import Location
from dendrofit.inventory import diameter_variables
from dendrofit.inventory.keys import Keys
from dendrofit.inventory.table import Grouping, Trees, as_frame, numbers, plots_of
from dendrofit.models.by_plot import PlotValues, plot_sums, shared_normals
from dendrofit.models.contract import AVERAGED, POPULATION, any_of, check_draws, check_level, prediction_table
from dendrofit.models.rising import Grid
from dendrofit.models.stand_model import deviations
from dendrofit.models.stand_model.basis import Applied, Basis
from dendrofit.models.stand_model.deviations import GROUPING, SHAPE, Layout
from dendrofit.models.stand_model.inputs import STRUCTURE, Inputs
from dendrofit.threads import one_thread, threaded
lazy from dendrofit.models.model_file import save
lazy from dendrofit.models.stand_model.specification import StandModel

_BLOCK_ROWS = 20_000


def with_structure(frame: pd.DataFrame, known: PlotValues | None = None) -> pd.DataFrame:
    """The table with its STRUCTURE columns: its own, or else those `known` of its plots, or else derived from it."""
    if not (lacking := [name for name in STRUCTURE if name not in frame]):
        return frame
    derived = diameter_variables(frame)[0][list(STRUCTURE)].to_numpy().T
    if known is not None:
        earlier = known.of(plots_of(frame))
        derived = np.where(np.isnan(earlier[0]), derived, earlier)
    return frame.assign(**{name: derived[STRUCTURE.index(name)] for name in lacking})


@dataclass(frozen=True, eq=False)
class StandCalibration:
    layout: Layout
    effects: Floats
    root: sparse.csr_array  # R, where R'R is the effects' covariance if the weights are right
    absorbed: Floats  # R'·absorbed is what the effects take up of each direction of the weights' error
    structure: PlotValues


class _Block(NamedTuple):
    """Some rows' predictions, and the parts of their error on the scale of the square root."""

    estimate: Floats
    centre: Floats
    by_weights: Floats  # rows by directions
    by_effects: sparse.csr_array
    by_unknown: Floats  # rows by kinds of deviation that no measured tree informs
    noise: Floats  # variance


@dataclass(frozen=True, eq=False, repr=False)
class StandModelFit(Displayed):
    """What `StandModel.fit` returns. It knows no plot until it is calibrated."""

    spec: StandModel
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    basis: Basis
    weights: Floats  # the global terms' weights, and then the leading directions of their error
    local: Floats  # the variance of each kind of deviation; 0 where it is not used
    noise: Floats
    ranges: dict[str, tuple[float, float]]
    rows: int
    plots: int
    notes: tuple[str, ...]
    calibration: StandCalibration | None = None

    response = "height"

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.spec.needs(())[1]

    @property
    def breast_height(self) -> float:
        return self.spec.breast_height

    def noting(self, *notes: str) -> StandModelFit:
        return replace(self, notes=(*self.notes, *notes))

    def calibrate(self, measured: Trees) -> StandModelFit:
        """The fit, localised to the plots that have heights here. Give whole plots: their structure is kept too."""
        frame = with_structure(as_frame(measured))
        every, height = Inputs.of(frame, self.numeric, self.categorical), numbers(frame, "height")
        usable = np.isfinite(height + every.dbh) & (height > 0) & (every.plots.codes >= 0)
        inputs, basis = every.take(usable), self.basis
        (examples, cells), size = inputs.cells(), basis.size(inputs.dbh, inputs.dominant)
        with one_thread():
            columns = basis.applied(inputs.take(examples), self.weights).at(cells, size, slice(None))
        columns[:, 0] = np.sqrt(height[usable]) - size.backbone - columns[:, 0]
        shapes = deviations.shapes(basis, size, inputs.dominant)
        layout, local = deviations.local_of(self._groupings(inputs), inputs.sites.codes, shapes)
        weights = np.exp(-basis.noise_basis(size, basis.stand_size(inputs)) @ self.noise)
        root = local.root(weights, self.local)
        absorbed = (root @ local.weighted(weights)) @ columns
        sums = plot_sums(every.plots, np.ones(len(frame)), *(numbers(frame, name) for name in STRUCTURE))
        structure = PlotValues(every.plots.keys, (sums[1:] / np.maximum(sums[0], 1)).T)
        known = StandCalibration(
            layout, root.T @ absorbed[:, 0], root, np.ascontiguousarray(absorbed[:, 1:]), structure
        )
        return replace(self, calibration=known)

    def predict(self, new: Trees, level: float = 0.9) -> pd.DataFrame:
        """A row for each row of `new`: estimate, se, lower, upper, source, extrapolated and note."""
        check_level(level)
        frame, inputs, effects = self._read(new)
        is_calibrated = effects[:, 0] >= 0
        t_within, t_between = stdtrit([max(self.rows - 3, 1), max(self.plots - 1, 4)], (1 + level) / 2) ** 2
        values = np.empty((4, len(frame)))
        for part, block in self._blocks(inputs, effects):
            within = block.noise + block.by_effects.power(2).sum(axis=1)
            between = (block.by_weights**2).sum(axis=1) + (block.by_unknown**2).sum(axis=1)
            half = np.sqrt(t_within * within + np.where(is_calibrated[part], t_within, t_between) * between)
            se = np.sqrt((4 * block.centre**2 + 2 * (within + between)) * (within + between))
            lower = np.maximum(np.maximum(block.centre - half, 0) ** 2, self.breast_height)
            values[:, part] = (
                block.estimate,
                se,
                np.minimum(lower, block.estimate),
                np.maximum((block.centre + half) ** 2, block.estimate),
            )
        quantities = {name: numbers(frame, name) for name in self.ranges if name != "height" and name in frame}
        ranges = {name: self.ranges[name] for name in quantities}
        # A gap is no reason to withhold a height, so it is hidden from the table and noted apart.
        quantities = {name: np.where(np.isnan(x), ranges[name][0], x) for name, x in quantities.items()} | {
            "dbh": inputs.dbh
        }
        remarks = {AVERAGED: self._averaged(inputs)}
        return prediction_table(
            frame.index, values, [POPULATION, "plot"], 1 * is_calibrated, quantities, ranges, remarks
        )

    def simulate(self, new: Trees, draws: int = 100, seed: int = 0) -> pd.DataFrame:
        """Joint draws, a column each. All rows share the global error, and a plot's rows its own."""
        frame, inputs, effects = self._read(new)
        check_draws(draws, len(frame))
        rng, groups = seeded(seed), self._groupings(inputs)
        of_weights = rng.standard_normal((self.weights.shape[1] - 1, draws))
        of_effects = rng.standard_normal((len(self._known.effects), draws))
        result, unknown = np.empty((len(frame), draws)), np.empty((len(frame), len(GROUPING)))
        for part, block in self._blocks(inputs, effects):
            result[part] = block.centre[:, None] + block.by_weights @ of_weights + block.by_effects @ of_effects
            result[part] += np.sqrt(block.noise)[:, None] * rng.standard_normal(result[part].shape)
            unknown[part] = block.by_unknown
        for kind, grouping in enumerate(GROUPING):
            rows = np.flatnonzero(unknown[:, kind])
            codes = groups[grouping].codes[rows]
            codes = np.where(codes < 0, -1, np.unique(codes, return_inverse=True)[1])
            result[rows] += unknown[rows, kind, None] * shared_normals(codes, draws, rng)
        return pd.DataFrame(np.maximum(result, np.sqrt(self.breast_height)) ** 2, frame.index, copy=False)

    @property
    def _known(self) -> StandCalibration:
        layout, directions = Layout([Keys.of([])] * 3, [np.zeros(0, dtype=np.int64)] * 3), self.weights.shape[1] - 1
        nothing = (
            np.zeros(0),
            sparse.csr_array((0, 0)),
            np.zeros((0, directions)),
            PlotValues([], np.zeros((0, len(STRUCTURE)))),
        )
        return self.calibration or StandCalibration(layout, *nothing)

    def _groupings(self, inputs: Inputs) -> list[Grouping]:
        return deviations.groupings(inputs, *(bool(self.local[at == GROUPING].any()) for at in (1, 2)))

    def _read(self, new: Trees) -> tuple[pd.DataFrame, Inputs, Ints]:
        frame = with_structure(as_frame(new), self._known.structure)
        inputs = Inputs.of(frame, self.numeric, self.categorical)
        return frame, inputs, self._known.layout.effects(self._groupings(inputs))

    def _averaged(self, inputs: Inputs) -> Bools:
        gaps = [np.isnan(values) for name, values in inputs.quantities.items() if name in self.basis.scales]
        unknown = [self.basis.level_codes(inputs, name) < 0 for name in self.basis.levels if name != "visit"]
        return any_of(gaps + unknown, len(inputs))

    def _blocks(self, inputs: Inputs, effects: Ints) -> Iterator[tuple[Ints, _Block]]:
        by_plot = np.argsort(inputs.plots.codes, kind="stable")  # as a plot's trees share most of the work
        parts = [by_plot[start : start + _BLOCK_ROWS] for start in range(0, len(inputs), _BLOCK_ROWS)]
        return threaded(lambda part: (part, self._block(inputs.take(part), effects[part])), parts)

    def _block(self, inputs: Inputs, effects: Ints) -> _Block:
        basis, known = self.basis, self._known
        (examples, cells), size = inputs.cells(), basis.size(inputs.dbh, inputs.dominant)
        applied = basis.applied(inputs.take(examples), self.weights)
        grid = Grid(self.ranges, self.breast_height)
        curves = self._curves(inputs.take(examples), applied, effects[examples], grid.dbh)
        estimate = grid.heights(curves, inputs.dominant[examples], cells, inputs.dbh, basis.backbone)
        shapes = deviations.shapes(basis, size, inputs.dominant)
        by_unknown = shapes[:, SHAPE] * np.sqrt(self.local) * (effects < 0)
        noise = np.exp(basis.noise_basis(size, basis.stand_size(inputs)) @ self.noise)
        by_effects = deviations.local_design(effects, np.nan_to_num(shapes), len(known.effects)) @ known.root.T
        by_weights = applied.at(cells, size, slice(1, None)) - by_effects @ known.absorbed
        centre = np.sqrt(np.maximum(estimate - noise - (by_unknown**2).sum(axis=1), 0.7 * estimate))
        return _Block(estimate, centre, by_weights, by_effects, by_unknown, noise)

    def _curves(self, cells: Inputs, applied: Applied, effects: Ints, dbh: Floats) -> Floats:
        """Each cell's mean height at these diameters: the square of the root's mean, plus the root's variance."""
        basis, (stands, stand_of_cell) = self.basis, np.unique(cells.dominant, return_inverse=True)
        # What depends on diameter depends otherwise only on the dominant diameter, so it is found once for each.
        size = basis.size(np.tile(dbh, (len(stands), 1)), stands[:, None])
        curvature = np.hstack([block.columns for block in basis.curvature(size)]) @ applied.of_curvature[:, 0]
        shapes = deviations.shapes(basis, size, stands[:, None])
        functions = np.dstack([shapes, size.slope, size.relative, size.backbone + curvature.reshape(-1, len(dbh))])
        by_shape = np.eye(3)[SHAPE]
        own, unknown = np.append(self._known.effects, 0.0)[effects] @ by_shape, (self.local * (effects < 0)) @ by_shape
        level, slope, relative = applied.by_factor[:, :, 0]
        own[:, 0] += level
        root = (functions[stand_of_cell] @ np.column_stack([own, slope, relative, np.ones(len(own))])[..., None])[
            ..., 0
        ]
        noise = np.exp(basis.noise_basis(size, np.zeros(1)) @ self.noise)[stand_of_cell]
        noise *= np.exp(self.noise[2] * basis.stand_size(cells))[:, None]
        return np.maximum(root, 0) ** 2 + noise + ((shapes**2)[stand_of_cell] @ unknown[..., None])[..., 0]

    def save(self, path: Location) -> None:
        """Write the model as JSON, which `dendrofit.load` reads. It holds no trees."""
        save(self, path)

    def summary(self) -> str:
        basis = self.basis
        used = [name[1:] for name in basis.scales if name.startswith("=")] + list(basis.levels)
        # On the square root's scale, a deviation d is one of 2·d·sqrt(h) in height.
        metres = 2 * basis.scales["backbone"].centre
        parts = zip(("plot", "site", "species within a plot"), self.local[SHAPE == 0], strict=True)
        spreads = [f"{name} {metres * variance**0.5:.2f}" for name, variance in parts if variance]
        lines = [
            f"Stand model, from {self.rows:,} heights in {self.plots:,} plots",
            f"  Backbone: height ~ {self.breast_height:g} + dbh^2/({basis.a:.4g} + {basis.b:.4g}*dbh)^2",
            f"  Smooth in: {', '.join(['dbh', *['stand structure'] * ('dominant_dbh' in basis.scales), *used])}",
            f"  Unexplained SD (m): {', '.join(spreads)}, tree {metres * np.exp(self.noise[0] / 2):.2f}",
        ]
        return "\n".join(lines + [""] * bool(self.notes) + [f"Note: {note}" for note in self.notes])

    __repr__ = summary
