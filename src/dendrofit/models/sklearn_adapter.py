"""Our models as scikit-learn regressors. The protocol is kept without inheriting, so scikit-learn stays optional."""

from dataclasses import fields, is_dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dendrofit.arrays import Floats
from dendrofit.errors import DataError, ModelError
from dendrofit.inventory.table import Trees, as_frame
from dendrofit.models.contract import Model


def sklearn_module(name: str) -> ModuleType:
    try:
        return import_module(f"sklearn.{name}")
    except ImportError as error:
        raise ModelError("This needs scikit-learn, which is not installed. Run `pip install scikit-learn`.") from error


def as_sklearn(model: Model, seed: int = 0) -> Regressor:
    """`model` as a regressor on DataFrames. Its parameters are the model's fields, with `__` to reach inner ones.

    It predicts for the population: no plot is calibrated. After `fit`, our own fit is its attribute `fit_`.
    """
    sklearn_module("base")
    if isinstance(model, type) or not hasattr(model, "needs"):
        raise ModelError(f"as_sklearn takes a model such as dendrofit.Curve('naslund'), not a {type(model).__name__}.")
    return Regressor(model, seed)


class Regressor:
    def __init__(self, spec: Model, seed: int = 0) -> None:
        self.spec, self.seed = spec, seed

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return (_settings(self.spec) if deep else {}) | {"spec": self.spec, "seed": self.seed}

    def set_params(self, **params: Any) -> Self:
        spec, seed = params.pop("spec", self.spec), params.pop("seed", self.seed)
        if unknown := sorted(params.keys() - _settings(spec).keys()):
            raise ModelError(f"{spec} has no setting {unknown[0]!r}. It has {', '.join(_settings(spec))}.")
        self.spec, self.seed = _changed(spec, params) if params else spec, seed
        return self

    def fit(self, X: Trees, y: ArrayLike | None = None) -> Self:  # noqa: N803
        """`y` is matched to the rows by position. Without it, the response is the column of that name."""
        frame = as_frame(X)
        if y is not None:
            if np.size(y) != len(frame):
                raise DataError(f"There are {len(frame):,} trees, but {np.size(y):,} values of the response.")
            frame = frame.assign(**{self.spec.needs(list(frame.columns))[0]: np.ravel(y)})
        self.fit_ = self.spec.fit(frame, self.seed)
        return self

    def predict(self, X: Trees) -> Floats:  # noqa: N803
        sklearn_module("utils.validation").check_is_fitted(self)
        return self.fit_.predict(X)["estimate"].to_numpy(copy=True)

    def score(self, X: Trees, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:  # noqa: N803
        """scikit-learn's R², which is our fit index about the grand mean."""
        return float(sklearn_module("metrics").r2_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        utils = sklearn_module("utils")
        return utils.Tags(
            estimator_type="regressor",
            target_tags=utils.TargetTags(required=False),
            regressor_tags=utils.RegressorTags(),
            input_tags=utils.InputTags(allow_nan=True, string=True, categorical=True),
        )

    def __repr__(self) -> str:
        return f"as_sklearn({self.spec})"


def _settings(part: Any) -> dict[str, Any]:
    if isinstance(part, type):
        return {}
    if not is_dataclass(part):
        return part.get_params() if hasattr(part, "get_params") else {}
    own = {field.name: getattr(part, field.name) for field in fields(part) if field.init}
    return own | {f"{name}__{key}": value for name, inner in own.items() for key, value in _settings(inner).items()}


def _changed(part: Any, changes: dict[str, Any]) -> Any:
    """A copy, made in one step because settings that are valid together may not be so one at a time."""
    if hasattr(part, "get_params"):
        return sklearn_module("base").clone(part).set_params(**changes)
    own = {key: value for key, value in changes.items() if "__" not in key}
    for name in {key.partition("__")[0] for key in changes.keys() - own.keys()}:
        inner = {key.partition("__")[2]: value for key, value in changes.items() if key.startswith(f"{name}__")}
        own[name] = _changed(own.get(name, getattr(part, name)), inner)
    return replace(part, **own)
