"""Step 3: what a run found, its downloads, and the commands that repeat it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from htmltools import Tag, TagList, tags

from dendrofit.app.actions import Outcome
from dendrofit.app.browsing import browser_ui
from dendrofit.app.pieces import folded, listing, quiet, step
from dendrofit.reporting.cautions import cautions
from dendrofit.reporting.rendering import counted
from dendrofit.reporting.view import View
from dendrofit.workflows.imputation import Imputation


def results(outcome: Outcome, origin: Sequence[str], address: Callable[[Path], str]) -> Tag:
    buttons = [
        tags.a(label, href=address(path), download=path.name, class_=f"btn btn-{'default' if number else 'primary'}")
        for number, (label, path) in enumerate(outcome.downloads.items())
    ]
    tables = [tags.li(tags.a(x.name, href=address(x), download=x.name)) for x in outcome.tables.values()]
    downloads = TagList(
        tags.h3("Download"),
        tags.div(*buttons, class_="buttons"),
        folded("Every table", tags.ul(*tables)) if tables else None,
    )
    # In a frame of its own, the report keeps its look, and can run nothing.
    report = tags.iframe(srcdoc=outcome.report, sandbox="", title="The report", class_="report")
    return tags.section(
        step(3, "Results"),
        TagList(report, downloads)
        if outcome.imputation is None
        else _imputation(outcome.imputation, report, downloads),
        tags.h3("To repeat this"),
        quiet("Run in a terminal, in the folder that holds your file:"),
        tags.pre("\n".join([*origin, *outcome.commands]), class_="command", tabindex="0"),
        class_="results",
    )


def _imputation(result: Imputation, report: Tag, downloads: TagList) -> TagList:
    view = View(result)
    return TagList(
        tags.p(_in_plain_words(result), class_="advice"),
        *(tags.p(caution, class_="caution") for caution in cautions(view.result, view)),
        downloads,
        tags.h3("Trees and curves"),
        browser_ui(view),
        tags.h3("Details"),
        folded(counted(len(result.notes), "note"), listing(result.notes)) if result.notes else None,
        folded("The model", tags.pre(result.model.summary(), tabindex="0")),
        folded("The report", report),
    )


def _in_plain_words(result: Imputation) -> str:
    response = result.model.response
    filled = f"Filled in {counted(result.filled, 'height' if response == 'height' else f'{response} value')}."
    if not result.filled:
        return "No value was filled in. The model’s curves and predictions are below."
    if result.expected_error is None:
        return filled
    error = f"{result.expected_error:.2f} {result.inventory.height_unit}"
    return f"{filled} Expect an error of {error}: about two in three will be closer than that to the true height."
