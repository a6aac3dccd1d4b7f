import errno
import os
from pathlib import Path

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


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), PermissionError(errno.EACCES, "Open in a spreadsheet")])
@pytest.mark.parametrize("step", range(5))
def test_a_failure_among_the_renamings_mixes_no_old_outputs_with_new(tmp_path, monkeypatch, step, fault):
    paths, rename, steps = [tmp_path / f"{name}.csv" for name in "abcd"], Path.replace, iter(range(99))
    old = {path: path.name for path in (paths[0], paths[3])}
    for path, text in old.items():
        path.write_text(text)

    def failing(path, target):
        if next(steps) == step:
            raise fault
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((KeyboardInterrupt, OutputError)), staged(*paths):
        pass

    assert {path: path.read_text() for path in tmp_path.iterdir()} == old


@pytest.mark.parametrize(("code", "words"), [(errno.ENOSPC, "disk is full"), (errno.EACCES, "Close the file")])
def test_a_failure_names_the_output_and_not_its_draft_and_gives_its_own_remedy(source, code, words):
    with pytest.raises(OutputError, match=rf"trees\.csv: .*{words}"), staged(source) as (draft,), staged(draft):
        raise OSError(code, os.strerror(code))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_new_files_have_the_usual_permissions_and_old_ones_keep_theirs(source):
    usual, new = source.stat().st_mode, source.with_name("new.csv")
    source.chmod(0o600)
    with staged(source, new):
        pass
    assert (source.stat().st_mode & 0o777, new.stat().st_mode) == (0o600, usual)


def test_a_tilde_is_the_home_folder_in_an_output_as_in_an_input(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with staged("~/out.csv") as (draft,):
        draft.write_text("new")
    assert (tmp_path / "out.csv").read_text() == "new"
    with pytest.raises(OutputError, match="also an input"):
        check_outputs(["~/out.csv"], [tmp_path / "out.csv"])
