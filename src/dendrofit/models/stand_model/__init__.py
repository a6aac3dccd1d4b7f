"""Height from all that a tree list says: diameter, the stand's structure, species, site, and the plot's own heights."""

from dendrofit.models.stand_model.fit import StandModelFit
from dendrofit.models.stand_model.specification import StandModel

__all__ = ["StandModel", "StandModelFit"]
