"""What is timed. A way prepares for a case, untimed, and returns the job: a function, or a command's arguments."""

from dataclasses import dataclass
from functools import partial

import dendrofit as dn
from timing import peers

INVENTORIES = ("ordinary", "tiny-plots", "huge-plots", "many-species")
RINGS = ("rings", "long-rings")
VOLUME = "0.00004*dbh^2*height"
INPUTS, HIDDEN, EPOCHS, BATCH = ["dbh", "lat", "lon"], (50, 25), 10, 32


@dataclass(frozen=True)
class Feature:
    name: str
    small: int  # rows
    large: int
    ways: dict  # by interface
    shapes: tuple[str, ...] = INVENTORIES
    measured: float = 0.25  # the share of trees with heights
    ending: str = ".csv"


def library(function, *arguments, **settings):
    return lambda case: partial(getattr(dn, function), case.file, *arguments, **settings)


def command(name, output, *options):
    return lambda case: [*name.split(), case.file, "-o", case.output(output), *options]


def page(title, choose=lambda case, user: None):
    """From the press of a tab's button to its results."""

    def prepare(case, user):
        user.upload(case.file)
        user.open(title)
        choose(case, user)
        return user.run

    return prepare


def choose_naslund(case, user):
    user.tab.locator("summary").first.click()
    user.page.select_option("#fill-model", "naslund")


def choose_saved_model(case, user):
    user.page.set_input_files("#apply-saved", case.saved_model())
    user.tab.get_by_text("Upload complete").wait_for(state="attached")


def another_curve(case, user):
    page("Fill heights", choose_naslund)(case, user)()
    user.tab.locator(".browser img").wait_for()
    return lambda: (user.page.select_option("#fill-group", ""), user.tab.get_by_alt_text("All together").wait_for())


def cancel(case, user):
    user.upload(case.file)
    user.start()
    user.tab.locator(".working").wait_for()
    return lambda: (user.page.click("#fill-cancel"), user.tab.get_by_text("Cancelled.").wait_for())


def totals(case):
    """With the stand model at every size. The default adds networks to some inputs, which would pass for growth."""
    return partial(dn.impute(case.file, "stand", validate=False).summaries, {"volume": VOLUME})


def writing(ending):
    def prepare(case):
        return partial(dn.predict(case.saved_model(), case.file).write, case.output(f"filled{ending}"))

    return {"library": prepare, "command": predicting(f"filled{ending}", "--no-report")}


def predicting(output, *options):
    return lambda case: ["predict", case.saved_model(), case.file, "-o", case.output(output), *options]


def by_species(case):
    """A saved curve whose size follows the number of species."""
    path = case.output("species.json")
    dn.Curve("naslund", random=[dn.Random("b", "species", recurring=True)]).fit(case.table()).save(path)
    return path


def network(case):
    settings = {"activation": "relu", "trainer": "adam", "epochs": EPOCHS, "batch_size": BATCH}
    return partial(dn.Network(INPUTS, HIDDEN, early_stopping=False, **settings).fit, case.table())


def sklearn_network(case):
    settings = {"hidden_layer_sizes": HIDDEN, "max_iter": EPOCHS, "batch_size": BATCH}
    return partial(peers.sklearn_network, case.table(), INPUTS, **settings)


def climate_command(case):
    return command("climate", "climate.csv", *(f"--power={path}" for path in case.power_replies()))(case)


CHECKING = {
    "library": library("check"),
    "command": lambda case: ["check", case.file],
    "page": lambda case, user: partial(user.upload, case.file),
}
NETWORK_OPTIONS = (
    f"--model network --inputs {','.join(INPUTS)} --hidden {','.join(map(str, HIDDEN))} --activation relu "
    f"--trainer adam --epochs {EPOCHS} --batch-size {BATCH} --restarts 1 --no-early-stopping"
).split()

_FEATURES = [
    Feature("check", 2000, 50_000, CHECKING),
    Feature("read-xlsx", 1000, 10_000, {"library": library("read")}, INVENTORIES[:1], ending=".xlsx"),
    Feature("read-parquet", 2000, 100_000, {"library": library("read")}, INVENTORIES[:1], ending=".parquet"),
    Feature("read-rwl", 2000, 20_000, {"library": library("read")}, RINGS, ending=".rwl"),
    Feature(
        "impute-auto",
        1000,
        10_000,
        {"library": library("impute"), "command": command("impute", "filled.csv"), "page": page("Fill heights")},
    ),
    Feature(
        "impute-mixed",
        1000,
        10_000,
        {
            "library": library("impute", "naslund"),
            "command": command("impute", "filled.csv", "--model", "naslund"),
            "page": page("Fill heights", choose_naslund),
            "nlme": "impute",
        },
    ),
    Feature(
        "fit",
        1000,
        10_000,
        {
            "library": lambda case: partial(dn.Curve("naslund", random=[dn.Random(["a", "b"])]).fit, case.table()),
            "command": command("fit", "model.json", "--model", "naslund", "--random", "a,b"),
            "nlme": "fit",
            "pynlme": lambda case: partial(peers.pynlme_naslund, case.table()),
        },
        measured=1,
    ),
    Feature(
        "predict",
        2000,
        20_000,
        {
            "library": lambda case: partial(dn.predict, case.saved_model(), case.file),
            "command": predicting("filled.csv"),
            "page": page("Use a saved model", choose_saved_model),
        },
    ),
    *(
        Feature(
            f"stream-{ending[1:]}",
            10_000,
            1_000_000,
            {"command": predicting(f"filled{ending}", "--no-report")},
            ("scattered",),
            ending=ending,
        )
        for ending in (".csv", ".parquet")
    ),
    Feature(
        "totals",
        1000,
        10_000,
        {"library": totals, "command": predicting("filled.csv", "--no-report", "--total", f"volume={VOLUME}")},
    ),
    Feature("stand", 2000, 20_000, {"library": library("stand_variables"), "command": command("stand", "stand.csv")}),
    Feature("search", 300, 3000, {"library": library("search"), "command": command("fit", "best.json", "--search")}),
    Feature(
        "growth",
        250,
        2500,
        {
            "library": library("fit", "growth_korf"),
            "command": command("fit", "growth.json", "--model", "growth_korf"),
            "page": page("Growth", lambda case, user: user.page.select_option("#growth-model", "growth_korf")),
            "nlme": "growth",
        },
        RINGS,
    ),
    Feature(
        "network",
        1000,
        10_000,
        {
            "library": network,
            "command": command("fit", "network.json", *NETWORK_OPTIONS),
            "sklearn": sklearn_network,
            "h2o": lambda case: partial(peers.h2o_network, peers.h2o_frame(case.table()), INPUTS, HIDDEN, EPOCHS),
        },
        INVENTORIES[:1],
        measured=1,
    ),
    Feature(
        "compare",
        150,
        1500,
        {
            "library": lambda case: partial(dn.compare, case.file),
            "command": command("compare", "comparison"),
            "page": page("Compare models"),
        },
        measured=0.5,
    ),
    Feature(
        "design",
        150,
        1500,
        {"library": library("design"), "command": command("design", "design"), "page": page("Plan field work")},
        measured=0.5,
    ),
    Feature(
        "study",
        200,
        2000,
        {
            "library": lambda case: partial(dn.studies.STUDIES["calibration"], case.file, quick=True),
            "command": command("study calibration", "study", "--quick"),
        },
        INVENTORIES[:2],
        measured=1,
    ),
    Feature(
        "export",
        200,
        2000,
        {
            "library": lambda case: partial(dn.export, dn.load(by_species(case)), "r"),
            "command": lambda case: ["export", by_species(case), "--to", "r"],
        },
        ("many-species",),
    ),
    Feature(
        "climate",
        2000,
        20_000,
        {
            "library": lambda case: partial(dn.add_climate, case.file, power=case.power_replies()),
            "command": climate_command,
        },
        INVENTORIES[:2],
    ),
    Feature("write-xlsx", 1000, 10_000, writing(".xlsx"), INVENTORIES[:1]),
    Feature("write-parquet", 2000, 50_000, writing(".parquet"), INVENTORIES[:1]),
    Feature("browse", 1000, 10_000, {"page": another_curve}, INVENTORIES[:1]),
    Feature("cancel", 1000, 10_000, {"page": cancel}, INVENTORIES[:1]),
]
FEATURES = {feature.name: feature for feature in _FEATURES}
