"""Trained networks to and from the model file's layout."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from dendrofit.errors import ModelError
from dendrofit.models import schema, stored_curve
from dendrofit.models.encoding import Encoding
from dendrofit.models.network import STRUCTURE, Network
from dendrofit.models.network_fit import Member, NetworkFit
from dendrofit.models.plot_errors import PlotErrors
from dendrofit.models.stored_curve import array, require
from dendrofit.networks.architecture import MAX_INPUTS


def store(fit: NetworkFit) -> schema.Network:
    spec = fit.spec
    return schema.Network(
        response=spec.response,
        breast_height=spec.breast_height,
        inputs=stored_curve.stored_terms(fit.encoding.terms, spec.inputs),
        hidden=list(spec.hidden),
        activation=spec.activation if isinstance(spec.activation, str) else list(spec.activation),
        settings=spec.changed_settings,
        centres=fit.encoding.centres.tolist(),
        scales=fit.encoding.scales.tolist(),
        members=[schema.Member(**stored_curve.listed(member)) for member in fit.members],
        errors=_stored_errors(fit.errors),
        ranges=fit.ranges,
        rows=fit.rows,
        notes=list(fit.notes),
    )


def _stored_errors(errors: PlotErrors) -> schema.PlotErrors:
    values: dict[str, Any] = {x.name: getattr(errors, x.name) for x in fields(errors)}
    calibration = errors.calibrated.calibration if errors.calibrated else None
    values["calibrated"] = stored_curve.stored_calibration(calibration) if calibration else None
    return schema.PlotErrors(**values)


def restore(stored: schema.Network) -> NetworkFit:
    terms, inputs = stored_curve.restored_terms(stored.inputs, MAX_INPUTS)
    settings: dict[str, Any] = stored.settings
    try:
        structure: dict[str, Any] = {name: getattr(stored, name) for name in STRUCTURE} | {"inputs": inputs}
        spec = Network(**structure, **settings)
    except TypeError as error:
        raise ModelError("a setting of its network is not valid") from error
    count = sum(len(term.names) for term in terms)
    size = spec.architecture(count).size
    encoding = Encoding(terms, array(stored.centres, "centres", count + 1), array(stored.scales, "scales", count + 1))
    require(bool(stored.members), "it has no weights")
    require(
        {spec.response, *(x.column for x in terms if not x.levels)} <= stored.ranges.keys(), "`ranges` lacks a column"
    )
    members = [
        Member(
            array(x.weights, "weights", size),
            *(x.trainer, x.batch_size, x.epochs, x.best_epoch, x.samples, x.status),
            np.array(x.history, dtype=np.float64).reshape(-1, 2),
        )
        for x in stored.members
    ]
    errors = _restored_errors(stored.errors)
    return NetworkFit(spec, encoding, tuple(members), errors, stored.ranges, stored.rows, tuple(stored.notes))


def _restored_errors(stored: schema.PlotErrors) -> PlotErrors:
    errors = PlotErrors(stored.power, stored.floor, stored.between, stored.within, stored.rows, stored.plots)
    if stored.calibrated is None:
        return errors
    calibration = stored_curve.restored_calibration(stored.calibrated, errors.curve.form)
    return replace(errors, calibrated=replace(errors.curve, calibration=calibration))
