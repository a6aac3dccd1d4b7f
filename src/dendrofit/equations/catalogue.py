"""The named equations."""

import difflib
import re
import unicodedata

from dendrofit.equations.entry import Entry
from dendrofit.equations.generalized_curves import GENERALIZED_CURVES
from dendrofit.equations.growth_curves import GROWTH_CURVES
from dendrofit.equations.simple_curves import SIMPLE_CURVES
from dendrofit.errors import ModelError

CATALOGUE: dict[str, Entry] = {entry.name: entry for entry in (*SIMPLE_CURVES, *GENERALIZED_CURVES, *GROWTH_CURVES)}
_BY_ANY_NAME = {name: entry for entry in CATALOGUE.values() for name in (entry.name, *entry.aliases)}


def is_formula(text: str) -> bool:
    return "~" in text or "=" in text


def look_up(name: str) -> Entry:
    """The entry for a name in any letter case, with or without accents."""
    plain = unicodedata.normalize("NFKD", name[:100].strip().lower()).encode("ascii", "ignore").decode()
    key = re.sub(r"[\s-]+", "_", plain)
    if key not in _BY_ANY_NAME:
        near = difflib.get_close_matches(key, _BY_ANY_NAME, 1)
        raise ModelError(
            f"There is no equation called {name[:100]!r}.{f' Did you mean {near[0]!r}?' if near else ''} "
            "`dendrofit equations` lists the names, or type your own, such as 'height ~ 1.3 + a*dbh^b'."
        )
    return _BY_ANY_NAME[key]
