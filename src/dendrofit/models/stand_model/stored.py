"""Stand models to and from the model file's layout."""

from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dendrofit.arrays import Floats
from dendrofit.inventory.keys import Keys
from dendrofit.models import schema
from dendrofit.models.parts import Factor
from dendrofit.models.stand_model.basis import Basis
from dendrofit.models.stand_model.deviations import GROUPING, Layout
from dendrofit.models.stand_model.fit import StandCalibration, StandModelFit
from dendrofit.models.stand_model.inputs import STRUCTURE, Inputs, Scale
from dendrofit.models.stand_model.specification import StandModel
from dendrofit.models.stored_curve import array, by_plot, listed, require
from dendrofit.smooth.kernels import Kernel


def store(fit: StandModelFit) -> schema.StandModel:
    spec, basis = fit.spec, fit.basis
    return schema.StandModel(
        covariates=[str(covariate) for covariate in spec.covariates],
        factors=[covariate.column for covariate in spec.covariates if isinstance(covariate, Factor)],
        recognised=spec.recognised,
        breast_height=spec.breast_height,
        numeric=list(fit.numeric),
        categorical=list(fit.categorical),
        backbone=(basis.a, basis.b),
        scales={name: _plain(scale) for name, scale in basis.scales.items()},
        kernels={name: schema.Kernel(**listed(kernel)) for name, kernel in basis.kernels.items()},
        levels=basis.levels,
        gaps=basis.gaps,
        origin=basis.origin,
        weights=fit.weights.tolist(),
        local=fit.local.tolist(),
        noise=fit.noise.tolist(),
        ranges=fit.ranges,
        rows=fit.rows,
        plots=fit.plots,
        notes=list(fit.notes),
        calibration=_stored_calibration(fit.calibration) if fit.calibration else None,
    )


def _plain(scale: Scale) -> Any:
    return scale.is_log, *map(float, astuple(scale)[1:])


def _stored_calibration(known: StandCalibration) -> schema.StandCalibration:
    entries = known.root.tocoo()
    return schema.StandCalibration(
        keys=[[list(key) for key in keys.tuples] for keys in known.layout.keys],
        firsts=[firsts.tolist() for firsts in known.layout.firsts],
        effects=known.effects.tolist(),
        root=list(zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True)),
        absorbed=known.absorbed.tolist(),
        structure=schema.ByPlot(**listed(known.structure)),
    )


def restore(stored: schema.StandModel) -> StandModelFit:
    covariates = [Factor(name) if name in stored.factors else name for name in stored.covariates]
    spec = StandModel(covariates, recognised=stored.recognised, breast_height=stored.breast_height)
    kernels = {
        name: Kernel(_matrix(x.knots, "knots", len(x.knots)), x.length, _matrix(x.mixing, "mixing", len(x.knots)))
        for name, x in stored.kernels.items()
    }
    scales = {name: Scale(*values) for name, values in stored.scales.items()}
    basis = Basis(*stored.backbone, stored.breast_height, scales, kernels, stored.levels, stored.gaps, stored.origin)
    weights = _matrix(stored.weights, "weights", _width(basis, stored))
    is_ranged = all(
        0 < stored.ranges.get(name, (0, 0))[0] <= stored.ranges[name][1] < 1e6 for name in ("dbh", "height")
    )
    local = array(stored.local, "local", len(GROUPING))
    require(is_ranged and (local[GROUPING == 0] > 0).all(), "its ranges or variances are not valid")
    for at in 1, 2:
        require(len(set(local[at == GROUPING] > 0)) == 1, "its variances are not valid")
    require("species" in stored.categorical or not local[-1], "it has species' variances but no species")
    return StandModelFit(
        *(
            spec,
            tuple(stored.numeric),
            tuple(stored.categorical),
            basis,
            weights,
            local,
            array(stored.noise, "noise", 4),
        ),
        *(stored.ranges, stored.rows, stored.plots, tuple(stored.notes)),
        calibration=_calibration(stored.calibration, weights.shape[1] - 1) if stored.calibration else None,
    )


def _matrix(values: list[list[float]], name: str, rows: int) -> Floats:
    require(bool(values and values[0]), f"`{name}` is empty")
    return array(values, name, rows, len(values[0]))


def _width(basis: Basis, stored: schema.StandModel) -> int:
    """The number of global terms, found by building them for one tree, which also proves that the parts agree."""
    tree = pd.DataFrame(dict.fromkeys(("dbh", *STRUCTURE), 20.0), index=[0])
    try:
        with np.errstate(all="ignore"):
            return int(basis.design(Inputs.of(tree, stored.numeric, stored.categorical))[0].shape[1])
    except KeyError, ValueError:
        require(False, "its terms do not agree with its inputs")
        raise


def _calibration(stored: schema.StandCalibration, directions: int) -> StandCalibration:
    count = len(stored.effects)
    require(len(stored.keys) == len(stored.firsts) == 3, "its calibration has the wrong number of groupings")
    for keys, firsts, width in zip(stored.keys, stored.firsts, np.bincount(GROUPING), strict=True):
        require(len(keys) == len(firsts) and max(firsts, default=-width) + width <= count, "an effect is missing")
    rows, columns, values = array(stored.root, "root", len(stored.root), 3).T
    require(bool((np.maximum(rows, columns) < count).all()), "`root` is too large")
    return StandCalibration(
        Layout(
            [Keys.of(map(tuple, keys)) for keys in stored.keys], [np.array(x, dtype=np.int64) for x in stored.firsts]
        ),
        array(stored.effects, "effects", count),
        sparse.csr_array((values, (rows.astype(np.int64), columns.astype(np.int64))), (count, count)),
        array(stored.absorbed, "absorbed", count, directions),
        by_plot(stored.structure, len(STRUCTURE)),
    )
