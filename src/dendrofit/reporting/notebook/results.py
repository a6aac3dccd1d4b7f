"""The card of an inventory, and of each workflow's result."""

import pandas as pd

from dendrofit.inventory import Inventory
from dendrofit.inventory.captions import listed_columns
from dendrofit.models.contract import NONE
from dendrofit.models.search import Search
from dendrofit.reporting.notebook.card import MOST_ROWS, Card, Table, card_of, table
from dendrofit.reporting.rendering import counted
from dendrofit.reporting.summaries import summary_tables
from dendrofit.studies.result import Study
from dendrofit.workflows.account import Account
from dendrofit.workflows.checking import Check
from dendrofit.workflows.comparison import Comparison
from dendrofit.workflows.designing import DesignAdvice
from dendrofit.workflows.filled_file import FilledFile
from dendrofit.workflows.filling import MEASURED
from dendrofit.workflows.imputation import Imputation
from dendrofit.workflows.summaries import Summaries

_FIRST_ROWS = 5


@card_of.register
def _inventory(inventory: Inventory) -> Card:
    figures = {"rows": len(inventory)}
    figures |= {"plots": inventory["plot"].nunique()} if "plot" in inventory else {}
    figures |= {f"with a {role}": inventory[role].count() for role in ("dbh", "height") if role in inventory}
    start = inventory.trees.head(_FIRST_ROWS).filter(inventory.roles)
    first = table("Recognised columns, in cm and m", "trees", start, rows=len(inventory))
    return Card(
        "Inventory", _file_name(inventory), _whole(figures), [listed_columns(inventory)], [first], inventory.notes
    )


@card_of.register
def _check(check: Check) -> Card:
    figures = {"rows": len(check.inventory), "plots": check.plots}
    sentences = [
        listed_columns(check.inventory),
        *(map(str, check.doubts) if check.doubts else ["No row is in doubt."]),
    ]
    values = table("Measured values", "table", check.table.rename_axis("column"), styles=_decimals(check.table, 2))
    return Card("Check", _file_name(check.inventory), _whole(figures), sentences, [values], check.notes)


@card_of.register
def _account(result: Account) -> Card:
    response, unit = result.model.response, result.inventory.height_unit
    figures = _whole({"filled in": result.filled, "measured": result.counts[MEASURED]})
    if empty := result.counts[NONE]:
        figures["left empty"] = f"{empty:,}"
    if result.expected_error is not None:
        figures["expected error (RMSE)"] = f"{result.expected_error:.2f} {unit}"
    scores = result.validation.filter(["trees", "plots", "rmse", "rmse_percent", "bias", "coverage"])
    styles = _decimals(scores, 2) | {"rmse_percent": ".1f", "coverage": ".0%"}
    return Card(
        "Filled heights" if response == "height" else f"Filled {response}",
        _file_name(result.inventory),
        figures,
        [f"Model: {result.model.spec}. Intervals are at {100 * result.level:g}%."],
        [table(f"Errors on hidden heights, {unit}", "validation", scores, styles=styles)],
        result.notes,
    )


@card_of.register
def _imputation(result: Imputation) -> Card:
    card = _account(result)
    return card._replace(tables=[*card.tables, _added(result, "table")])


@card_of.register
def _filled_file(result: FilledFile) -> Card:
    card = _account(result)
    return card._replace(tables=[*card.tables, _added(result.sample, "sample.table")])


def _added(result: Imputation, attribute: str) -> Table:
    """Without joining the whole table, which a large inventory would feel."""
    inventory = result.inventory
    names = [name for role in ("plot", "tree", "dbh") if role in inventory.roles for name in inventory.columns_of(role)]
    parts = inventory.table.head(_FIRST_ROWS).filter(names), result.added.head(_FIRST_ROWS)
    first = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return table("The added columns", attribute, first, rows=len(result.added), styles=_decimals(result.added, 2))


@card_of.register
def _summaries(summaries: Summaries) -> Card:
    tables = []
    for name, shown in summary_tables(summaries, "").items():
        headings = [f"{words} ({unit})" if unit else words for words, unit in shown.headings]
        frame = pd.DataFrame(
            [[row.measured, *(" ±".join(filter(None, cell)) for cell in row.cells)] for row in shown.rows],
            pd.Index([row.label for row in shown.rows], name=shown.labels),
            ["Heights measured", *headings],
        )
        most, styles = MOST_ROWS if name == "stands" else _FIRST_ROWS, dict.fromkeys(headings, "s")
        tables.append(table(name.capitalize(), name, frame, rows=shown.total, most=most, styles=styles))
    sentence = f"Each ± spans a {100 * summaries.level:g}% interval. Heights are in the file’s unit."
    return Card("Stands and plots", sentences=[sentence], tables=tables, notes=summaries.notes)


@card_of.register
def _search(search: Search) -> Card:
    figures = _whole({"candidates": len(search.table), "failed": search.table["loglik"].isna().sum()})
    shown = search.table.drop(columns=["loglik", "note"])
    ranked = table("Best first", "table", shown, styles=_decimals(shown, 2), best=0)
    return Card("Search", "", figures, [f"The best is {search.best.spec}."], [ranked], search.best.notes)


@card_of.register
def _comparison(result: Comparison) -> Card:
    board = _errors(result, "leaderboard", result.leaderboard.drop(columns="failure"), 3)
    failures = [f"{name}: {reason}" for name, reason in result.failures.items()]
    return Card(
        "Comparison",
        _file_name(result.contest.screened.inventory),
        sentences=[result.advice, *result.caveats],
        tables=[board._replace(best=0 if result.winner else None)],
        notes=[*failures, *result.notes],
    )


@card_of.register
def _design(result: DesignAdvice) -> Card:
    return Card(
        "Heights to measure",
        _file_name(result.contest.screened.inventory),
        sentences=[result.advice, *result.caveats],
        tables=[_errors(result, "rmse", result.rmse, 2)],
        notes=result.notes,
    )


@card_of.register
def _study(study: Study) -> Card:
    outcome, parts = study.outcome, f"{counted(len(study.tables), 'table')} and {counted(len(study.figures), 'figure')}"
    models = pd.DataFrame({"model": list(study.models), "is": [str(fit.spec) for fit in study.models.values()]})
    return Card(
        study.protocol.title,
        _file_name(study.inventory),
        sentences=[f"It has {parts}, and {counted(len(study.departures), 'departure')} from the paper."],
        tables=[
            table(outcome.title, 'tables["outcome"]', outcome.frame, styles=_decimals(outcome.frame, 3)),
            table("Finalists", "models", models),
        ],
        notes=study.notes,
    )


def _errors(result: Comparison | DesignAdvice, attribute: str, rmse: pd.DataFrame, decimals: int) -> Table:
    contest = result.contest
    unit = contest.unit(contest.plan.response)
    caption = f"RMSE{f' ({unit})' * bool(unit)} of {contest.scope}"
    return table(caption, attribute, rmse, styles=_decimals(rmse, decimals))


def _file_name(inventory: Inventory) -> str:
    """Nothing for a DataFrame, whose stand-in name would read as part of the title."""
    return inventory.name if inventory.path else ""


def _whole(counts: dict[str, int]) -> dict[str, str]:
    return {meaning: f"{count:,}" for meaning, count in counts.items()}


def _decimals(frame: pd.DataFrame, count: int) -> dict[str, str]:
    return {name: f"z.{count}f" for name, dtype in frame.dtypes.items() if dtype.kind == "f"}
