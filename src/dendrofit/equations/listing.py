"""The catalogue in print: for the command, and as a page of the manual."""

import re
import textwrap
from itertools import groupby

from dendrofit.equations.catalogue import CATALOGUE
from dendrofit.equations.entry import Entry

# Each name that a formula may use: the symbol that it is printed as, and its meaning.
_VARIABLES = {
    "dbh": ("dbh", "diameter at breast height, cm"),
    "height": ("height", "total height, m"),
    "age": ("age", "age of the stand or, in a growth curve, of the tree, years"),
    "breast_height": ("B", "breast height, m; a setting of the model, usually 1.3"),
    "dominant_height": ("H0", "mean height of the dominant trees, m"),
    "dominant_dbh": ("D0", "quadratic mean diameter of the dominant trees, cm"),
    "quadratic_mean_dbh": ("dg", "diameter of the tree of mean basal area, cm"),
    "mean_height": ("Hm", "height of the tree of mean basal area, m"),
    "basal_area": ("G", "basal area, m2/ha"),
    "stems": ("N", "stems per hectare"),
    "basal_area_larger": ("BAL", "basal area of the plot's thicker trees, m2/ha"),
}


def listing() -> str:
    """Every name beside its formula, since one name means different curves in different countries."""
    lines = ["Symbols, and their names in a table or a typed formula"]
    lines += [f"  {symbol:8}{name:20}{meaning}" for name, (symbol, meaning) in _VARIABLES.items()]
    for family, entries in groupby(CATALOGUE.values(), lambda entry: entry.family):
        lines += ["", f"{family.capitalize()} curves"]
        for entry in entries:
            lines += _wrapped(f"  {entry.name:26}{_in_symbols(entry.formula)}")
            lines += _wrapped(f"{'':30}{_credit(entry)}")
    return "\n".join(lines)


def reference_page() -> str:
    """The text of docs/catalogue.md."""
    tables = {
        family: "\n".join(map(_table_row, entries))
        for family, entries in groupby(CATALOGUE.values(), lambda entry: entry.family)
    }
    variables = "\n".join(f"| `{symbol}` | `{name}` | {meaning} |" for name, (symbol, meaning) in _VARIABLES.items())
    return _PAGE.format(variables=variables, **tables)


def _in_symbols(formula: str) -> str:
    return re.sub(r"\w+", lambda word: _VARIABLES[word[0]][0] if word[0] in _VARIABLES else word[0], formula)


def _credit(entry: Entry) -> str:
    aliases = f" (also {', '.join(entry.aliases)})" if entry.aliases else ""
    return entry.source + aliases + ("" if entry.confirmed else " [unconfirmed]")


def _wrapped(line: str) -> list[str]:
    return textwrap.wrap(line, 100, subsequent_indent=" " * 32, break_long_words=False, break_on_hyphens=False)


def _table_row(entry: Entry) -> str:
    code = entry.name, _in_symbols(entry.formula), entry.inflection, entry.random
    return "".join(f"| `{cell}` " for cell in code if cell) + f"| {_credit(entry)} |"


_PAGE = """\
# Equation catalogue

Any name below serves as a model, in `dn.Curve(name)` or `--model NAME`, and needs no starting values.
`dendrofit equations` prints the same list. `log` is the natural logarithm. "Random" names the parameters that vary
between plots (or trees, in a growth curve) in the default mixed model; covariates act on the first.

**Author and year labels are second-hand**: they come from software, manuals and memory, not from the original articles.
Check one before you cite it. A form marked [unconfirmed] is, wholly or in part, as remembered from the literature.
The others were checked against software or a manual that implements them, or against a paper that uses them.

## Variables

| Symbol | Name in a table or a typed formula | Meaning |
|---|---|---|
{variables}

## Simple curves

Height from diameter alone. Names follow R's lmfor and BIOMASS where those have the curve.

- lmfor's `HDwykoff` omits breast height, although its manual includes it. `wykoff` adds it.
- `curtis` is lmfor's curve. In Brazil "Curtis" means another, which is `curtis_log` here.

| Name | Formula | Random | Source |
|---|---|---|---|
{simple}

## Generalized curves

Height from diameter and stand variables. A stand term can be estimated only from plots that differ in it, so these
need more plots than they have stand terms, and those with `age` need several ages.

- The curves from `krumland_wensel` to `richards_dominant` pass through (D0, H0), and `sloboda` through (dg, Hm).
- With a positive `c`, the power in `krumland_wensel` changes sign at H0 = B - b/c. In taller stands the curve falls.

| Name | Formula | Random | Source |
|---|---|---|---|
{generalized}

## Growth curves

Diameter or height by age, with asymptote `a`. Growth is fastest at the inflection point, which the Richards and Weibull
curves have only if `c` exceeds 1.

| Name | Formula | Age at inflection | Random | Source |
|---|---|---|---|---|
{growth}

This page is generated: `python -X utf8 -c "from dendrofit.equations.listing import reference_page as page; \
print(page(), end='')" > docs/catalogue.md`.
"""
