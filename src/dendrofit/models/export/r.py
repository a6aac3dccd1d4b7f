"""A model as a function in base R."""

from dendrofit.models.contract import Fit
from dendrofit.models.export.models import calculation, description
from dendrofit.models.export.printer import Language, comments


def _quoted(text: str) -> str:
    plain = (x if " " <= x <= "~" and x not in '"\\' else f"\\U{{{ord(x):x}}}" for x in text)
    return f'"{"".join(plain)}"'


_R = Language(
    {
        "min": "pmin({all})",
        "max": "pmax({all})",
        "step": "((1 + sign({0}))/2)",
        "logistic": "(1/(1 + exp(-({0}))))",
        "known": "is.finite({0})",
        "fill": "pick(is.finite({0}), {0}, {1})",
        "if": "pick({all})",
        "provided": "pick({all}, NA_real_)",
        "is": "is_level({all})",
        "columns": "cbind({all})",
        "column": "as.vector({0})",
    },
    _quoted,
    missing="NA_real_",
)
# They are local to the function, so that they replace nothing of the user's.
_HELPERS = {
    "pick": "function(test, yes, no) ifelse(rep_len(test != 0, length(test + yes + no)), yes, no)",
    "is_level": """function(x, level) {
    if (!is.numeric(x) && !is.logical(x)) x <- trimws(as.character(x))
    as.numeric(!is.na(x) & x %in% suppressWarnings(as.vector(level, mode(x))))
  }""",
    "layer": "function(x, weights) cbind(rep(1, nrow(x)), x) %*% weights  # the first row holds the biases",
}


def r_function(fit: Fit) -> str:
    steps = calculation(fit, is_code=True)
    body = [f"{name} <- {_R.print(step).text}" for name, step in steps.steps.items()]
    helpers = [f"{name} <- {code}" for name, code in _HELPERS.items() if any(f"{name}(" in line for line in body)]
    # Weights are text, because R can take many minutes to compile a function with so many constants.
    tables = [
        f'{name} <- matrix(nrow = {len(table)}, byrow = TRUE, scan(quiet = TRUE, text = "\n'
        f'{_R.rows(table, "{}", "    ").replace(",", "")}"))'
        for name, table in steps.tables.items()
    ]
    arguments = [*steps.inputs, *(f"{name} = {_R.print(x.default).text}" for name, x in steps.options.items())]
    lines = [
        *comments(description(fit, steps)),
        f"predict_{steps.result} <- function({', '.join(arguments)}) {{",
        *(f"  {line}" for line in [*helpers, *tables, *body, steps.result]),
        "}",
    ]
    return "\n".join(lines) + "\n"
