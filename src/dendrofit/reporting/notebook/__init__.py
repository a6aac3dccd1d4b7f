"""Results as HTML, for a notebook's cell."""

from dendrofit.reporting.notebook import fits, results  # noqa: F401  (they register their cards)
from dendrofit.reporting.notebook.card import MOST_NOTES, card_of, shortened
from dendrofit.reporting.rendering import render


def as_html(result: object) -> str:
    """A fragment with no script, which takes its colours from the notebook, and is small however large the result."""
    return render("notebook.html", card=card_of(result), most_notes=MOST_NOTES, shortened=shortened)
