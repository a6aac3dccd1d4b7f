"""Step 1: the file that every tab works on."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, reactive, render, ui

from dendrofit.app import reading
from dendrofit.app.command import command
from dendrofit.app.pieces import failure, quiet, step, upload
from dendrofit.app.preview import Preview, preview
from dendrofit.app.storage import Storage
from dendrofit.errors import DendrofitError
from dendrofit.inventory import example, write_table


@dataclass(frozen=True)
class ChosenFile:
    file: Path
    reading: dict[str, str] = field(default_factory=dict)
    origin: tuple[str, ...] = ()  # the command that makes the file, if the user does not have it


def trees_ui() -> Tag:
    return tags.section(
        step(1, "Your trees"),
        tags.div(
            upload("file", "A row for each tree: CSV, an Excel workbook, Parquet or ring widths (.rwl)"),
            ui.input_action_button("example", "Try the example"),
            class_="choose",
        ),
        tags.div(ui.output_ui("seen"), aria_live="polite"),
        tags.div(reading.reading_fields(), class_="reading"),
        id="trees",
    )


def trees_server(input: Inputs, storage: Storage) -> Callable[[], ChosenFile | None]:
    chosen: reactive.Value[ChosenFile | None] = reactive.value(None)
    refusal: reactive.Value[DendrofitError | None] = reactive.value(None)
    # A reading cannot be stopped, and holds the whole file. So corrections wait their turn, and only the last is read.
    reader = ThreadPoolExecutor(1)

    @reactive.extended_task
    async def look(trees: ChosenFile) -> Preview:
        return await asyncio.get_running_loop().run_in_executor(reader, preview, trees.file, trees.reading)

    def choose(trees: ChosenFile | None, error: DendrofitError | None = None) -> None:
        if earlier := chosen():
            storage.delete(earlier.file.parent)
        reading.clear_fields()
        chosen.set(trees)
        refusal.set(error)

    @reactive.effect
    @reactive.event(input.file)
    def take_upload() -> None:
        try:
            choose(ChosenFile(storage.keep(input.file()[0])))
        except DendrofitError as error:
            choose(None, error)

    @reactive.effect
    @reactive.event(input.example)
    def take_example() -> None:
        file = storage.folder() / "example.csv"
        write_table(example(), file)
        choose(ChosenFile(file, origin=(command("example", [], {"output": file.name}),)))

    @reactive.effect
    @reactive.event(*(input[name] for name in reading.NAMES), ignore_none=False)
    def take_corrections() -> None:
        given = {name: value for name in reading.NAMES if (value := input[name]())}
        if (trees := chosen()) and given != trees.reading:
            chosen.set(replace(trees, reading=given))

    @reactive.effect
    @reactive.event(chosen)
    def read() -> None:
        look.cancel()
        if trees := chosen():
            look(trees)

    @reactive.effect
    @reactive.event(look.status)
    def offer_choices() -> None:
        if look.status() == "success" and (trees := chosen()):
            reading.offer_choices(look.value(), trees.reading)

    @render.ui
    def seen() -> TagChild:
        if chosen() is None:
            return failure(error, storage) if (error := refusal()) else None
        if look.status() == "error":
            return failure(look.error(), storage)
        if look.status() != "success":
            return tags.div(quiet("Reading the file …"), class_="waiting")
        found = look.value()
        return TagList(failure(found.error, storage) if found.error else None, found.content)

    return chosen.get
