"""Models on disk: versioned JSON that is checked as it is read, and holds no trees."""

from pathlib import Path

import msgspec
import numpy as np

from dendrofit.errors import ModelError
from dendrofit.files import Location, staged
from dendrofit.models import schema, stored_curve, stored_network
from dendrofit.models.averaged import AveragedFit
from dendrofit.models.contract import Fit
from dendrofit.models.correction import CorrectedFit
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.network_fit import NetworkFit
from dendrofit.models.stand import StandHeightsFit
from dendrofit.models.stand_model import StandModelFit
from dendrofit.models.stand_model import stored as stored_stand_model
from dendrofit.models.stored_curve import array, by_plot, listed, require
from dendrofit.models.wrapping import Wrapping
from dendrofit.version import __version__

LARGEST = 200 * 2**20  # bytes


def save(fit: Fit, path: Location) -> None:
    model = _store(fit)
    file = schema.File(format=schema.FORMAT, version=schema.VERSION, written_by=__version__, model=model)
    text = msgspec.json.encode(file, enc_hook=np.generic.item)  # a setting may have come from an array
    if len(text) >= LARGEST:
        raise ModelError(
            f"This model is larger than a model file may be ({LARGEST // 2**20} MB). "
            "Save it before it is calibrated, or fit one with fewer weights or restarts."
        )
    with staged(path) as (draft,):
        draft.write_bytes((msgspec.json.format(text, indent=1) if len(text) < 2**16 else text) + b"\n")


def load(path: Location) -> Fit:
    """The model that `save` wrote, from this or any earlier version."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST + 1) if path.stat().st_size <= LARGEST else None
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
    if text is None or len(text) > LARGEST:
        raise ModelError(f"{path} is larger than a model file may be ({LARGEST // 2**20} MB).")
    try:
        content = text.decode("utf-8-sig")
        header = msgspec.json.decode(content, type=schema.Header)
        require(header.format == schema.FORMAT and header.version > 0, "its format is not ours")
        if header.version <= schema.VERSION:
            return _restore(msgspec.json.decode(content, type=schema.File).model)
    except (msgspec.MsgspecError, ModelError, UnicodeError, RecursionError) as error:
        raise ModelError(
            f"{path} is damaged, or is not a dendrofit model: {str(error).rstrip('.')}. "
            "Restore a copy, or make it again with `dendrofit fit`."
        ) from error
    raise ModelError(f"{path} has format {header.version}, from a later dendrofit. Upgrade dendrofit to read it.")


def _store(fit: Fit) -> schema.Model:
    match fit := fit.saved if isinstance(fit, Wrapping) else fit:
        case CurveFit():
            return stored_curve.store(fit)
        case NetworkFit():
            return stored_network.store(fit)
        case StandModelFit():
            return stored_stand_model.store(fit)
        case AveragedFit(inner=StandModelFit() as inner):
            others = [_store(other) for other in fit.others]
            return schema.Averaged(inner=stored_stand_model.store(inner), others=others, weights=fit.weights.tolist())
        case StandHeightsFit():
            return schema.StandHeights(
                inner=_store(fit.inner), simple=_store(fit.simple), heights=schema.ByPlot(**listed(fit.heights))
            )
        case CorrectedFit():
            return schema.Corrected(
                inner=_store(fit.inner), within=fit.within, factors=schema.ByPlot(**listed(fit.factors))
            )
    raise ModelError(f"A {type(fit).__name__} cannot be saved.")


def _restore(stored: schema.Model) -> Fit:
    match stored:
        case schema.Curve():
            return stored_curve.restore(stored)
        case schema.Network():
            return stored_network.restore(stored)
        case schema.StandModel():
            return stored_stand_model.restore(stored)
        case schema.Averaged():
            weights = array(stored.weights, "weights", len(stored.others), 2)
            return AveragedFit(_restore(stored.inner), tuple(map(_restore, stored.others)), weights)
        case schema.StandHeights():
            return StandHeightsFit(_restore(stored.inner), _restore(stored.simple), by_plot(stored.heights, 4))
        case schema.Corrected():
            return CorrectedFit(_restore(stored.inner), stored.within, by_plot(stored.factors, 2))
