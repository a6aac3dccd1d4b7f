"""A model as one spreadsheet formula, for inputs in the first columns of row 2."""

import re
from itertools import accumulate

from xlsxwriter.utility import xl_rowcol_to_cell

from dendrofit.equations.expression import FUNCTIONS, PAIR_FUNCTIONS
from dendrofit.errors import ModelError
from dendrofit.models.contract import Fit
from dendrofit.models.export.models import calculation, description
from dendrofit.models.export.printer import Language, Printed, comments

# Excel's limits
LONGEST = 8192  # characters in a formula
DEEPEST = 64  # nested functions


def _quoted(text: str) -> str:
    """The level as TRIM leaves a cell, in pieces under Excel's 255 characters, and with no line break of its own."""
    pieces = re.findall(r"[^\x00-\x1f]{1,100}|[\x00-\x1f]", re.sub(" +", " ", text))
    return "&".join(f"CHAR({ord(x)})" if x < " " else '"{}"'.format(x.replace('"', '""')) for x in pieces)


_SPREADSHEET = Language(
    {name: f"{name.upper()}({{all}})" for name in FUNCTIONS + PAIR_FUNCTIONS}
    | {
        "log": "LN({0})",
        "step": "((1+SIGN({0}))/2)",
        "logistic": "((1+TANH(({0})/2))/2)",  # EXP would overflow into an error
        "known": "ISNUMBER({0})",
        "fill": "IF(ISNUMBER({0}),{0},{1})",
        "if": "IF({all})",
        "provided": "IF({all},NA())",  # an empty cell would count as 0
        "is": "EXACT(TRIM({0}),{1})",  # = would ignore case
    },
    _quoted,
    number=lambda x: f"{x:.15G}",
    space="",
)


def spreadsheet_formula(fit: Fit) -> str:
    """Comment lines that say what goes in each cell, and then the formula."""
    # Each weight takes several characters, so a large network is refused before it is spelt out.
    if getattr(fit, "weight_count", 0) > LONGEST:
        raise _too_large(f"{LONGEST:,} characters")
    steps = calculation(fit, is_code=False)
    cells = {name: xl_rowcol_to_cell(1, column) for column, name in enumerate(steps.inputs)}
    inlined = {name: Printed(cell) for name, cell in cells.items()}
    for name, step in steps.steps.items():
        inlined[name] = _SPREADSHEET.print(step, inlined)
        if len(inlined[name].text) >= LONGEST:
            raise _too_large(f"{LONGEST:,} characters")
    formula = inlined[steps.result].text
    if max(accumulate({"(": 1, ")": -1}.get(x, 0) for x in re.sub('"[^"]*"', "", formula))) > DEEPEST:
        raise _too_large(f"{DEEPEST} levels of nesting")
    advice = "Paste the last line into another cell of row 2, and fill it down."
    return "\n".join([*comments([*description(fit, steps, cells), "", advice]), f"={formula}\n"])


def _too_large(limit: str) -> ModelError:
    return ModelError(
        f"This model is too large for a spreadsheet formula, which Excel limits to {limit}. "
        "Export it to R or Python, or fit one with fewer inputs, levels, units or restarts."
    )
