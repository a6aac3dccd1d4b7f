"""Every command, in the order that `--help` lists them."""

from typing import Annotated

import typer

import dendrofit as dn
from dendrofit.cli import checking, climate, comparing, exporting, filling, fitting, serving, stand, starting, studies

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dendrofit {dn.__version__}")
        raise typer.Exit


@app.callback()
def dendrofit(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Fill in missing tree heights and model growth, with honest errors."""


app.command()(checking.check)
app.command()(filling.impute)
app.command()(fitting.fit)
app.command()(filling.predict)
app.command()(fitting.published)
app.command()(comparing.compare)
app.command()(comparing.design)
app.command()(studies.study)
app.command()(climate.climate)
app.command()(exporting.export)
app.command()(serving.app)
app.command()(stand.stand)
app.command()(starting.equations)
app.command()(starting.example)
