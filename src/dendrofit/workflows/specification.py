"""What a model's name means for an inventory."""

from collections.abc import Sequence

from dendrofit.errors import ModelError
from dendrofit.inventory import Inventory
from dendrofit.models.contract import Model, require_specification
from dendrofit.models.curve import Curve
from dendrofit.models.defaults import MixedByPlot, usual_network
from dendrofit.models.stand import deriving_heights
from dendrofit.models.stand_model import StandModel
from dendrofit.workflows.auto import Auto
from dendrofit.workflows.naming import columns_named, standardised


def specification(
    model: str | Model, inventory: Inventory, covariates: Sequence[str] = (), breast_height: float | None = None
) -> Model:
    """Stand heights are derived for any model of height that uses them."""
    covariates = (covariates,) if isinstance(covariates, str) else tuple(covariates)
    if isinstance(model, str):
        model = _named(
            model, inventory, covariates, inventory.breast_height if breast_height is None else breast_height
        )
    elif covariates or breast_height is not None:
        raise ModelError("Covariates and breast height belong in the model's specification, when one is given.")
    require_specification(model)
    return deriving_heights(standardised(model, inventory), inventory.trees.columns.tolist())


def names_in(model: str | Model, covariates: Sequence[str]) -> tuple[set[str], set[str]]:
    """The `columns_named` by what `specification` will make of this, known before any tree is read."""
    if not isinstance(model, str):
        require_specification(model)
        return columns_named(model)
    is_curve = model.strip().lower() not in ("auto", "stand", "network")
    return columns_named(
        [Auto((covariates,) if isinstance(covariates, str) else covariates), is_curve and Curve(model)]
    )


def _named(name: str, inventory: Inventory, covariates: Sequence[str], breast_height: float) -> Model:
    match name.strip().lower():
        case "auto":
            return Auto(covariates, breast_height)
        case "stand":
            return StandModel(covariates, breast_height=breast_height)
        case "network":
            return usual_network(inventory, covariates, breast_height)
    return MixedByPlot(Curve(name, breast_height=breast_height), covariates)
