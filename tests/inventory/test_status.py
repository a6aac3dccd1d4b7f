import pandas as pd
import pytest

import dendrofit as dn


def read(options=None, **columns):
    return dn.read(pd.DataFrame({"dbh": [20, 21, 22], **columns}), **options or {})


def marks(inventory):
    return {state: rows.nonzero()[0].tolist() for state, rows in inventory.marks.items()}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Status", ["Dead", "broken top", "live"]),
        ("situação", ["Morta", "Quebrada", "Normal"]),
        ("estado", ["muerto", "roto", "vivo"]),
        ("Zustand", ["tot", "Wipfelbruch", None]),
        ("état", ["mort", "cassé", "vivant"]),
        ("状态", ["枯死", "断梢", "正常"]),
    ],
)
def test_words_in_six_languages(name, values):
    inventory = read(**{name: values})
    assert (marks(inventory), inventory.notes) == ({"dead": [0], "broken": [1]}, ())


def test_flag_columns_add_up_unless_turned_off():
    flags = {"alive": [0, 1, 1], "is_broken": [False, True, False], "leaning": [None, None, "x"]}
    assert marks(read(**flags)) == {"dead": [0], "broken": [1], "leaning": [2]}
    assert marks(read({"status": "none"}, **flags)) == {}


@pytest.mark.parametrize("name", ["status", "dead"])
def test_codes_are_never_guessed(name):
    column = {name: [1, 2, 2]}
    assert marks(read(**column)) == {}
    assert "'1', '2'" in read(**column).notes[0]
    with pytest.raises(dn.DataError, match="--status-codes"):
        read({"status": name}, **column)
    for codes in "2=dead, 1=sound", {2: "dead"}:
        assert marks(read({"status_codes": codes}, **column)) == {"dead": [1, 2]}
    with pytest.raises(dn.DataError, match="one of dead"):
        read({"status_codes": "2"}, **column)
