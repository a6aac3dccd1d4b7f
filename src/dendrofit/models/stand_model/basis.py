"""The stand model's global terms: how the square root of height departs from a backbone curve.

Each term is a function of the stand, species or site, times one of three functions of the tree: 1, its place on the
backbone, or its diameter relative to the plot's dominants. Each has its own variance, so the data choose which matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dendrofit.arrays import Floats, Ints
from dendrofit.inventory.table import Grouping
from dendrofit.models.stand_model.inputs import Inputs, Scale
from dendrofit.smooth.kernels import Kernel

LEVEL, SLOPE, RELATIVE = range(3)
_MOST_LEVELS, _LEVELS_WITH_SHAPE, _LEVELS_WITH_STAND = 60, 15, 6
_LENGTH = 1.2  # of one input's smooth function, in its standard deviations
_PLACE = ("=lat", "=lon")


class Block(NamedTuple):
    columns: Floats
    times: int  # LEVEL, SLOPE or RELATIVE
    variance: float  # expected before any data, as a share of the variance about the backbone


class Size(NamedTuple):
    """The functions of a tree's diameter."""

    backbone: Floats  # square root of height
    slope: Floats
    absolute: Floats
    relative: Floats


@dataclass(frozen=True, eq=False)
class Basis:
    a: float  # of the backbone, a Näslund curve
    b: float
    breast_height: float
    scales: dict[str, Scale]  # of the quantities that vary, and of "backbone", "absolute" and "relative"
    kernels: dict[str, Kernel]
    levels: dict[str, list[str]]  # of each category, commonest first
    gaps: list[str]  # quantities whose gaps have an effect of their own
    origin: tuple[float, float, float]  # the mean latitude and longitude, and the distance that counts as 1

    @staticmethod
    def of(measured: Inputs, a: float, b: float, breast_height: float) -> Basis:
        dbh, quantities = measured.dbh, measured.quantities
        scales = {name: Scale.of(values, _is_skewed(name, values)) for name, values in quantities.items()}
        scales = {name: scale for name, scale in scales.items() if scale.varies}
        standard = {name: scale(quantities[name]) for name, scale in scales.items()}
        backbone = Scale.of(_backbone(dbh, a, b, breast_height), False)
        scales |= {
            "backbone": Scale(False, backbone.centre, backbone.spread, -1e3, 1e3),
            "absolute": Scale.of(dbh + 1, True),
            "relative": Scale.of(dbh / measured.dominant, True),
        }
        sizes = {"absolute": scales["absolute"](dbh + 1), "relative": scales["relative"](dbh / measured.dominant)}
        kernels = {name: Kernel.along(values, _LENGTH) for name, values in (standard | sizes).items()}
        has_place, origin = set(_PLACE) <= standard.keys(), (0.0, 0.0, 1.0)
        if joint := [standard[name] for name in standard if not (has_place and name in _PLACE)]:
            kernels["joint"] = Kernel.among(np.column_stack(joint), 40, 1.25 * np.sqrt(len(joint)))
        if has_place:
            origin = scales["=lat"].centre, scales["=lon"].centre, 1.0
            origin = *origin[:2], float(np.sqrt((_places(measured, origin) ** 2).sum(axis=1).mean())) or 1.0
            places = _places(measured, origin)
            kernels["region"] = Kernel.among(places, 20, 0.7)
            if (count := min(120, len(np.unique(places, axis=0)) // 4)) > 20:
                kernels["district"] = Kernel.among(places, count, 1.8 / np.sqrt(count))
        levels = {name: _commonest(groups) for name, groups in measured.categories.items()}
        gaps = [name for name in standard if np.isnan(quantities[name]).any()]
        return Basis(
            a, b, breast_height, scales, kernels, {k: v for k, v in levels.items() if len(v) > 1}, gaps, origin
        )

    def backbone(self, dbh: Floats) -> Floats:
        return _backbone(dbh, self.a, self.b, self.breast_height)

    def size(self, dbh: Floats, dominant: Floats) -> Size:
        backbone, scales = self.backbone(dbh), self.scales
        return Size(
            backbone, scales["backbone"](backbone), scales["absolute"](dbh + 1), scales["relative"](dbh / dominant)
        )

    def stand_size(self, inputs: Inputs) -> Floats:
        scale = self.scales.get("dominant_dbh")
        return scale(inputs.quantities["dominant_dbh"]) if scale else np.zeros(len(inputs))

    def blocks(self, cells: Inputs) -> Iterator[Block]:
        """The terms that depend on more than diameter. Their order is part of the model file's format."""
        ones = np.ones((len(cells), 1))
        yield from (Block(ones, LEVEL, 1.0), Block(ones, SLOPE, 0.3), Block(ones, RELATIVE, 0.1))
        standard = {name: self.scales[name](values) for name, values in cells.quantities.items() if name in self.scales}
        for name, values in standard.items():
            yield Block(values[:, None], LEVEL, 0.01 if name in _PLACE else 0.1)
            yield Block(values[:, None], SLOPE, 0.004)
            yield Block(values[:, None], RELATIVE, 0.003)
            yield Block(self.kernels[name](values), LEVEL, 0.04)
        for name in self.gaps:
            yield Block(1.0 * np.isnan(cells.quantities[name])[:, None], LEVEL, 0.04)
        if "joint" in self.kernels:
            joint = [standard[name] for name in standard if not ("region" in self.kernels and name in _PLACE)]
            yield Block(self.kernels["joint"](np.column_stack(joint)), LEVEL, 0.05)
        for name in "region", "district":
            if name in self.kernels:
                yield Block(self.kernels[name](_places(cells, self.origin)), LEVEL, 0.03)
        for name, levels in self.levels.items():
            indicators = 1.0 * (self.level_codes(cells, name)[:, None] == np.arange(len(levels)))
            yield Block(indicators, LEVEL, 0.1)
            yield Block(indicators[:, :_LEVELS_WITH_SHAPE], SLOPE, 0.02)
            if name == "species" and standard:
                yield Block(indicators[:, :_LEVELS_WITH_SHAPE] * self.stand_size(cells)[:, None], LEVEL, 0.01)
                others = [indicators[:, :_LEVELS_WITH_STAND] * values[:, None] for values in standard.values()]
                yield Block(np.hstack(others), LEVEL, 0.005)

    def curvature(self, size: Size) -> list[Block]:
        """The terms in diameter alone, which follow the others."""
        return [
            Block(self.kernels[name](getattr(size, name).ravel()), LEVEL, 0.05) for name in ("absolute", "relative")
        ]

    def level_codes(self, inputs: Inputs, name: str) -> Ints:
        """-1 for a level that is rare or unseen, and so is left to the average and to its own plot."""
        return inputs.categories[name].among((level,) for level in self.levels[name])

    def design(self, inputs: Inputs) -> tuple[Floats, Ints, Floats]:
        """X, each column's block, and each block's prior variance."""
        (examples, cells), size = inputs.cells(), self.size(inputs.dbh, inputs.dominant)
        blocks, curvature = list(self.blocks(inputs.take(examples))), self.curvature(size)
        x = np.hstack([block.columns for block in blocks])[cells]
        times = np.concatenate([[block.times] * block.columns.shape[1] for block in blocks])
        x[:, times == SLOPE] *= size.slope[:, None]
        x[:, times == RELATIVE] *= size.relative[:, None]
        widths, variances = zip(
            *((block.columns.shape[1], block.variance) for block in blocks + curvature), strict=True
        )
        x = np.hstack([x, *(block.columns for block in curvature)])
        return x, np.arange(len(widths)).repeat(widths), np.array(variances)

    def applied(self, cells: Inputs, weights: Floats) -> Applied:
        """X·weights for any diameters in these cells, without forming X. `weights` is columns by results."""
        by_factor = np.zeros((3, len(cells), weights.shape[1]))
        blocks = list(self.blocks(cells))
        edges = np.cumsum([0, *(block.columns.shape[1] for block in blocks)])
        for times in LEVEL, SLOPE, RELATIVE:
            chosen = [at for at, block in enumerate(blocks) if block.times == times]
            rows = np.concatenate([np.arange(edges[at], edges[at + 1]) for at in chosen])
            by_factor[times] = np.hstack([blocks[at].columns for at in chosen]) @ weights[rows]
        return Applied(self, by_factor, weights[edges[-1] :])

    def noise_basis(self, size: Size, stand_size: Floats) -> Floats:
        """The residual variance is log-quadratic in diameter, and log-linear in the stand's size."""
        columns = 1.0, size.absolute, stand_size, np.clip(size.absolute**2 - 1, -1, 4) / 2
        return np.stack(np.broadcast_arrays(*columns), axis=-1)


class Applied(NamedTuple):
    basis: Basis
    by_factor: Floats  # LEVEL, SLOPE and RELATIVE, by cells, by results
    of_curvature: Floats

    def at(self, cells: Ints, size: Size, results: slice) -> Floats:
        """Rows by results."""
        level, slope, relative = (part[:, results][cells] for part in self.by_factor)
        curvature = np.hstack([block.columns for block in self.basis.curvature(size)])
        level += slope * size.slope[:, None]
        level += relative * size.relative[:, None]
        level += curvature @ self.of_curvature[:, results]
        return level


def _backbone(dbh: Floats, a: float, b: float, breast_height: float) -> Floats:
    return np.sqrt(breast_height + (dbh / (a + b * dbh)) ** 2)


def _is_skewed(name: str, values: Floats) -> bool:
    """Sizes and ages act through their logarithms."""
    known = values[np.isfinite(values)]
    if not name.startswith("=") or not len(known):
        return True
    return name not in _PLACE and bool(0 < 3 * known.min() < known.max())


def _places(inputs: Inputs, origin: tuple[float, float, float]) -> Floats:
    north, east = inputs.quantities["=lat"] - origin[0], inputs.quantities["=lon"] - origin[1]
    is_degrees = abs(origin[0]) <= 90
    return np.nan_to_num(
        np.column_stack([north, east * (np.cos(np.radians(origin[0])) if is_degrees else 1)]) / origin[2]
    )


def _commonest(groups: Grouping) -> list[str]:
    counts = np.bincount(groups.codes + 1, minlength=groups.size + 1)[1:].tolist()
    ranked = sorted((-count, key[0]) for count, key in zip(counts, groups.keys, strict=True) if count > 1)
    return [level for _, level in ranked[:_MOST_LEVELS]]
