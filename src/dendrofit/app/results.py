"""Step 3: what a run found, its downloads, and the commands that repeat it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from htmltools import HTML, Tag, TagList, tags

from dendrofit.app.browsing import browser_ui
from dendrofit.app.pieces import excerpt, folded, listing, quiet, step
from dendrofit.app.runs import Outcome
from dendrofit.reporting.page import counted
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
    if outcome.imputation is not None:
        content = _imputation(outcome.imputation, outcome.report, downloads)
    else:
        content = _advice(outcome.report, downloads)
    return tags.section(
        step(3, "Results"),
        content,
        tags.h3("To repeat this"),
        quiet("Run in a terminal, in the folder that holds your file:"),
        tags.pre("\n".join([*origin, *outcome.commands]), class_="command", tabindex="0"),
        class_="results",
    )


def _imputation(result: Imputation, report: str, downloads: TagList) -> TagList:
    outcome = excerpt(report, "section", ' id="outcome"')
    return TagList(
        tags.p(_in_plain_words(result), class_="advice"),
        *map(HTML, re.findall(r'<p class="caution">.*?</p>', str(outcome), re.DOTALL)),
        downloads,
        tags.h3("Trees and curves"),
        browser_ui(result),
        tags.h3("Details"),
        folded("Where the values come from, and their errors", outcome),
        folded("The model", tags.pre(result.model.summary(), tabindex="0")),
        folded(counted(len(result.notes), "note"), listing(result.notes)) if result.notes else None,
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


def _advice(report: str, downloads: TagList) -> TagList:
    """The report as far as the end of its first section, and the rest on request."""
    first, end, rest = str(excerpt(report, "main")).partition("</section>")
    return TagList(HTML(first + end), folded("The rest of the report", HTML(rest)), downloads)
