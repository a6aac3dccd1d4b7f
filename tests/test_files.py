import os

import pytest

from dendrofit.errors import OutputError
from dendrofit.files import check_outputs, staged


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "trees.csv"
    path.write_text("dbh\n20\n")
    return path


def test_new_and_existing_outputs_are_allowed(source):
    source.with_name("old.csv").touch()
    check_outputs([source.with_name("old.csv"), source.with_name("new.csv")], [source])


def test_an_input_is_recognised_under_any_name(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in (source, "trees.csv", "inner/../trees.csv", "soft.csv", "hard.csv"):
        with pytest.raises(OutputError, match="also an input"):
            check_outputs([name], [source])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.csv", "./a.csv"], "Two results"),
        (["absent/a.csv"], "no folder"),
        (["trees.csv/a.csv"], "no folder"),
        (["."], "is a folder"),
    ],
)
def test_impossible_outputs_are_refused(source, names, message):
    with pytest.raises(OutputError, match=message):
        check_outputs([source.parent / name for name in names], [source])


def test_outputs_appear_together_and_only_at_the_end(tmp_path):
    targets = tmp_path / "filled.xlsx", tmp_path / "filled.html"
    with staged(*targets) as drafts:
        for draft, target in zip(drafts, targets, strict=True):
            assert (draft.parent, draft.suffix) == (tmp_path, target.suffix)
            draft.write_text(target.name)
        assert not any(target.exists() for target in targets)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"filled.xlsx", "filled.html"}


@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), OutputError)]
)
def test_a_failure_leaves_everything_as_it_was(source, fault, raised):
    with pytest.raises(raised), staged(source, source.with_name("new.html")) as (draft, _):
        draft.write_text("half")
        raise fault
    assert list(source.parent.iterdir()) == [source]
    assert source.read_text() == "dbh\n20\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_new_files_have_the_usual_permissions_and_old_ones_keep_theirs(source):
    usual, new = source.stat().st_mode, source.with_name("new.csv")
    source.chmod(0o600)
    with staged(source, new):
        pass
    assert (source.stat().st_mode & 0o777, new.stat().st_mode) == (0o600, usual)
