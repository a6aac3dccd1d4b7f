"""Results as HTML, for a notebook's cell."""

from html import escape


def as_html(result: object) -> str:
    return f"<pre>{escape(repr(result))}</pre>"
