"""The mixed model that the two-layer study prints in full."""

from dendrofit.models.curve import Curve
from dendrofit.models.curve_fit import CurveFit
from dendrofit.models.parts import Exponential, Random
from dendrofit.models.published import published


def larch_model(group: str = "slope_position") -> CurveFit:
    """Larix olgensis plantations in Jilin: height = 1.3 + (a + u + (b + v)·basal_area)·dbh^c, for plot means.

    The effects u and v of each slope position are not in print. They are zero until it is calibrated.
    """
    random = Random(["a", "b"], by=group, recurring=True)
    return published(
        Curve("basal_area_power", random=[random], variance=Exponential("dbh")),
        {"a": 1.2306873, "b": 0.0034150, "c": 0.8759386},
        sigma=1.2345006919,
        random_covariance={group: [[4.60513e-6, -1.22332e-6], [-1.22332e-6, 4.4662e-7]]},
        variance_parameters={"exponent": -0.04903804 / 2},  # printed for the variance; ours is for the deviation
    )
