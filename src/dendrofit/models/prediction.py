"""Predictions, their errors and joint draws, all from one linearisation about each row's own curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dendrofit.arrays import Bools, Floats, Ints
from dendrofit.mixed.matrices import cholesky
from dendrofit.models.calibration import Calibration
from dendrofit.models.estimates import Estimates
from dendrofit.models.form import Form, Rows
from dendrofit.models.series import correlated_noise, persistence, residual_sd

_CELLS = 2**20  # rows times coefficients in one block, which bounds the memory


class _Block(NamedTuple):
    """Some rows' predictions on the equation's own scale, and how their errors depend on independent sources."""

    rows: Rows
    centre: Floats
    by_fixed: Floats  # rows by fixed effects
    by_effects: list[Floats]  # by level: rows by the standard normal parts of their group's effect
    sd: Floats  # of the residual
    explained: Floats  # the share of the residual's variance that earlier rows of its series explain
    drift: Floats  # the standard deviation of a forecast's drift, which its series shares
    depth: Ints  # how many levels of the row's groups are calibrated


@dataclass(frozen=True)
class Predictor:
    form: Form
    estimates: Estimates
    calibration: Calibration
    typical: bool = False  # whether rows of no calibrated group get the typical group's curve, not the mean

    @np.errstate(all="ignore")
    def predict(self, rows: Rows, level: float) -> tuple[Floats, Ints]:
        """Estimate, standard error, lower and upper limit (4 by rows), and each row's depth of calibration."""
        estimates, equation = self.estimates, self.form.equation
        within = max(estimates.rows - len(estimates.fixed), 1) if estimates.rows else np.inf
        # Each level's variance is known only as well as its number of groups allows.
        freedoms = [within, *(max(count - 1, 1) if count else np.inf for count in estimates.groups)]
        t_within, *t_between = stdtrit(freedoms, (1 + level) / 2) ** 2
        result, depth = np.empty((4, len(rows))), np.empty(len(rows), dtype=np.int64)
        for part, block in self._blocks(rows):
            spread = block.sd**2 * (1 - block.explained) + block.drift**2
            reach = t_within * spread
            for at, by_effect in enumerate(block.by_effects):
                variance = np.einsum("ri,ri->r", by_effect, by_effect)
                spread += variance
                reach += np.where(block.depth > at, t_within, t_between[at]) * variance
            of_fixed = np.einsum("ra,ra->r", block.by_fixed @ estimates.covariance, block.by_fixed)
            half, se = np.sqrt(reach + t_within * of_fixed), np.sqrt(spread + of_fixed)
            if self.form.random and not self.typical:
                spread = np.where(block.depth > 0, spread, estimates.marginal_variance)
            data = block.rows.numbers
            estimate = equation.untransformed(block.centre, data, spread)
            limits = [equation.untransformed(block.centre + sign * half, data) for sign in (-1, 1)]
            if equation.is_transformed:
                near = [equation.untransformed(block.centre + sign * 1e-4 * se, data, spread) for sign in (-1, 1)]
                se = np.abs(near[1] - near[0]) / 2e-4
                limits = self._ordered(estimate, limits, rises=near[1] >= near[0])
            result[:, part], depth[part] = (estimate, se, *limits), block.depth
        return result, depth

    @staticmethod
    def _ordered(estimate: Floats, limits: list[Floats], rises: Bools) -> list[Floats]:
        """Limits from a transformation that may reverse them, or have a pole between a limit and the estimate."""
        lower, upper = np.where(rises, limits, limits[::-1])
        return [np.where(lower <= estimate, lower, -np.inf), np.where(upper >= estimate, upper, np.inf)]

    @np.errstate(all="ignore")
    def simulate(self, rows: Rows, draws: int, rng: np.random.Generator) -> Floats:
        """Joint draws (draws by rows): all rows share the fixed effects' error, and a group's rows its effect's."""
        form, estimates = self.form, self.estimates
        fixed = rng.standard_normal((draws, len(estimates.fixed))) @ cholesky(estimates.covariance, 1e-14, 1e-280).T
        # The last entry serves rows with no label; each is a group of its own, so they draw afresh below.
        shared = [rng.standard_normal((g.size + 1, draws, len(form.slots))) for g in rows.groupings]
        drifts = rng.standard_normal((draws, rows.series.size + 1)) if rows.series and estimates.drift else None
        result, sd, explained = np.empty((draws, len(rows))), np.empty(len(rows)), np.empty(len(rows))
        for part, block in self._blocks(rows, draws):
            result[:, part] = block.centre + fixed @ block.by_fixed.T
            for groups, normals, by_effect in zip(block.rows.groupings, shared, block.by_effects, strict=True):
                own = normals[groups.codes]
                own[groups.codes < 0] = rng.standard_normal(own[groups.codes < 0].shape)
                result[:, part] += np.einsum("rdi,ri->dr", own, by_effect)
            if drifts is not None and block.rows.series:
                result[:, part] += block.drift * drifts[:, block.rows.series.codes]
            sd[part], explained[part] = block.sd, block.explained
        result += sd * correlated_noise(form, estimates, rows, explained, rng.standard_normal(result.shape))
        return np.array([form.equation.untransformed(draw, rows.numbers) for draw in result]).reshape(result.shape)

    def _blocks(self, rows: Rows, draws: int = 0) -> Iterator[tuple[slice, _Block]]:
        levels, tails = self.calibration.effects, self.calibration.tails
        found = [groups.among(effects.keys) for groups, effects in zip(rows.groupings, levels, strict=True)]
        series = rows.series.among(tails.keys) if rows.series and tails else None

        def padded(array: Floats) -> Floats:
            return np.concatenate([array, np.zeros((1, *array.shape[1:]))])

        # An unknown group has position -1, which finds the population's entry at the end.
        tables = [
            (padded(known.values), np.concatenate([known.roots, root.T[None]]), padded(known.slopes))
            for known, root in zip(levels, self.estimates.random_roots, strict=True)
        ]
        size = max(1024, _CELLS // (len(self.estimates.fixed) + draws))
        for part in (slice(start, start + size) for start in range(0, len(rows), size)):
            known = [[array[at[part]] for array in table] for table, at in zip(tables, found, strict=True)]
            depth = np.sum([at[part] >= 0 for at in found] or [np.zeros(len(rows.positions[part]), int)], axis=0)
            yield part, self._block(rows.take(part), known, depth, None if series is None else series[part])

    def _block(self, rows: Rows, known: list[list[Floats]], depth: Ints, series: Ints | None) -> _Block:
        form, estimates, tails = self.form, self.estimates, self.calibration.tails
        mean = form.mean(rows)
        values: list[float | Floats] = estimates.fixed.tolist()
        for slot, index in enumerate(form.slots):
            values[index] = values[index] + sum(effects[:, slot] for effects, _, _ in known)
        columns = mean(values)
        centre, gradient = columns[-1], columns[:-1].T
        recurring = sum(level.recurring for level in form.random)
        is_open = (depth < len(form.random)) & ((depth == 0) | (depth > recurring))
        if is_open.any() and not self.typical:
            # A calibrated outer level moves the population's mean as it moves the typical curve.
            moved = np.where(depth > 0, centre - mean(estimates.fixed.tolist())[-1], 0.0) if len(known) > 1 else 0.0
            centre = np.where(is_open, mean(estimates.marginal.tolist())[-1] + moved, centre)
        sd, (explained, drift) = residual_sd(form, estimates, rows, centre), np.zeros((2, len(rows)))
        if tails and series is not None:
            share = persistence(form, estimates, tails, rows, series)
            carried = (sd * share)[:, None] * tails.forecasts[series]
            centre, gradient = centre + carried[:, -1], gradient - carried[:, :-1]
            explained = share**2 * tails.explained[series]
            if form.time:
                drift = estimates.drift * np.maximum(rows.numbers[form.time] - tails.times[series], 0) * (series >= 0)
        by_effects = []
        for _, roots, slopes in reversed(known):
            own = gradient[:, form.slots]
            by_effects.append(np.einsum("rij,rj->ri", roots, own))
            gradient = gradient + np.einsum("ri,ria->ra", own, slopes)
        return _Block(rows, centre, gradient, by_effects[::-1], sd, explained, drift, depth)
