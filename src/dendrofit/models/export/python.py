"""A model as a Python function that needs only NumPy."""

from dendrofit.equations.expression import FUNCTIONS
from dendrofit.models.contract import Fit
from dendrofit.models.export.models import calculation, description
from dendrofit.models.export.printer import Language, comments

_PYTHON = Language(
    {name: f"np.{name}({{0}})" for name in FUNCTIONS}
    | {
        "atan": "np.arctan({0})",
        "min": "np.minimum({all})",
        "max": "np.maximum({all})",
        "step": "np.heaviside({0}, 0.5)",
        "logistic": "(1/(1 + np.exp(-({0}))))",
        "known": "np.isfinite({0}).astype(np.float64)",
        "fill": "np.where(np.isfinite({0}), {0}, {1})",
        "if": "np.where({all})",
        "provided": "np.where({all}, np.nan)",
        "is": "(1.0*({0} == {1}))",
        "columns": "np.stack(np.broadcast_arrays({all}), axis=-1)",
        "column": "{0}[..., 0]",
    },
    ascii,
    power="**",
    missing="np.nan",
)
# They are local to the function, where no argument can have their names.
_HELPERS = {
    "as_labels": """def as_labels(values):
        def label(x):  # 7, 7.0 and "7" are one level
            return str(x).strip() if isinstance(x, str) else str(x).removesuffix(".0")

        return np.vectorize(label, "O")(np.asarray(values, dtype="O"))
""",
    "layer": """def layer(x, weights):
        return weights[0] + x @ weights[1:]
""",
}


def python_function(fit: Fit) -> str:
    steps = calculation(fit, is_code=True)
    body = [f"{name} = {_PYTHON.print(step).text}" for name, step in steps.steps.items()]
    labels = {name for name, given in steps.inputs.items() if given.is_label}
    arrays = [
        f"{name} = as_labels({name})" if name in labels else f"{name} = np.asarray({name}, dtype=np.float64)"
        for name in (*steps.inputs, *steps.options)
    ]
    helpers = [code for name, code in _HELPERS.items() if any(f"{name}(" in line for line in arrays + body)]
    tables = [
        f"{name} = np.array([\n{_PYTHON.rows(table, '[{}]', ' ' * 8)},\n    ])" for name, table in steps.tables.items()
    ]
    arguments = [*steps.inputs, *(f"{name}={_PYTHON.print(x.default).text}" for name, x in steps.options.items())]
    lines = [
        # Python reads an encoding from the first two lines, so those hold none of the user's text.
        *comments(description(fit, steps)),
        "import numpy as np\n\n",
        '@np.errstate(all="ignore")',
        f"def predict_{steps.result}({', '.join(arguments)}):",
        *(f"    {line}" for line in [*helpers, *arrays, *tables, *body, f"return np.asarray({steps.result})[()]"]),
    ]
    return "\n".join(lines) + "\n"
