"""The variables, and the two grids on which NASA POWER gives them."""

from dataclasses import dataclass

import numpy as np

from dendrofit.arrays import Floats


@dataclass(frozen=True)
class Grid:
    """Sizes are in degrees. A request may hold 20 codes, so one serves a cell."""

    codes: tuple[str, ...]
    height: float
    width: float
    offset: float  # of the cells' centres from the equator and the prime meridian
    first_year: int

    def centres(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """The latitude and longitude of the centre of each point's cell."""

        def nearest(degrees: Floats, size: float) -> Floats:
            return np.floor((degrees - self.offset) / size + 0.5) * size + self.offset

        return np.minimum(nearest(lat, self.height), 90 - self.offset), (nearest(lon, self.width) + 180) % 360 - 180


WEATHER = Grid(
    (
        *("PS", "T2M", "QV2M", "RH2M", "WS2M", "GWETTOP", "T2M_MAX", "T2M_MIN", "GWETPROF", "GWETROOT"),
        *("WS2M_MAX", "WS10M_MAX", "WS10M_MIN", "PRECTOTCORR", "WS10M_RANGE"),
    ),
    height=0.5,
    width=0.625,
    offset=0.0,
    first_year=1981,
)
RADIATION = Grid(
    (
        *("ALLSKY_SFC_UVA", "ALLSKY_SFC_UVB", "ALLSKY_SFC_SW_DWN", "CLRSKY_SFC_SW_DWN"),
        *("ALLSKY_SFC_PAR_TOT", "CLRSKY_SFC_PAR_TOT"),
    ),
    height=1.0,
    width=1.0,
    offset=0.5,
    first_year=1984,
)
GRIDS = (WEATHER, RADIATION)
VARIABLES = (*WEATHER.codes, *RADIATION.codes)
