import http.client
import os
import shlex
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from app.driving import PATIENCE, User
from playwright.sync_api import expect
from typer.testing import CliRunner

import dendrofit as dn
from dendrofit.app.guard import MOST_MEGABYTES
from dendrofit.cli.commands import app


@pytest.fixture(autouse=True)
def beside_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_commands_repeat(user, labels, folder="."):
    downloads = [user.download(label) for label in labels]
    for line in user.commands():
        CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    for download in downloads:
        assert download.path().read_bytes() == Path(folder, download.suggested_filename).read_bytes()


def choose_a_quick_model(user):
    user.tab.get_by_text("Options", exact=True).click()
    user.tab.get_by_label("Model", exact=True).select_option("naslund")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE / 1000
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def status_of(address, path="/", method="GET", **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): x for name, x in headers.items()})
        return connection.getresponse().status


def test_three_steps_with_a_semicolon_file_give_what_the_commands_give(user, trees, address):
    trees = trees.rename(columns={"dbh": "DAP"}).drop(columns="plot_area")  # which the model must note, once
    trees.to_csv("mata d'água.csv", sep=";", decimal=",", index=False)

    user.upload("mata d'água.csv")
    expect(user.page.locator("#dbh option:checked")).to_contain_text("DAP")
    expect(user.seen.get_by_role("img")).to_be_visible()
    user.run()

    expect(user.tab.locator(".advice")).to_contain_text("Expect an error of")
    expect(user.tab.locator(".caution").last).to_contain_text("could be tested")
    user.tab.get_by_label("Plot", exact=True).select_option(label="Plot 2")
    expect(user.tab.get_by_alt_text("Curve and trees: Plot 2")).to_be_visible()
    species = trees.query("plot == 2")["species"].iloc[0]
    user.tab.get_by_label("Species").select_option(species)
    expect(user.tab.get_by_alt_text(f"Plot 2, {species}")).to_be_visible()
    assert_commands_repeat(user, ["Filled file", "Plot summaries", "Report", "Model"])
    assert [url for url in user.requests if not url.startswith((address, "data:"))] == []


def test_three_steps_with_a_workbook_and_a_suspect_tree(user, trees):
    trees.loc[trees.query("plot == 1").index[0], trees.filter(like="height").columns] = 250.0
    trees.to_excel("trees.xlsx", index=False)

    user.upload("trees.xlsx")
    expect(user.seen.locator(".caution")).to_contain_text("row 2")
    choose_a_quick_model(user)
    user.run()

    user.tab.get_by_label("Plot", exact=True).select_option(label="Plot 1")
    expect(user.tab.locator(".key")).to_contain_text("1 suspect")
    filled = pd.read_excel(user.download("Filled file").path(), engine="calamine")
    assert len(filled) == len(trees) and filled["height_filled"].notna().all()


def test_the_example_needs_only_a_keyboard(user):
    def press(target):
        for _ in range(40):
            user.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return user.page.keyboard.press("Enter")
        return pytest.fail("Tab does not reach it")

    press(user.page.get_by_role("button", name="Try the example"))
    expect(user.seen).to_contain_text("example.csv")
    press(user.page.get_by_role("button", name="Fill in the heights"))
    expect(user.tab.get_by_role("status")).not_to_be_empty()


def test_a_column_can_be_corrected_and_a_new_file_forgets_it(user, trees, file):
    dn.read(trees).trees[["plot", "dbh", "height"]].rename(columns={"dbh": "d1"}).assign(dbh=1.0, diameter=2.0).to_csv(
        "odd.csv", index=False
    )
    user.page.set_input_files("#file", "odd.csv")

    user.page.get_by_label("Diameter", exact=True).select_option("d1")
    expect(user.page.locator("#dbh option").first).to_have_text("automatic")
    expect(user.seen.locator(".counts")).to_be_visible()
    choose_a_quick_model(user)
    user.run()

    assert "--dbh d1" in user.commands()[0]
    user.upload(file)
    expect(user.tab.locator(".results")).to_have_count(0)
    expect(user.page.locator("#dbh")).to_have_value("")


def test_a_bad_file_gets_the_commands_message_and_the_page_goes_on(user, file):
    Path("bad.xlsx").write_bytes(b"not a workbook")
    with pytest.raises(dn.DataError) as refusal:
        dn.impute("bad.xlsx")

    user.upload("bad.xlsx")
    expect(user.seen.get_by_role("alert")).to_have_text(str(refusal.value))
    user.start()
    expect(user.tab.get_by_role("alert")).to_have_text(str(refusal.value))

    user.upload(file)
    expect(user.page.get_by_role("alert")).to_have_count(0)


def test_a_run_can_be_cancelled_and_another_started(user, file):
    dn.example(plots=600).to_csv("large.csv", index=False)
    user.upload("large.csv")
    user.open("Compare models")

    user.start()
    user.tab.get_by_role("button", name="Cancel").click()

    expect(user.tab.get_by_role("status")).to_have_text("Cancelled.")
    user.start()
    expect(user.tab.get_by_role("progressbar")).to_be_visible()
    user.upload(file)
    expect(user.tab.get_by_role("status")).to_be_empty()


def test_compare(user, trees):
    trees[trees["plot"] <= 4].to_csv("few.csv", index=False)
    user.upload("few.csv")
    user.open("Compare models")

    user.run()

    report = user.tab.get_by_title("The report").content_frame
    expect(report.get_by_role("row", name="correction factor").first).to_be_visible()
    expect(report.get_by_role("img").first).not_to_have_js_property("naturalWidth", 0)
    assert dn.load(user.download("Best model").path()).response == "height"
    assert user.commands() == ["dendrofit compare few.csv -o comparison --save few_best.json"]


def test_design(user, file):
    user.upload(file)
    user.open("Plan field work")
    user.tab.get_by_label("Target error").fill("2.5")
    choose_a_quick_model(user)
    user.tab.get_by_label("Most heights to try").fill("2")
    user.tab.get_by_label("Most heights to try").blur()

    user.run()

    assert "--target 2.5 --model naslund --most 2" in user.commands()[0]
    user.tab.get_by_text("Every table").click()
    assert_commands_repeat(user, ["Report", "errors.csv"], "design")


def test_growth(user):
    random = np.random.default_rng(1)
    tree, age = np.arange(12).repeat(15), np.tile(np.arange(3, 33, 2), 12)
    dbh = random.normal(40, 3, 12)[tree] * np.exp(-6 * age**-0.7) + random.normal(0, 0.1, len(age))
    pd.DataFrame({"tree": tree, "age": age, "dbh": dbh}).to_csv("rings.csv", index=False)
    user.upload("rings.csv")
    user.open("Growth")
    user.tab.get_by_label("Curve").select_option(label="Diameter: Korf")

    user.run()

    expect(user.tab.get_by_alt_text("Curve and trees: Tree")).to_be_visible()
    assert_commands_repeat(user, ["Filled file", "Model"])


def test_a_saved_model_is_applied(user, file):
    dn.fit(dn.example(seed=2, plots=8), "naslund").save("pine.json")
    user.upload(file)
    user.open("Use a saved model")
    user.start()
    expect(user.tab.get_by_role("alert")).to_have_text("Choose a saved model first.")

    user.page.set_input_files("#apply-saved", "pine.json")
    expect(user.tab.locator(".progress-bar")).to_have_text("Upload complete")
    user.start()

    expect(user.tab.locator(".results")).to_be_visible()
    assert_commands_repeat(user, ["Filled file", "Plot summaries", "Report"])


def test_two_tabs_share_nothing_and_closing_one_deletes_its_files(user, context, address, trees, temporary):
    other = User(context, address)
    for each, plots in (user, 5), (other, 7):
        trees[trees["plot"] <= plots].to_csv("same name.csv", index=False)
        each.upload("same name.csv")
    choose_a_quick_model(user)
    user.run()

    assert pd.read_csv(user.download("Filled file").path())["plot"].nunique() == 5
    expect(other.seen).to_contain_text("in 7 plots")
    expect(other.tab.locator(".results")).to_have_count(0)

    link = user.tab.get_by_role("link", name="Filled file").get_attribute("href")
    assert status_of(address, f"/{link}") == 200
    assert status_of(address, f"/{link.partition('&name')[0]}&name=..") == 404
    user.page.close()
    # Unlike rglob, walk bears a folder that vanishes under it.
    eventually(lambda: [x for *_, names in os.walk(temporary) for x in names if "same name" in x] == ["same name.csv"])
    eventually(lambda: status_of(address, f"/{link}") == 404)
    other.page.close()
    eventually(lambda: not list(temporary.glob("dendrofit-*")) and not list(temporary.glob("fileupload-*")))


def test_text_from_a_file_stays_text(user, trees):
    markup = "<img src=x onerror=alert(1)>"
    trees = trees.assign(species=markup, plot=markup + trees["plot"].astype(str), **{markup: markup})
    trees.to_csv(f"{markup}.csv", index=False)

    user.upload(f"{markup}.csv")
    choose_a_quick_model(user)
    user.run()

    expect(user.tab.get_by_alt_text(markup)).to_be_visible()
    expect(user.seen.get_by_role("cell", name=markup).first).to_be_visible()
    assert [frame.locator("[onerror]").count() for frame in user.page.frames] == [0, 0]
    assert shlex.split(user.commands()[0])[2] == f"{markup}.csv"


def test_a_file_over_the_limit_is_refused_and_not_stored(user, file, temporary):
    with Path("huge.csv").open("wb") as huge:
        huge.truncate(MOST_MEGABYTES * 10**6 + 1)

    user.page.set_input_files("#file", "huge.csv")

    expect(user.page.get_by_text(f"This file is over {MOST_MEGABYTES} MB")).to_be_visible()
    assert not list(temporary.glob("fileupload-*/*/*"))
    user.upload(file)


def test_an_upload_must_state_its_length(address):
    assert status_of(address, method="POST", Transfer_Encoding="chunked") == 411


@pytest.mark.parametrize("foreign", [{"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"}])
def test_other_sites_are_refused(address, foreign):
    own = {"Origin": address.rstrip("/")}
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "A" * 22 + "=="

    assert status_of(address, **own) == 200
    assert status_of(address, "/websocket/", **upgrade, **own) == 101
    assert status_of(address, **foreign) == 403
    assert status_of(address, "/websocket/", **upgrade, **foreign) == 403


def test_a_taken_port_is_explained(address):
    outcome = CliRunner().invoke(app, ["app", "--no-browser", "--port", str(urlsplit(address).port)])

    assert "is taken" in str(outcome.exception)
