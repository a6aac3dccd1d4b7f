"""The whole page. Every browser tab gets its own files and results."""

from importlib.resources import files

from htmltools import HTML, Tag, tags
from shiny import App, Inputs, Outputs, Session, ui

from dendrofit.app.pieces import quiet, step
from dendrofit.app.running import tab_server, tab_ui
from dendrofit.app.storage import Storage
from dendrofit.app.tabs import TABS
from dendrofit.app.trees import trees_server, trees_ui
from dendrofit.reporting.rendering import render
from dendrofit.reporting.style import COLOURS
from dendrofit.version import __version__


def page() -> App:
    return App(_layout(), _server)


def _layout() -> Tag:
    colours = "".join(f"--{name}: {colour};" for name, colour in COLOURS.items())
    own = files("dendrofit.app").joinpath("page.css").read_text("utf-8")
    panels = (ui.nav_panel(tab.title, tab_ui(tab.name, tab), value=tab.name) for tab in TABS)
    return ui.page_fluid(
        tags.style(HTML(f":root {{{colours}}}\n{render('style.css')}\n{own}")),
        tags.head(tags.link(rel="icon", href="data:,")),
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        tags.header(
            tags.h1("dendrofit"),
            tags.p("Fill in missing tree heights, and see how far to trust them."),
        ),
        tags.p("The page has lost touch with dendrofit. Start it again, and reload.", class_="failure lost"),
        tags.main(trees_ui(), tags.section(step(2, "What to do"), ui.navset_underline(*panels, id="tab"))),
        tags.footer(
            quiet(f"dendrofit {__version__}. Nothing leaves this computer. Closing this tab deletes the copies.")
        ),
        title="dendrofit",
        lang="en",
    )


def _server(input: Inputs, output: Outputs, session: Session) -> None:
    storage = Storage()
    chosen = trees_server(input, storage)
    for tab in TABS:
        tab_server(tab.name, tab, chosen, storage)
    session.on_ended(storage.delete)
