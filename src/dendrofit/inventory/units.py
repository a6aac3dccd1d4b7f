"""Units of length and area, and whether trees of such a size can exist."""

import numpy as np

from dendrofit.arrays import Floats
from dendrofit.errors import DataError
from dendrofit.inventory.columns import Columns

METRES = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
CENTIMETRES = {unit: round(100 * metres, 2) for unit, metres in METRES.items()}
STANDARD = {"dbh": CENTIMETRES, "height": METRES}
SQUARE_METRES = {"m2": 1.0, "ha": 10_000.0, "ac": 4046.8564224}

# Units of diameter and height that are used together, the commonest first.
USUAL_PAIRS = [
    ("cm", "m"), ("mm", "m"), ("in", "ft"), ("cm", "dm"), ("mm", "dm"),
    ("cm", "ft"), ("cm", "cm"), ("mm", "cm"), ("m", "m"),
]  # fmt: skip

# Limits on an inventory's median tree, not on any one tree.
TALLEST_M = 65
THICKEST_CM = 120
FEWEST_TO_REFUSE = 5
USUAL_SLENDERNESS = 0.8  # m of height per cm of diameter


def check_units(dbh: Floats, height: Floats, units: tuple[str, str], options: Columns, notes: list[str]) -> None:
    """Refuse values that cannot be in these units, unless the user gave the units. NaN is not measured."""
    fault = _fault(dbh, height, *units)
    if not fault:
        return
    counts = [np.count_nonzero(~np.isnan(values)) for values in (dbh, height)]
    stated = (options.dbh_unit, options.height_unit)
    open_to_doubt = [count > 0 and unit is None for count, unit in zip(counts, stated, strict=True)]
    if not any(open_to_doubt) or max(counts) < FEWEST_TO_REFUSE:
        notes.append(f"{fault} Check the units.")
        return

    def as_options(pair: tuple[str, str]) -> str:
        flags = (f"--dbh-unit {pair[0]}", f"--height-unit {pair[1]}")
        return " ".join(flag for flag, count in zip(flags, counts, strict=True) if count)

    def oddness(pair: tuple[str, str]) -> float:
        slenderness = _median(height / dbh) * METRES[pair[1]] / CENTIMETRES[pair[0]]
        return float(np.nan_to_num(abs(np.log(slenderness / USUAL_SLENDERNESS))))

    allowed = [pair for pair in USUAL_PAIRS if stated[0] in (None, pair[0]) and stated[1] in (None, pair[1])]
    possible = sorted((pair for pair in allowed if not _fault(dbh, height, *pair)), key=oddness)
    likely = list(dict.fromkeys(map(as_options, possible)))
    advice = f"The likely units are {', or else '.join(likely[:3])}" if likely else "Check the columns and their units"
    raise DataError(f"{fault} {advice}. If the values are right as they are, say so with {as_options(units)}.")


def _fault(dbh: Floats, height: Floats, dbh_unit: str, height_unit: str) -> str | None:
    cm, m = dbh * CENTIMETRES[dbh_unit], height * METRES[height_unit]
    if _median(m) > TALLEST_M:
        return f"Half of the heights are above {_median(height):.4g}, too tall for {height_unit}."
    # Stands run from about 0.2 m of height per cm of diameter in open woodland to 1.7 in dense eucalyptus.
    # Saplings are more slender still, as they are 1.3 m tall before they have any diameter.
    stoutest = 0.25 if _median(cm) > THICKEST_CM else 0.12
    slenderness = _median(m / cm)
    if slenderness < stoutest or _median((m - 1.3) / (cm + 2)) > 2:
        both = ~np.isnan(dbh + height)
        return (
            f"A typical tree would be {_median(dbh[both]):.4g} {dbh_unit} thick and "
            f"{_median(height[both]):.4g} {height_unit} tall, which is not how trees grow."
        )
    if np.isnan(slenderness) and _median(cm) > THICKEST_CM:
        return f"Half of the diameters are above {_median(dbh):.4g}, too thick for {dbh_unit}."
    return None


def _median(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan
