import os
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import typer
from example_files import PLOTS, WRITERS
from mkdocs.commands.build import build
from mkdocs.config import load_config

import dendrofit as dn
from dendrofit.cli.commands import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page: page.read_text("utf-8") for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = typer.main.get_command(app).commands


def blocks(text, *languages):
    return [x for x in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M) if x[0] in languages]


def commands(script):
    """The arguments of each call of dendrofit."""
    for line in re.split(r"\n|&&", script.replace("\\\n", "")):
        program, *arguments = shlex.split(line, comments=True) or [""]
        if Path(program).name == "dendrofit":
            yield arguments


def is_only_parsed(name, *arguments):
    """It would serve for ever, take minutes, or reach another computer. Each has tests of its own."""
    return name in ("app", "study") or "--cluster" in arguments or (name == "climate" and "--power" not in arguments)


def without_figures(text):
    return re.sub(r"\d[\d.,]*", "0", text)


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(PAGES[x], "python", "sh")], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys, exit_of):
    """In the page's order. A text block is what they have printed, apart from its figures."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(dn, "example", partial(dn.example, plots=PLOTS))  # a smaller forest is quicker
    names, printed = {}, ""
    for language, code in blocks(PAGES[page], "python", "sh", "text"):
        for name, write in WRITERS.items():
            if (
                re.search(rf"(?<!-o )\b{re.escape(name)}", code)
                and not Path(name).exists()
                and f"-o {name}" not in code
            ):
                write(Path(name))
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for name, *arguments in commands(code) if language == "sh" else ():
            if is_only_parsed(name, *arguments):
                COMMANDS[name].make_context(name, arguments)
            else:
                # A report takes most of a small run's time, so it is drawn only where the page names it.
                is_brief = name in ("impute", "predict") and ".html" not in PAGES[page]
                assert exit_of(name, *arguments, *["--no-report"] * is_brief) == 0
        printed += capsys.readouterr().out
        if language == "text":
            assert without_figures(code) in without_figures(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", PAGES[page])

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_option_that_the_manual_names_exists():
    options = {name for x in COMMANDS.values() for option in x.params for name in option.opts + option.secondary_opts}

    named = set(re.findall(r"`(--[a-z-]+)", "\n".join(text for x, text in PAGES.items() if x.name != "measured.md")))

    assert named - options <= {"--help", "--version"}


def test_the_manual_builds_strictly_and_needs_no_other_host(tmp_path):
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path), strict=True))

    built = {page.stem: page.read_text("utf-8") for page in tmp_path.glob("*.html")}
    assert re.findall(r"<(?:link|script|img)[^>]*(?:href|src)=\"(?:https?:)?//[^>]*", "".join(built.values())) == []
    assert all(f"dn.{name}" in built["python"] for name in dn.__all__)
    assert all(name in built["commands"] for x in COMMANDS.values() for option in x.params for name in option.opts[1:])
    assert built["methods"].count('class="formula"') == PAGES[ROOT / "docs/methods.md"].count("```math") > 0


def test_nlme_agrees_with_the_calls_beside_it(tmp_path, monkeypatch):
    if not shutil.which("Rscript"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Rscript is not installed")
    monkeypatch.chdir(tmp_path)
    dn.example().to_csv("trees.csv", index=False)
    page = PAGES[ROOT / "docs/from-r.md"]
    results, arguments = (
        re.findall(r"^\| `(.*)` \| `(.*)` \|$", page.split(f"## {title}")[1].split("##")[0], re.M)
        for title in ("Results", "Arguments")
    )
    # Each argument changes a model of one random effect, which R fits sooner.
    simple = "simple <- update(fit, random = b ~ 1 | plot, weights = NULL)"
    theirs = [r for r, _ in results] + [f"logLik(update(simple, {r}))" for r, _ in arguments]
    Path("fit.R").write_text(
        "\n".join([blocks(page, "r")[0][1], simple, *(f"cat(unlist({x}), '\\n')" for x in theirs)])
    )
    names = {"replace": replace}
    exec(blocks(page, "python")[0][1], names)
    names["simple"] = replace(names["fit"].spec, random=[dn.Random("b")], variance=None)

    lines = subprocess.run(["Rscript", "fit.R"], capture_output=True, text=True, check=True).stdout.splitlines()

    expected = [np.array(line.split(), dtype=float) for line in lines]
    assert len(expected) == len(theirs) > 15
    for (_, ours), values in zip(results, expected, strict=False):
        np.testing.assert_allclose(np.ravel(eval(ours, names)), values, atol=2e-3 * np.abs(values).max(), err_msg=ours)
    for (_, ours), (loglik,) in zip(arguments, expected[len(results) :], strict=True):
        assert eval(f"replace(simple, {ours})", names).fit(names["trees"]).loglik == pytest.approx(loglik, abs=0.05), (
            ours
        )
