"""How a result shows itself in a notebook."""


class Displayed:
    def _repr_html_(self) -> str:
        from dendrofit.reporting.notebook import as_html  # The one import that points up.

        return as_html(self)
