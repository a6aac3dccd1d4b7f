"""How a result shows itself in a notebook."""

lazy from dendrofit.reporting.notebook import as_html  # The one import that points up.


class Displayed:
    def _repr_html_(self) -> str:
        return as_html(self)
