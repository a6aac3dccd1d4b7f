"""Templates to HTML. Every value is escaped, so users' text stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from dendrofit.reporting.style import COLOURS
from dendrofit.version import __version__


def render(template: str, **content: object) -> str:
    return _environment().get_template(template).render(content)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or f'{noun}s'}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dendrofit.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, colours=COLOURS)
    environment.filters.update(
        counted=counted, whole="{:,.0f}".format, decimal="{:z,.2f}".format, percent="{:.0%}".format
    )
    return environment
