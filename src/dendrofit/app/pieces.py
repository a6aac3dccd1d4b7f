"""Small parts of the page. Tags escape their text; only the reports' own HTML, escaped when made, is taken as it is."""

import re
from collections.abc import Iterable

from htmltools import HTML, Tag, TagChild, tags
from shiny import ui

from dendrofit.app.guard import MOST_MEGABYTES
from dendrofit.app.storage import Storage
from dendrofit.errors import DendrofitError
from dendrofit.reporting.embedding import Picture


def step(number: int, title: str) -> Tag:
    return tags.h2(tags.span(number, class_="step"), title)


def folded(title: str, *content: TagChild) -> Tag:
    return tags.details(tags.summary(title), *content)


def fields(*inputs: TagChild) -> Tag:
    return tags.div(*inputs, class_="fields")


def quiet(text: str) -> Tag:
    return tags.p(text, class_="quiet")


def listing(items: Iterable[object]) -> Tag:
    return tags.ul(*(tags.li(str(item)) for item in items))


def upload(name: str, label: str) -> Tag:
    hint = f"or drop it here (up to {MOST_MEGABYTES} MB)"
    return ui.input_file(name, label, button_label="Choose a file", placeholder=hint, width="100%")


def chart(picture: Picture, description: str) -> Tag:
    return tags.div(
        tags.div(picture.y_label, class_="y-label"),
        tags.img(src=picture.address, alt=description),
        tags.div(picture.x_label, class_="x-label"),
        class_="chart",
    )


def failure(error: BaseException, storage: Storage) -> Tag:
    message = str(error) if isinstance(error, DendrofitError) else f"dendrofit did not expect this: {error!r}"
    return tags.p(storage.without_folders(message), class_="failure", role="alert")


def excerpt(report: str, tag: str, attributes: str = "") -> HTML:
    """The insides of a report's first such element, which must hold none of its own kind."""
    found = re.search(f"<{tag}{attributes}>(.*?)</{tag}>", report, re.DOTALL)
    return HTML(re.sub(r'<section id="[\w-]+"', "<section", found[1]) if found else "")  # ids would repeat
