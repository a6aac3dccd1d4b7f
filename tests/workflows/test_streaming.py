"""A streamed file against the same file in memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import dendrofit as dn
from dendrofit.inventory import partitions, scan


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_TREES", 500)


@pytest.fixture(scope="module")
def trees():
    """Plots are scattered through the rows, and a few trees are odd."""
    trees = dn.example(3, plots=40).sample(frac=1, random_state=0).reset_index(drop=True)
    measured = trees.index[trees["height"].notna()]
    trees.loc[measured[[5, 150]], "height"] *= 10
    trees.loc[[40, 900], "dbh"] = [np.nan, 0]
    trees.loc[1200, "dbh"] *= 20
    return trees


@pytest.fixture(scope="module")
def curve():
    return dn.fit(dn.example(), "naslund")


def assert_as_in_memory(model, source, folder, ending=".parquet", batch_size=300, **reading):
    whole = dn.predict(model, source, **reading)
    whole.write(folder / f"whole{ending}")
    streamed = dn.predict_file(model, source, folder / f"streamed{ending}", batch_size=batch_size, **reading)
    read = pd.read_parquet if ending == ".parquet" else pd.read_csv
    # Plots that are calibrated together stop iterating together, which can move the last printed digit.
    assert_frame_equal(read(folder / f"streamed{ending}"), read(folder / f"whole{ending}"), rtol=0, atol=0.0011)
    assert sorted(streamed.summary().splitlines()) == sorted(whole.summary().splitlines())
    return streamed


@pytest.mark.parametrize(
    "model",
    [
        "naslund",
        "stand",
        "sharma_parton",
        dn.Network(["dbh", "species", "basal_area"], (3,), epochs=20),
        dn.Curve("naslund", random=[dn.Random("b", "district"), dn.Random("b", "district/plot")]),
        dn.Curve("naslund", random=[dn.Random("b", "species", recurring=True), dn.Random("b", "species/plot")]),
    ],
    ids=str,
)
def test_every_kind_of_model_streams_as_it_predicts_in_memory(model, trees, tmp_path):
    def in_districts(frame):
        return frame.assign(district="d" + (frame["plot"] % 7).astype(str))

    dn.fit(in_districts(dn.example()), model).save(tmp_path / "model.json")
    in_districts(trees).to_csv(tmp_path / "trees.csv", index=False)
    assert_as_in_memory(tmp_path / "model.json", tmp_path / "trees.csv", tmp_path)


def test_plots_at_one_place_inform_each_other_but_a_district_does_not(tmp_path):
    def placed(frame):
        place = np.where(frame["plot"] <= 30, (frame["plot"] + 1) // 2, 99)
        return frame.assign(lat=60 + place / 100, lon=20 + place % 4 / 10)

    model = dn.fit(placed(dn.example()), "stand")
    placed(dn.example(5)).to_parquet(tmp_path / "trees.parquet")
    assert_as_in_memory(model, tmp_path / "trees.parquet", tmp_path)


def awkward(trees, path):
    """As a spreadsheet saves it, with every judgement resting on rows that most partitions lack."""
    table = trees.assign(stand=trees["plot"] % 2, plot=trees["plot"] // 2, remark="", code="12", dead=0)
    table["plot_area"] /= 10_000
    table.loc[[3, 700], "species"] = table.loc[[3, 700], "species"].str.lower()
    table.loc[[30, 31, 1400], "remark"] = ['two\nlines, "quoted"', "=1+1", "Föhre"]
    table.loc[[11, 1300], "dead"] = 1
    table.loc[1350, "code"] = "007"
    lines = table.assign(**{"": ""}).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").split("\r\n")
    lines[200] = ";".join(lines[200].split(";")[:-3])
    lines[1:1] = [";;;cm;m;;;;;;;"]
    text = "\r\n".join(["Survey", *lines[:600], ";;;", *lines[600:], "Total;;;9;;", *[";;;;;;;;;;;"] * 400])
    path.write_bytes(text.encode("cp1252"))
    return path


@pytest.mark.parametrize("partition", [500, 10**6])
def test_an_awkward_file_is_read_as_in_memory(partition, curve, trees, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_TREES", partition)
    result = assert_as_in_memory(curve, awkward(trees, tmp_path / "trees.csv"), tmp_path, batch_size=97)
    assert result.plot_count == 40
    assert any(note.startswith("2 dead trees were set aside") for note in result.notes)


def test_the_batch_size_changes_no_byte(curve, trees, tmp_path):
    source, outputs = awkward(trees, tmp_path / "trees.csv"), set()
    for size in 31, 400, 10**6:
        result = dn.predict_file(curve, source, tmp_path / "out.csv", batch_size=size)
        outputs.add(((tmp_path / "out.csv").read_bytes(), result.summary()))
    ((content, *_),) = outputs
    assert content.startswith("\ufeffplot;".encode())
    assert "Föhre" in content.decode()


def test_parquet_keeps_its_types_though_batches_lack_gaps_or_values(curve, trees, tmp_path):
    late = np.arange(len(trees)) > 1000
    table = pa.table(trees.astype({"species": "category", "plot": "int32"}))
    table = table.append_column("crew", pa.array(np.ones(len(trees), np.int8), mask=late))
    table = table.append_column("day", pa.array(np.full(len(trees), np.datetime64("2020-05-01")), mask=~late))
    table = table.append_column("id", pa.array(np.arange(len(trees)) + 2**60, mask=late))
    pq.write_table(table, tmp_path / "trees.parquet")
    assert_as_in_memory(curve, tmp_path / "trees.parquet", tmp_path)
    written = pq.read_table(tmp_path / "streamed.parquet").select(table.column_names)
    assert written.schema.types == pq.read_schema(tmp_path / "trees.parquet").types
    assert written.to_pylist() == table.to_pylist()


def test_a_joined_table_reaches_the_model_and_the_output(trees, tmp_path):
    plots = trees.groupby("plot", as_index=False).agg(years=("age", "first"), tree=("tree", "max"))
    model = dn.fit(trees.merge(plots[["plot", "years"]]), "naslund", covariates=["years"])
    plots[1:].to_csv(tmp_path / "plots.csv", index=False)
    trees.to_csv(tmp_path / "trees.csv", index=False)
    assert_as_in_memory(model, tmp_path / "trees.csv", tmp_path, join=tmp_path / "plots.csv")
    assert_as_in_memory(model, tmp_path / "trees.csv", tmp_path, join=plots[1:])


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_a_folder_is_its_files_one_after_another(ending, curve, trees, tmp_path):
    (tmp_path / "parts").mkdir()
    for name, part in ("a", trees[:700]), ("b", trees[700:].iloc[:, ::-1]):
        getattr(part, f"to_{ending[1:]}")(tmp_path / "parts" / f"{name}{ending}", index=False)
    (tmp_path / "parts" / "README.md").write_text("Simulated")
    assert_as_in_memory(curve, tmp_path / "parts", tmp_path, ".csv")
    expected = dn.predict(curve, trees).table["height_predicted"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "streamed.csv")["height_predicted"], expected, atol=0.0011)
    with pytest.raises(dn.OutputError, match="also an input"):
        dn.predict_file(curve, tmp_path / "parts", tmp_path / "parts" / f"b{ending}")


def test_subfolders_named_for_a_column_give_it_back(trees, tmp_path):
    trees.assign(stand=trees["plot"] % 2, plot=trees["plot"] // 2).to_parquet(
        tmp_path / "all", partition_cols=["stand"]
    )
    assert dn.read(tmp_path / "all")["plot"].nunique() == 40


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("plot,dbh\n2,30\n", "a.csv and b.csv do not both have 'height'"),
        ("plot;dbh;height\n2;30;20\n", "different separators"),
        ("plot,dbh,height\n2,30,20\n2,big,20\n", "Row 3 of b.csv has 'big'"),
    ],
)
def test_a_folder_names_the_file_at_fault(second, message, curve, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("plot,dbh,height\n1,20,15\n1,25,\n")
    (tmp_path / "in" / "b.csv").write_text(second)
    with pytest.raises(dn.DataError, match=message):
        dn.predict_file(curve, tmp_path / "in", tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_stray_quote_is_refused_in_any_batch(curve, tmp_path):
    rows = [f"{row // 10},{10 + row % 20},ok" for row in range(100)]
    rows[60] = '6,20,"open'
    (tmp_path / "trees.csv").write_text("\n".join(["plot,dbh,remark", *rows]) + "\n")
    for size in 1, 7, 61, 1000:
        with pytest.raises(dn.DataError, match="Row 62 opens a quotation mark"):
            dn.predict_file(curve, tmp_path / "trees.csv", tmp_path / "out.csv", batch_size=size)


def test_a_file_that_changes_between_the_passes_is_refused(curve, trees, tmp_path, monkeypatch):
    trees.to_csv(tmp_path / "trees.csv", index=False)
    beside = scan.Scan.beside

    def after_sorting(self, results):
        trees.sort_values("plot").to_csv(tmp_path / "trees.csv", index=False)
        return beside(self, results)

    monkeypatch.setattr(scan.Scan, "beside", after_sorting)
    with pytest.raises(dn.DataError, match="changed while it was being read"):
        dn.predict_file(curve, tmp_path / "trees.csv", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_TREES", 2000)
    monkeypatch.setattr(partitions, "SAMPLE_BARE_TREES", 200)


@pytest.mark.usefixtures("small_sample")
def test_impute_from_a_sample_is_honest_and_finds_errors_outside_it(tmp_path):
    truth = dn.example(8, plots=200, truth=True).sample(frac=1, random_state=1).reset_index(drop=True)
    trees = truth.drop(columns="true_height")
    slipped = trees.index[trees["height"].notna()][::100]
    trees.loc[slipped, "height"] /= 10
    trees.to_csv(tmp_path / "trees.csv", index=False)
    trees[::-1].to_csv(tmp_path / "reversed.csv", index=False)

    result = dn.impute_file(tmp_path / "trees.csv", tmp_path / "out.csv", "naslund")
    dn.impute_file(tmp_path / "reversed.csv", tmp_path / "back.csv", "naslund")

    table, back = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(tmp_path / "back.csv")[::-1]
    assert 1500 < len(result.sample.table) <= 2200
    assert table.index[table["height_note"].str.contains("set aside", na=False)].equals(slipped)
    np.testing.assert_allclose(back["height_predicted"], table["height_predicted"], atol=0.01)
    is_filled = trees["height"].isna()
    error = (table["height_filled"] - truth["true_height"])[is_filled]
    assert np.sqrt(np.mean(error**2)) == pytest.approx(result.expected_error, rel=0.2)
    assert truth["true_height"].between(table["height_lower"], table["height_upper"])[is_filled].mean() > 0.85


@pytest.mark.usefixtures("small_sample")
def test_the_command_streams_a_large_file_unless_totals_need_it_whole(exit_of, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dendrofit.inventory.loading.LARGE_ROWS", 3000)
    dn.example(plots=100).to_csv("trees.csv", index=False)
    command = "impute", "trees.csv", "--model", "naslund"

    assert not exit_of(*command)
    assert "A sample of" in capsys.readouterr().out
    report, trees = (tmp_path / "trees_filled.html").read_text(), dn.example(plots=100)
    opening, rest = report.split("are of a sample of")
    assert f"{len(trees):,} trees in 100 plots" in " ".join(opening.split())
    assert f">{trees['height'].isna().sum():,}<" in opening
    assert "What to check in the sample" in rest
    assert not exit_of(*command, "--no-report", "--total", "v=dbh*height")
    assert "A sample of" not in capsys.readouterr().out
    assert "Leave out --batch-size" in exit_of(*command, "--total", "v=dbh*height", "--batch-size", "100")


def test_notes_that_count_rows_can_be_saved_with_a_model(trees, tmp_path):
    inventory = dn.read(trees.assign(plot_area=trees["plot_area"].mask(trees["plot"] == 3)))
    for model in (
        dn.fit(inventory, "stand").noting(*inventory.notes),
        dn.impute(inventory, "stand", validate=False).model,
    ):
        model.save(tmp_path / "model.json")
        assert dn.load(tmp_path / "model.json").notes == model.notes
        assert any("factors (1)" in note for note in model.notes)


def test_a_workbook_with_mixed_labels_streams_too(curve, trees, tmp_path):
    trees[:300].assign(plot=trees["plot"].astype(object).replace(7, "7a")).to_excel(
        tmp_path / "trees.xlsx", index=False
    )
    assert_as_in_memory(curve, tmp_path / "trees.xlsx", tmp_path)


def test_no_plot_of_the_fitted_file_is_out_of_range(trees, tmp_path):
    trees.assign(height=trees["dbh"] ** 0.8).dropna().to_csv(tmp_path / "trees.csv", index=False)
    dn.impute_file(tmp_path / "trees.csv", tmp_path / "out.csv", "stand", validate=False)
    notes = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)["height_note"]
    assert not notes.str.contains("(?:_dbh|_area) is outside").any()


@pytest.mark.parametrize("output", ["in/out.csv", "in/out.parquet", "in/state=ME/out.csv"])
def test_no_table_is_written_into_the_folder_of_trees(output, curve, trees, exit_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "state=ME").mkdir(parents=True)
    trees[:100].to_csv("in/state=ME/a.csv", index=False)
    assert "outside that folder" in exit_of("impute", "in", "-o", output)
    with pytest.raises(dn.OutputError, match="outside that folder"):
        dn.predict_file(curve, "in", output)
    with pytest.raises(dn.OutputError, match="outside that folder"):
        dn.predict(curve, "in").write(output)
    assert len(dn.read("in")) == 100


@pytest.mark.parametrize("ends", [(",,\n", "\n"), ("\n", ",\n")])
def test_a_folder_ignores_empty_last_columns_and_lists_what_it_leaves_out(ends, curve, trees, tmp_path):
    (tmp_path / "in" / "2020").mkdir(parents=True)
    for name, end in zip(["a.csv", "b.csv", "c.csv.gz", "2020/d.csv", "_log"], [*ends, *"\n" * 3], strict=True):
        (tmp_path / "in" / name).write_text(trees[:200].to_csv(index=False, lineterminator="\n").replace("\n", end))
    result = assert_as_in_memory(curve, tmp_path / "in", tmp_path, ".csv", 50)
    written = pd.read_csv(tmp_path / "streamed.csv")
    assert list(written) == [*trees, *result.sample.added]
    assert len(written) == 400
    assert "not read: '2020', 'c.csv.gz'." in result.summary()


def test_parquet_files_may_disagree_on_types(curve, trees, tmp_path):
    day = pd.Timestamp("2020-05-01")
    first = trees[:700].astype({"species": "category", "dbh": "float32"}).assign(id=2**60 + 1, day=np.nan, dead=False)
    second = trees[700:].astype({"plot": "str"}).assign(id=np.nan, day=day, dead=0)
    (tmp_path / "in").mkdir()
    first.to_parquet(tmp_path / "in" / "a.parquet", index=False)
    second.to_parquet(tmp_path / "in" / "b.parquet", index=False)

    result = assert_as_in_memory(curve, tmp_path / "in", tmp_path)

    written = pq.read_table(tmp_path / "streamed.parquet").to_pydict()
    assert "read as text: 'dead', 'plot'." in result.summary()
    assert written["id"][699:701] == [2**60 + 1, None]
    assert written["day"][699:701] == [None, day]
    assert written["species"] == trees["species"].tolist()
    np.testing.assert_array_equal(np.array(written["dbh"], float), trees["dbh"])
    expected = dn.predict(curve, trees).table["height_predicted"]
    np.testing.assert_allclose(np.array(written["height_predicted"], float), expected, atol=0.0011)

    second.assign(id=0.5).to_parquet(tmp_path / "in" / "b.parquet", index=False)
    with pytest.raises(dn.DataError, match=r"Column 'id' of a\.parquet does not fit"):
        dn.read(tmp_path / "in")


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("plot", [1, 2, 3])
def test_status_codes_mean_the_same_wherever_they_lie(plot, curve, trees, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_TREES", 100)
    rare = trees.index[trees["plot"] == plot][-1]
    # One 2 makes `broken` no column of yes and no.
    table = trees.assign(condition=1, broken=(trees.index % 9 == 0).astype(int))
    table.loc[rare, ["condition", "broken"]] = 2
    table.to_csv(tmp_path / "trees.csv", index=False)

    def notes(**reading):
        dn.predict_file(curve, tmp_path / "trees.csv", tmp_path / "out.csv", **reading)
        return pd.read_csv(tmp_path / "out.csv", keep_default_na=False)["height_note"]

    assert not notes().str.contains("broken").any()
    assert np.flatnonzero(notes(status="condition", status_codes="2=dead").str.contains("dead")).tolist() == [rare]


def test_a_subtotal_above_each_plot_is_not_taken_for_it(curve, trees, tmp_path):
    totals = pd.DataFrame({"plot": range(1, 41), "tree": "Total", "dbh": 900})
    pd.concat([totals, trees]).to_csv(tmp_path / "trees.csv", index=False)
    assert assert_as_in_memory(curve, tmp_path / "trees.csv", tmp_path).plot_count == 40


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_geometries_pass_through(ending, curve, trees, tmp_path):
    point = "0101000000000000000000F03F0000000000000040"
    table = pd.concat([trees[:50], trees[:1]]).assign(geometry=bytes.fromhex(point), crew="Jörg".encode())
    table.to_parquet(tmp_path / "trees.parquet", index=False)
    pd.DataFrame({"plot": range(1, 41), "centre": bytes.fromhex(point)}).to_parquet(tmp_path / "plots.parquet")
    dn.predict(curve, tmp_path / "trees.parquet").write(tmp_path / f"whole{ending}")
    dn.predict_file(curve, tmp_path / "trees.parquet", tmp_path / f"out{ending}", join=tmp_path / "plots.parquet")
    read, expected = (pd.read_csv, point) if ending == ".csv" else (pd.read_parquet, bytes.fromhex(point))
    whole, streamed = read(tmp_path / f"whole{ending}"), read(tmp_path / f"out{ending}")
    assert {*whole["geometry"], *streamed["geometry"], *streamed["centre"]} == {expected}
    assert set(streamed["crew"]) == {"Jörg" if ending == ".csv" else "Jörg".encode()}


def test_a_value_is_spelt_alike_in_every_batch(curve, trees, tmp_path):
    day, late = pd.Timestamp("2020-05-01"), pd.Timestamp("2020-05-01 13:30:00.25")
    table = trees[:90].assign(day=day, moment=[day] * 88 + [pd.NaT, late], id=[2e14] * 89 + [0.5])
    table["local"] = pd.Timestamp("2018-11-04 12:00", tz="America/Sao_Paulo")
    table.to_parquet(tmp_path / "trees.parquet")
    assert_as_in_memory(curve, tmp_path / "trees.parquet", tmp_path, ".csv", batch_size=30)
    written = pd.read_csv(tmp_path / "streamed.csv", dtype=str, keep_default_na=False)
    assert set(written["day"]) == {"2020-05-01"}
    assert set(written["moment"]) == {"2020-05-01 00:00:00", "", "2020-05-01 13:30:00.250000"}
    assert set(written["id"]) == {"200000000000000", "0.5"}


@pytest.mark.usefixtures("small_sample")
def test_bad_cells_in_a_sample_are_not_given_as_the_files_count(curve, tmp_path):
    trees = dn.example(plots=100)
    trees.assign(dbh=trees["dbh"].astype("str").mask(trees.index % 10 == 5, "x")).to_csv(tmp_path / "trees.csv")
    with pytest.raises(dn.DataError, match="Rows like it: at least"):
        dn.predict_file(curve, tmp_path / "trees.csv", tmp_path / "out.csv")


def test_labels_in_merged_cells_are_refused_though_plots_repeat(curve, tmp_path):
    trees = dn.example(plots=5)
    visit = trees.assign(plot=trees["plot"].mask(trees["plot"].duplicated()))
    years = [visit.assign(year=np.where(visit.index == 0, year, np.nan)) for year in (2010, 2015)]
    pd.concat(years).to_csv(tmp_path / "trees.csv", index=False)
    assert dn.predict(curve, tmp_path / "trees.csv").plot_count == 10
    with pytest.raises(dn.DataError, match="on every tree's row"):
        dn.predict_file(curve, tmp_path / "trees.csv", tmp_path / "out.csv")


@pytest.mark.parametrize("region", ["state", "County", "STATECD"])
def test_plot_numbers_that_start_again_in_each_region_are_not_pooled(region, curve, trees, tmp_path):
    for number, part in trees.groupby(trees["plot"] > 20):
        (folder := tmp_path / "in" / f"{region}=r{number:d}").mkdir(parents=True)
        part.assign(plot=part["plot"] - 20 * number).to_csv(folder / "trees.csv", index=False)

    assert assert_as_in_memory(curve, tmp_path / "in", tmp_path).plot_count == 40


def test_a_trees_state_parts_no_plot(curve, trees, tmp_path):
    trees.assign(state=np.where(trees["tree"] % 2, "good", "poor")).to_csv(tmp_path / "trees.csv", index=False)

    assert assert_as_in_memory(curve, tmp_path / "trees.csv", tmp_path).plot_count == 40
