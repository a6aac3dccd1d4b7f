import re
from dataclasses import replace
from html import unescape

import pytest

import dendrofit as dn
from dendrofit.reporting import imputation_report
from dendrofit.reporting.cautions import cautions
from dendrofit.reporting.view import View


@pytest.fixture(scope="module")
def result():
    return dn.impute(dn.example(), "naslund")


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({}, []),
        ({"trees": 29}, ["with heights: only 29 heights", "without heights: only 29 heights"]),
        ({"plots": 9}, ["without heights: only 9 plots"]),
        ({"coverage": 0.85, "effective_trees": 100}, []),  # two standard errors are 0.06
        ({"coverage": 0.88, "effective_trees": 10_000}, []),  # clear, but slight
        ({"coverage": 0.85, "effective_trees": 400}, ["too narrow", "too narrow"]),
    ],
)
def test_thin_or_failed_validation_is_pointed_out(result, scores, expected):
    result = replace(result, validation=result.validation.assign(**{"coverage": 0.9} | scores))
    found = cautions(result, View(result))
    assert [words in caution for words, caution in zip(expected, found, strict=True)] == [True] * len(expected)


@pytest.mark.parametrize(("kept", "words"), [([], "were not tested"), (["plot"], "without heights: too few heights")])
def test_untested_heights_are_pointed_out_as_in_the_report(result, kept, words):
    result = replace(result, validation=result.validation.loc[kept])
    (caution,) = cautions(result, View(result))
    assert words in caution
    assert caution in re.sub(r"\s+", " ", unescape(imputation_report(result)))
