"""Step 2, in each tab: start a run, follow it, cancel it, and hand out its files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from htmltools import TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, module, reactive, render, ui
from starlette.requests import Request as WebRequest
from starlette.responses import FileResponse, PlainTextResponse, Response

from dendrofit.app.actions import Outcome, Request
from dendrofit.app.browsing import browser_server
from dendrofit.app.pieces import failure, fields, folded, quiet
from dendrofit.app.results import results
from dendrofit.app.storage import Storage
from dendrofit.app.tabs import Tab
from dendrofit.app.trees import ChosenFile
from dendrofit.app.worker import in_process
from dendrofit.errors import DataError, DendrofitError

_REFRESH_SECONDS = 0.3


@module.ui
def tab_ui(tab: Tab) -> TagList:
    shown, further = ([make(name) for name, make in each.items()] for each in (tab.fields, tab.options))
    return TagList(
        tags.p(tab.purpose),
        fields(*shown) if shown else None,
        folded("Options", fields(*further)) if further else None,
        tags.div(
            ui.input_action_button("run", tab.button, class_="btn-primary"),
            ui.input_action_button("cancel", "Cancel", class_="cancel"),
            tags.div(ui.output_ui("status"), role="status"),
            class_="buttons run",
        ),
        ui.output_ui("outcome"),
    )


@module.server
def tab_server(
    input: Inputs,
    output: Outputs,
    session: Session,
    tab: Tab,
    chosen: Callable[[], ChosenFile | None],
    storage: Storage,
) -> None:
    activity, folder = "", storage.folder()
    shown_activity = reactive.value("")
    is_current = reactive.value(False)  # whether the last run was of the file as it is now read
    refusal: reactive.Value[DendrofitError | None] = reactive.value(None)

    def listen(latest: str) -> None:
        nonlocal activity
        activity = latest

    @reactive.extended_task
    async def run(request: Request) -> Outcome:
        return await in_process(partial(tab.run, request), listen)

    session.on_ended(run.cancel)

    @reactive.calc
    def state() -> str:
        return run.status() if is_current() else "initial"

    @reactive.calc
    def saved_model() -> Path:
        if not input.saved():
            raise DataError("Choose a saved model first.")
        return storage.keep(input.saved()[0])

    def settings() -> dict[str, Any]:
        given: dict[str, Any] = {name: input[name]() for name in (*tab.fields, *tab.options)}
        if "saved" in given:
            given["saved"] = saved_model()
        if given.get("covariates"):
            given["covariates"] = [name.strip() for name in given["covariates"].split(",") if name.strip()]
        return {name: value for name, value in given.items() if value not in (None, "")}

    @reactive.effect
    @reactive.event(input.run)
    def start() -> None:
        nonlocal folder
        if state() == "running":
            return
        try:
            if (trees := chosen()) is None:
                raise DataError("Choose a file first, or try the example.")
            storage.delete(folder)
            folder = storage.folder()
            listen("Starting")
            run(Request(trees.file, trees.reading, settings(), folder))
        except DendrofitError as error:
            refusal.set(error)
        else:
            refusal.set(None)
        is_current.set(refusal() is None)

    @reactive.effect
    @reactive.event(input.cancel)
    def cancel() -> None:
        run.cancel()

    @reactive.effect
    @reactive.event(chosen, ignore_none=False)
    def forget() -> None:
        run.cancel()
        run.value.unset()  # it holds a whole inventory
        is_current.set(False)
        refusal.set(None)

    @reactive.effect
    def follow() -> None:
        if state() == "running":
            reactive.invalidate_later(_REFRESH_SECONDS)
            with reactive.isolate():
                if shown_activity() != activity:
                    shown_activity.set(activity)

    @render.ui
    def status() -> TagChild:
        if state() == "running":
            sign = tags.span(role="progressbar", aria_label="Working")
            return tags.div(sign, f"{shown_activity()} …", class_="working")
        words = {"cancelled": "Cancelled.", "success": "Done."}.get(state())
        return words and quiet(words)

    def download(request: WebRequest) -> Response:
        offered = {path.name: path for path in folder.iterdir()}
        if (path := offered.get(request.query_params.get("name", ""))) is None:
            return PlainTextResponse("This result is gone. Run it again.", 404)
        return FileResponse(path, filename=path.name, headers={"Cache-Control": "no-store"})

    route = session.dynamic_route("download", download)

    @render.ui
    def outcome() -> TagChild:
        if error := refusal() or (run.error() if state() == "error" else None):
            return failure(error, storage)
        if state() != "success" or (trees := chosen()) is None:
            return None
        return results(run.value(), trees.origin, lambda path: f"{route}&name={quote(path.name)}")

    browser_server(input, lambda: run.value().imputation if state() == "success" else None)
