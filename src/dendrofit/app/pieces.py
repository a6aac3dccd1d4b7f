"""Small parts of the page. Tags escape their text; whatever is marked as HTML was escaped when it was made."""

from collections.abc import Iterable, Mapping
from html import escape

from htmltools import HTML, Tag, TagChild, tags
from shiny import module, ui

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


def long_list(name: str, label: str, choices: Mapping[str, str], selected: str) -> Tag:
    """As `ui.input_select`, whose tag for each of thousands of plots would stall the page for a second or two."""
    options = "".join(
        f'<option value="{escape(value)}"{" selected" * (value == selected)}>{escape(text)}</option>'
        for value, text in choices.items()
    )
    identifier = module.resolve_id(name)
    return tags.div(
        tags.label(label, class_="control-label", for_=identifier),
        tags.select(HTML(options), id=identifier, class_="shiny-input-select form-select"),
        class_="shiny-input-container",
    )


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
