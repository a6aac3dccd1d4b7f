import os

import pytest
from app.driving import CHROMIUM, User, browsing, serving

import dendrofit as dn


@pytest.fixture(scope="module")
def temporary(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def address(temporary):
    with serving(temporary) as address:
        yield address


@pytest.fixture(scope="module")
def context():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with browsing() as context:
        yield context


@pytest.fixture
def user(context, address):
    yield User(context, address)
    for page in context.pages:
        page.close()


@pytest.fixture
def trees():
    return dn.example(plots=8)


@pytest.fixture
def file(trees, tmp_path):
    trees.to_csv(tmp_path / "trees.csv", index=False)
    return tmp_path / "trees.csv"
