"""Five published protocols, each carried out on anyone's trees."""

from collections.abc import Callable

from dendrofit.studies.calibration import calibration
from dendrofit.studies.climate_networks import climate_networks
from dendrofit.studies.deep_grid import deep_grid
from dendrofit.studies.diameter_growth import diameter_growth
from dendrofit.studies.larch import larch_model
from dendrofit.studies.result import Study
from dendrofit.studies.two_layer_search import two_layer_search

STUDIES: dict[str, Callable[..., Study]] = {
    "two-layer-search": two_layer_search,
    "calibration": calibration,
    "deep-grid": deep_grid,
    "diameter-growth": diameter_growth,
    "climate-networks": climate_networks,
}

__all__ = [
    "STUDIES",
    "Study",
    "calibration",
    "climate_networks",
    "deep_grid",
    "diameter_growth",
    "larch_model",
    "two_layer_search",
]
