"""The parts of the manual that are made from the code when it is built, so that they cannot go stale."""

import inspect
import re
from collections import defaultdict
from functools import cached_property
from html import escape
from pathlib import Path
from types import FunctionType

import typer
from mkdocs.structure.files import File

import dendrofit as dn
from dendrofit.cli.commands import app
from dendrofit.display import Displayed

DOCS = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./src/([\w/]+)\.py\)")
SECTIONS = {  # of the Python interface, by the package that defines a name
    "workflows": "Whole jobs and their results",
    "inventory": "Inventories",
    "models": "Models",
    "evaluation": "Criteria, tests and selection",
    "sampling": "Splits and calibration designs",
    "studies": "Studies",
    "errors": "Errors",
}
INTERNAL = {"CurveFit.of", "CurveFit.draws", "FilledFile.of"}  # the manual uses these words for other things


def on_files(files, config):
    """A source file that a page links to becomes a page."""
    for name in sorted(set(SOURCE_LINK.findall(_manual()))):
        code = (DOCS.parent / "src" / f"{name}.py").read_text("utf-8")
        files.append(File.generated(config, f"source/{name}.md", content=f"# {name}.py\n\n```python\n{code}```"))


def on_page_markdown(markdown, **_):
    makers = {"commands": commands, "interface": interface}
    markdown = re.sub(r"<!-- generated: (\w+) -->", lambda found: "\n".join(makers[found[1]]()), markdown)
    return SOURCE_LINK.sub(r"](source/\1.md)", markdown)


def on_page_content(html, **_):
    """Browsers would break an option's name at its hyphens."""
    return re.sub(r"<code>(--[a-z-]+)</code>", r'<code class="option">\1</code>', html)


def commands():
    """Each command with its options. A group of options that several share is listed once, at the end."""
    every = typer.main.get_command(app).commands
    panels = {name: _panels(command) for name, command in every.items()}
    tables = [table for own in panels.values() for table in own.items()]
    shared = dict(table for table in tables if table[0] and tables.count(table) > 1)
    for name, command in every.items():
        arguments = [_name(x) for x in command.params if x.param_type_name == "argument"]
        yield f"## {name}\n\n```text\n{' '.join(['dendrofit', name, *arguments])}\n```\n\n{escape(command.help)}\n"
        for title, table in panels[name].items():
            if shared.get(title) != table:
                yield f"**{title}**\n\n{table}" if title else table
        if links := [f"[{title}](#{_anchor(title)})" for title, x in panels[name].items() if shared.get(title) == x]:
            yield f"It also takes the options of {' and '.join(links)}.\n"
    for title, table in shared.items():
        yield f"## {title}\n\n{table}"


def _panels(command):
    tables = defaultdict(lambda: "| Option | Meaning | Default |\n|---|---|---|\n")
    for option in command.params:
        if getattr(option, "hidden", False):
            continue
        is_argument = option.param_type_name == "argument"
        names = [_name(option)] if is_argument else [*option.opts, *option.secondary_opts]
        meaning = escape(option.help or "", quote=False).replace("*", r"\*").replace("|", r"\|")
        title = (option.rich_help_panel or "").partition(" (")[0]
        tables[title] += f"| {', '.join(f'`{name}`' for name in names)} | {meaning} | {_default(option)} |\n"
    return tables


def _name(argument):
    return argument.metavar or argument.name.upper()


def _default(option):
    if option.required:
        return "required"
    if isinstance(option.show_default, str):
        return option.show_default
    if isinstance(option.default, bool):
        return "on" * option.default
    return "" if option.default in (None, "") else option.default


def _anchor(title):
    return re.sub(r"\W+", "-", title.lower())


def interface():
    """Every public name, and each class's members that the manual mentions."""
    mentioned = set(re.findall(r"[.`](\w+)", _manual()))
    public = {name: getattr(dn, name) for name in dn.__all__ if name != "studies"}
    public |= {f"studies.{name}": getattr(dn.studies, name) for name in dn.studies.__all__ if name != "STUDIES"}
    sections = defaultdict(list, {title: [] for title in SECTIONS.values()})
    for name, value in sorted(public.items(), key=lambda item: (inspect.isclass(item[1]), item[0])):
        options = {"heading": f"dn.{name}", "toc_label": name, "separate_signature": True}
        if inspect.isclass(value):
            members = [x for x in _members(value) if x in mentioned and f"{name}.{x}" not in INTERNAL]
            options |= {"members": members, "inherited_members": bool(members)}
            options["merge_init_into_class"] = not issubclass(value, Displayed)
        title = SECTIONS.get(value.__module__.split(".")[1], "Others")
        sections[title].append(f"::: {value.__module__}.{value.__name__}\n    options: {options}\n")
    for title, entries in sections.items():
        yield from [f"## {title}\n", *entries]


def _members(kind):
    """A result's methods and properties. Any other class shows its fields as its signature, and then its methods."""
    shown = (FunctionType, property, cached_property) if issubclass(kind, Displayed) else FunctionType
    return [name for name, member in inspect.getmembers(kind) if isinstance(member, shown) and name[0] != "_"]


def _manual():
    return "\n".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
