"""What a model's name means for an inventory."""

from collections.abc import Sequence

from dendrofit.errors import ModelError
from dendrofit.inventory import Inventory
from dendrofit.models.contract import Model
from dendrofit.models.curve import Curve
from dendrofit.models.defaults import MixedByPlot
from dendrofit.models.network import Network
from dendrofit.models.stand import HEIGHT_VARIABLES, STAND_VARIABLES, WithStandHeights


def usual_breast_height(inventory: Inventory) -> float:
    return 1.37 if inventory.dbh_unit == "in" else 1.3


def usual_network(inventory: Inventory, covariates: Sequence[str], breast_height: float) -> Network:
    """Diameter, with the stand's structure and the species where the measured trees can teach their effects."""
    trees = inventory.trees
    measured = trees[trees["height"].notna()] if "height" in trees else trees
    inputs = ["dbh"]
    if "plot" in trees and measured["plot"].nunique() >= 10:
        inputs += ["quadratic_mean_dbh", "dominant_dbh", "basal_area"]
    if "species" in trees and (measured["species"].value_counts() >= 10).sum() > 1:
        inputs.append("species")
    hidden = (6,) if len(measured) < 2000 else (16, 8)
    return Network(list(dict.fromkeys([*inputs, *covariates])), hidden, restarts=5, breast_height=breast_height)


def specification(
    model: str | Model, inventory: Inventory, covariates: Sequence[str] = (), breast_height: float | None = None
) -> Model:
    """Stand heights are derived for any model of height that uses them."""
    covariates = (covariates,) if isinstance(covariates, str) else tuple(covariates)
    if isinstance(model, str):
        model = _named(
            model, inventory, covariates, usual_breast_height(inventory) if breast_height is None else breast_height
        )
    elif covariates or breast_height is not None:
        raise ModelError("Covariates and breast height belong in the model's specification, when one is given.")
    elif not hasattr(model, "needs"):
        raise ModelError("The model must be a name, a formula or a specification. To apply a fit, use predict.")
    response, inputs = model.needs([*inventory.trees.columns, *STAND_VARIABLES])
    return WithStandHeights(model) if response == "height" and set(inputs) & set(HEIGHT_VARIABLES) else model


def _named(name: str, inventory: Inventory, covariates: Sequence[str], breast_height: float) -> Model:
    match name.strip().lower():
        case "auto":
            return MixedByPlot(Curve("naslund", breast_height=breast_height), covariates, any_equation=True)
        case "network":
            return usual_network(inventory, covariates, breast_height)
    return MixedByPlot(Curve(name, breast_height=breast_height), covariates)
