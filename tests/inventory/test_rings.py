import contextlib
import itertools

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dendrofit.errors import DataError
from dendrofit.inventory import read, write


def tucson(name, year, values, stop=999):
    decades = itertools.groupby(enumerate([*values, stop], year), key=lambda ring: ring[0] // 10)
    rows = [list(rings) for _, rings in decades]
    return "".join(
        name + str(row[0][0]).rjust(12 - len(name)) + "".join(f"{value:6}" for _, value in row) + "\n" for row in rows
    )


CORE = tucson("AB01A", 1998, [100, 200, 0, 300])
HEADER = "AB     1 Some ridge     PIPO\nAB     2 Arizona  2200M  3516-11145    1998 2001\nAB     3 A. Collector\n"


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    path = tmp_path_factory.mktemp("rings") / "site.rwl"

    def load(text, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, **options)

    return load


def test_diameter_by_age(rings):
    inventory = rings(HEADER + CORE, breast_height_age=2)
    assert inventory.table.to_dict("list") == {
        "tree": ["AB01"] * 4,
        "core": ["AB01A"] * 4,
        "year": [1998, 1999, 2000, 2001],
        "age": [3, 4, 5, 6],
        "ring_width_mm": [1, 2, 0, 3],
        "dbh": [0.2, 0.6, 0.6, 1.2],
    }
    assert inventory.row_numbers.tolist() == [4, 4, 5, 5]
    assert "taken to reach the pith" in " ".join(inventory.notes)


@given(
    st.sampled_from(["A1", "ABCD011"]),
    st.integers(-3000, 2000),
    st.lists(st.sampled_from([0, 999]) | st.integers(1, 20_000), min_size=1, max_size=35),
    st.sampled_from([(999, 0.01), (-9999, 0.001)]),
)
def test_any_series_is_read_back(rings, name, year, values, marker):
    table = rings(tucson(name, year, values, marker[0]) + CORE).table.query("core == @name")
    assert table["year"].tolist() == list(range(year, year + len(values)))
    assert_allclose(table["dbh"], [total * marker[1] / 5 for total in itertools.accumulate(values)])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ABCDE01A1998   100   200   999     0\r\n\x1a", "ABCDE01A"),
        ("# remark\nA_LONG_SERIES_01 1998  1000  2000 -9999", "A_LONG_SERIES_01"),
        ("A\t1998\t100\t200\t999", "A"),
    ],
)
def test_layouts(rings, text, name):
    assert rings(text).table[["core", "year", "dbh"]].to_numpy().tolist() == [[name, 1998, 0.2], [name, 1999, 0.6]]


@pytest.mark.parametrize(
    "text",
    [
        tucson("A", 1990, [100, -999, 300]),
        "A       1990   100         300   999",
        tucson("A", 1990, [1000], -9999) + tucson("A", 1992, [3000], -9999),
    ],
)
def test_gaps_keep_their_years_and_wood(rings, text):
    inventory = rings(text)
    assert inventory.table[["age", "dbh"]].to_numpy().tolist() == [[1, 0.2], [3, 1.2]]
    assert "interpolated" in " ".join(inventory.notes)


@pytest.mark.parametrize(
    ("ids", "trees"),
    [
        ("X011 X012 X021", "X01 X01 X02"),
        ("X01a X01b Y01a", "X01 X01 Y01"),
        ("X011 X012 X013", "X011 X012 X013"),
        ("X009 X011 X012", "X009 X011 X012"),
        ("oak elm", "oak elm"),
    ],
)
def test_trees_from_ids(rings, ids, trees):
    assert rings("".join(tucson(name, 1990, [50]) for name in ids.split()))["tree"].tolist() == trees.split()


@pytest.mark.parametrize(
    ("offsets", "age", "dbh"),
    [
        ({"AB01A": 4}, 5, 1.4),
        ({"AB01A": (4, 10)}, 5, 2.2),
        ({"AB01A": {"missing_radius_mm": 9}}, 7, 2.0),
        (pd.DataFrame({"series": ["AB01A", "other"], "pith.offset": 5, "d2pith": 10}), 5, 2.2),
    ],
)
def test_pith_offsets(rings, offsets, age, dbh):
    assert rings(CORE, pith_offsets=offsets).table.loc[0, ["age", "dbh"]].tolist() == [age, dbh]


def test_pith_offsets_from_a_file(rings, saved):
    offsets = saved("series;missing rings;missing radius (mm)\nAB01A;4;2,5\n")
    assert rings(CORE, pith_offsets=offsets).table.loc[0, ["age", "dbh"]].tolist() == [5, 0.7]


@pytest.mark.parametrize(
    "options",
    [
        {"pith_offsets": offsets}
        for offsets in ({"AB01A": -1}, {"AB01A": 1.5}, {"AB01A": "x"}, {"Z": 1}, {}, 3, "no.csv")
    ]
    + [{"breast_height_age": -1}, {"breast_height_age": 1.5}, {"dbh_unit": "mm"}],
)
def test_bad_options(rings, options):
    with pytest.raises(DataError):
        rings(CORE, **options)


def test_ring_options_need_rings():
    with pytest.raises(DataError, match="rwl"):
        read(pd.DataFrame({"dbh": [20]}), breast_height_age=2)


@pytest.mark.parametrize(
    ("old", "new", "line"), [(" 100", " 1o0", 1), (" 300", " 3.0", 2), ("   999", "", 2), ("2000", "2010", 1)]
)
def test_damage_is_named_by_line(rings, old, new, line):
    with pytest.raises(DataError, match=f"Line {line} "):
        rings(CORE.replace(old, new))


@given(
    st.lists(
        st.tuples(st.integers(0, 300), st.integers(0, 7), st.binary(max_size=3) | st.text(" -019\n").map(str.encode))
    )
)
def test_damage_gives_a_result_or_a_data_error(rings, edits):
    content = bytearray((HEADER + CORE + tucson("AB01B", -1003, range(15), -9999)).encode())
    for at, length, new in edits:
        content[at : at + length] = new
    with contextlib.suppress(DataError):
        assert (rings(bytes(content)).table["dbh"] >= 0).all()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_rings_can_be_written(rings, tmp_path, ending):
    write(rings(CORE), pd.DataFrame({"fitted": range(4)}), tmp_path / f"out.{ending}")
    assert read(tmp_path / f"out.{ending}")["dbh"].tolist() == [0.2, 0.6, 0.6, 1.2]


@pytest.mark.parametrize(("name", "cores", "first"), [("ca533", 34, 1.04), ("viet001", 82, 1.198)])
def test_real_files(shared, name, cores, first):
    path = shared / f"data/as_saved/rings_{name}.rwl"
    table = read(path).table
    assert table["core"].nunique() == cores
    assert len(table) == sum(len(line[12:].split()) for line in path.read_text().splitlines()) - cores
    assert table["ring_width_mm"][0] == first


def test_ponderosa_is_rebuilt_from_its_widths(shared, rings):
    known = pd.read_csv(shared / "data/growth_ponderosa_rings.csv", dtype={"tree": str})
    text, offsets = "", {}
    for name, core in known.groupby("core", sort=False):
        first = core.iloc[0]
        text += tucson(name, first["year"], [round(1000 * width) for width in core["ring_width_mm"]], -9999)
        offsets[name] = (first["age"] - 1, round(5 * first["dbh"] - first["ring_width_mm"], 3))
    pd.testing.assert_frame_equal(rings(text, pith_offsets=offsets).table, known, atol=1e-3)
