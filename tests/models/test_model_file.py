"""A damaged model file is refused in a sentence, or still works. It never ends in a traceback."""

import contextlib
import json
from functools import reduce
from operator import getitem

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import mixed_stands

import dendrofit as dn

TREES = mixed_stands().assign(year=lambda trees: trees.index % 12)
MEASURED, NEW = TREES.query("plot < 2 and year < 4"), TREES.query("plot < 3 and year > 8")
ABSENT = "<absent>"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.json"


@pytest.fixture(scope="module")
def text(path):
    """A file in which every part of the layout is used."""
    spec = dn.Curve(
        "naslund",
        random=[dn.Random(["a", "b"])],
        variance=dn.Power("dbh"),
        correlation=dn.AR1("year"),
        covariates={"b": ["species", "elevation"]},
    )
    spec.fit(TREES).calibrate(MEASURED).save(path)
    return path.read_text()


def changed(text, changes):
    document = json.loads(text)
    for (*parents, last), value in changes:
        with contextlib.suppress(LookupError, TypeError):  # an earlier change may have removed the place
            holder = reduce(getitem, parents, document)
            if value == ABSENT:
                del holder[last]
            else:
                holder[last] = json.loads(json.dumps(value))
    return json.dumps(document)


def places(node, here=()):
    children = node.items() if isinstance(node, dict) else enumerate(node[:2]) if isinstance(node, list) else ()
    for key, child in children:
        yield (*here, key)
        yield from places(child, (*here, key))


def use(path):
    with contextlib.suppress(dn.ModelError):
        fit = dn.load(path)
        assert fit.summary()
        with contextlib.suppress(dn.DataError):  # it may now name a column that the trees lack
            assert len(fit.predict(NEW)) == len(fit.calibrate(MEASURED).predict(NEW)) == len(NEW)
            assert len(fit.simulate(NEW, draws=2)) == len(NEW)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file(text, path, share):
    path.write_text(text[: int(share * len(text))])
    with pytest.raises(dn.ModelError, match="damaged"):
        dn.load(path)


@pytest.mark.parametrize("content", [b"[]", b"{}", b"plot,dbh\n1,20", b"\x80\x04\xff", b"[" * 10**5], ids=range(5))
def test_a_file_of_another_kind(path, content):
    path.write_bytes(content)
    with pytest.raises(dn.ModelError, match="not a dendrofit model"):
        dn.load(path)


def test_a_missing_file_or_a_folder(tmp_path):
    for location in tmp_path / "absent.json", tmp_path:
        with pytest.raises(dn.ModelError, match="Cannot read"):
            dn.load(location)


def test_a_model_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("dendrofit.models.model_file.LARGEST", 100)
    with pytest.raises(dn.ModelError, match="larger than a model file may be"):
        dn.published("naslund", {"a": 1.4, "b": 0.2}).save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_later_version_asks_for_an_upgrade(text, path):
    path.write_text(changed(text, [(["version"], 999), (["model"], {"kind": "unheard of"})]))
    with pytest.raises(dn.ModelError, match="Upgrade"):
        dn.load(path)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("kind", "pickle"),
        ("sigma", "1.0"),
        ("sigma", -1),
        ("sigma", float("nan")),
        ("sigma", ABSENT),
        ("surplus", 1),
        ("fixed", [1.0]),
        ("fixed.0", None),
        ("marginal", []),
        ("covariance.0", [1.0]),
        ("covariance.0.0", -1.0),
        ("covariance.0.1", 1e6),
        ("random.0.root", [[1.0]]),
        ("random.0.parameters.0", "z"),
        ("variance.values", []),
        ("correlation.values.0", 1.5),
        ("correlation.time_step", 0),
        ("equation.formula", "height ~ __import__('os').getcwd()"),
        ("equation.parameters", ["a", "a"]),
        ("terms.0.average", [1.0]),
        ("ranges.dbh", [50, 5]),
        ("calibration.effects", []),
        ("calibration.effects.0.values", []),
        ("calibration.tails.forecasts.0", [0.0]),
    ],
    ids=str,
)
def test_a_wrong_type_shape_or_value(text, path, place, value):
    keys = ["model", *(int(key) if key.isdigit() else key for key in place.split("."))]
    path.write_text(changed(text, [(keys, value)]))
    with pytest.raises(dn.ModelError, match="damaged"):
        dn.load(path)


def like(value):
    """Extreme values of the same type, which only the checks beyond the layout's can catch."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [0, -1, 1e300, 1e-300]
    return ["", "a", "dbh", None] if isinstance(value, str) else [[], None]


def test_any_one_extreme_value(text, path):
    document, failures = json.loads(text), []
    for place in places(document):
        for value in like(reduce(getitem, place, document)):
            path.write_text(changed(text, [(place, value)]))
            try:
                use(path)
            except Exception as error:
                failures.append(f"{place} = {value!r}: {error!r}")
    assert not failures, "\n".join(failures)


VALUES = st.recursive(
    st.sampled_from([ABSENT, None, True, "a", "b", "plot", "year", "arma11", "exponential", "compound-symmetry"])
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.integers()
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=150)
@given(data=st.data())
def test_any_mutation(text, path, data):
    change = st.tuples(st.sampled_from(list(places(json.loads(text)))), VALUES)
    path.write_text(changed(text, data.draw(st.lists(change, min_size=1, max_size=2))))
    use(path)
