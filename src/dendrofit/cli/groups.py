"""Groups of options, which a command receives as one object."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

import typer


def option(text: str, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter of a command into an option for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: x.annotation for name, x in parameters.items() if is_dataclass(x.annotation)}

    @wraps(command)
    def with_options(**given: Any) -> None:
        made = {name: group(**{x.name: given.pop(x.name) for x in fields(group)}) for name, group in groups.items()}
        command(**made, **given)

    spread = [x for name, x in parameters.items() if name not in groups] + [
        inspect.Parameter(x.name, inspect.Parameter.KEYWORD_ONLY, default=x.default, annotation=x.type)
        for group in groups.values()
        for x in fields(group)
    ]
    with_options.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return with_options


def any_given(group: Any) -> bool:
    return group != type(group)()
