"""The models that `compare` compares."""

from collections.abc import Callable, Mapping, Sequence

from dendrofit.errors import ModelError
from dendrofit.inventory import Inventory
from dendrofit.models.contract import Model
from dendrofit.models.correction import CorrectionFactor
from dendrofit.models.curve import Curve
from dendrofit.models.parts import Power
from dendrofit.workflows.specification import specification

type Models = Mapping[str, str | Model] | Sequence[str | Model] | str | Model

# Each family's model, given the breast height: a specification, or a name that `impute` knows.
USUAL_MODELS: dict[str, Callable[[float], str | Model]] = {
    "simple": lambda x: Curve("naslund", breast_height=x),
    "generalized": lambda x: Curve("richards_dominant", breast_height=x),
    "correction factor": lambda x: CorrectionFactor(Curve("naslund", variance=Power("dbh"), breast_height=x)),
    "mixed": lambda _: "naslund",
    "network": lambda _: "network",
    "stand": lambda _: "stand",
}
_NEED_PLOTS = ("generalized", "correction factor", "mixed")  # without, they are the simple curve again


def specifications(
    models: Models | None, inventory: Inventory, covariates: Sequence[str], breast_height: float | None
) -> dict[str, Model]:
    """By name. Covariates and breast height apply to those that are given as text; a family's name is its model."""
    if models is None:
        inventory.require("dbh", "height")
        has_plots = "plot" in inventory and inventory["plot"][inventory["height"].notna()].nunique() > 1
        models = [name for name in USUAL_MODELS if has_plots or name not in _NEED_PLOTS]
    height = inventory.breast_height if breast_height is None else breast_height
    chosen = {
        name: USUAL_MODELS[model](height) if isinstance(model, str) and model in USUAL_MODELS else model
        for name, model in _by_name(models).items()
    }
    if (len(covariates) or breast_height is not None) and not any(isinstance(x, str) for x in chosen.values()):
        raise ModelError("Covariates and breast height belong in the models' specifications, when those are given.")
    return {
        name: specification(model, inventory, *((covariates, height) if isinstance(model, str) else ()))
        for name, model in chosen.items()
    }


def _by_name(models: Models) -> dict[str, str | Model]:
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
        pairs = [(str(model), model) for model in listed]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ModelError("Give at least one model, and each only once. In a dict, they take names of your own.")
    return dict(pairs)
