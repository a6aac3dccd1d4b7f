import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import inventory

import dendrofit as dn
from dendrofit.equations.expression import names
from dendrofit.equations.parser import DEEPEST, LONGEST, parse
from dendrofit.equations.program import evaluate

TREES = inventory(4, 8)


def value(text, **data):
    return evaluate(parse(text), {name: np.array([float(x)]) for name, x in data.items()}, 1)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3*4", 14),
        ("2*3^2", 18),
        ("1 + 3^2", 10),
        ("-x^2", -9),
        ("-2^2", -4),
        ("(-2)^2", 4),
        ("2^3^2", 512),
        ("2**-1*4", 2),
        ("24/4/2", 3),
        ("9 - 4 - 2", 3),
        ("--x + +x", 6),
        ("1e-3*2E3 + .5 + 1.", 3.5),
        ("2·x² − 2×x³", -36),
        ("LN(Exp(x)) + log10(100)", 5),
        ("min(x, 2) + max(x, 5)", 7),
        ("pi", math.pi),
        ("x\n + 1", 4),
    ],
)
def test_arithmetic_reads_as_on_paper(text, expected):
    assert value(text, x=3) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["N", "S", "E", "I", "e", "beta", "lambda", "class", "None", "d.bh", "_0", "höhe", "φ1"]
)
def test_any_name_is_only_a_name(name):
    assert value(f"2*{name} + 1", **{name: 4}) == 9


@pytest.mark.parametrize("column", ["DBH (cm)", "d~b=h", "d^2 # 1", "1st", "import os"])
def test_backticks_hold_any_column(column):
    fit = dn.Curve(f"height ~ a + b*`{column}`").fit(TREES.rename(columns={"dbh": column}))
    slope, intercept = np.polyfit(TREES["dbh"], TREES["height"], 1)
    assert fit.parameters["estimate"].to_dict() == pytest.approx({"a": intercept, "b": slope}, rel=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('pathlib').Path('ran').touch()",
        "open('ran', 'w')",
        "exec(\"open('ran', 'w')\")",
        "a*dbh; open('ran', 'w')",
        'f\'{open("ran", "w")}\'',
        "(dbh).__class__",
        "(lambda: 1)()",
        "[x for x in dbh]",
        "dbh[0]",
        "a if dbh else b",
        "a < dbh",
        "a % dbh",
        "a*dbh # b",
        "exp(*dbh)",
        "exp(dbh, 2)",
        "max(dbh)",
        "a(dbh)",
        "2dbh",
        "1,3 + dbh",
        "1j*dbh",
        "1e999*dbh",
        "a*dbh\0",
        "a*`dbh",
        "a ~ dbh",
        "",
        pytest.param("(" * 400 + "dbh" + ")" * 400, id="brackets"),
        pytest.param("-" * 900 + "dbh", id="signs"),
        pytest.param("exp(" * (DEEPEST + 1) + "dbh" + ")" * (DEEPEST + 1), id="deep"),
        pytest.param("dbh" + " " * LONGEST, id="long"),
    ],
)
def test_what_is_not_arithmetic_is_refused_and_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dn.ModelError):
        dn.Curve(f"height ~ {text}")
    assert not list(tmp_path.iterdir())


def test_a_tower_of_powers_overflows_and_is_not_worked_out():
    assert value("9^9^9^9") == np.inf


def test_parameters_are_limited_in_number():
    terms = " + ".join(f"p{i}*dbh^{i}" for i in range(31))
    with pytest.raises(dn.ModelError, match="31 parameters"):
        dn.Curve(f"height ~ {terms}").fit(TREES)


PIECES = st.sampled_from([*"ab+-*/^()`,.~= 019e_²", "dbh", "height", "exp(", "log(", "max(", "1e308", "\n", "'"])
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "dbh", "0", "1", "2", "0.5", "1e200"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["exp", "log", "sqrt", "abs", "-"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.text(max_size=30) | st.lists(PIECES, max_size=12).map("".join))
def test_any_text_has_a_value_or_is_refused(text):
    with contextlib.suppress(dn.ModelError):
        expression = parse(text)
        assert evaluate(expression, dict.fromkeys(names(expression), np.ones(2)), 2).shape == (2,)


@given(st.sampled_from(["height", "log(height)", "1/height"]), EXPRESSIONS, st.sampled_from("+*/^"), EXPRESSIONS)
def test_any_equation_fits_or_is_refused(left, first, operator, second):
    with contextlib.suppress(dn.DendrofitError):
        fit = dn.Curve(f"{left} ~ (a*{first}) {operator} (dbh + {second})").fit(TREES)
        assert np.isfinite(fit.loglik)
        assert len(fit.predict(TREES)) == len(TREES)
