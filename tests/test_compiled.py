"""Where kernels are kept, in a read-only copy of the package with two small kernels of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import dendrofit

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")

CALLED = "from dendrofit.compiled import kernel\n@kernel\ndef called():\n    return {}\n"
CALLER = """
from dendrofit import progress
from dendrofit.compiled import kernel
from dendrofit.sample.called import called

@kernel
def caller():
    return called()

heard = []
with progress.listening(heard.append):
    print(caller(), "compiled" if progress.COMPILING in heard else "loaded")
"""


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as name:  # which, unlike pytest's, cleans up read-only folders
        root = Path(name)
        (root / "dendrofit/sample").mkdir(parents=True)
        for module in "compiled.py", "progress.py":
            shutil.copy(Path(dendrofit.__file__).parent / module, root / "dendrofit")
        (root / "dendrofit/__init__.py").touch()
        (root / "dendrofit/sample/called.py").write_text(CALLED.format(1))
        (root / "dendrofit/sample/caller.py").write_text(CALLER)
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        for folder in root, root / "dendrofit", root / "dendrofit/sample":
            folder.chmod(0o555)
        yield root


def run(root):
    """As a user whose home is missing. Root first gives up its right to write where permissions forbid it."""
    environment = {"HOME": str(root / "missing"), "TMPDIR": str(root / "tmp"), "PYTHONPATH": str(root)}
    command = [sys.executable, "-m", "dendrofit.sample.caller"]
    if os.getuid() == 0:
        command[:0] = shutil.which("setpriv") or pytest.skip("root needs setpriv"), "--bounding-set=-dac_override"
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.strip()


def test_a_read_only_installation_keeps_its_kernels_privately_and_never_stale(root):
    assert run(root) == "1 compiled"
    assert run(root) == "1 loaded"
    (folder,) = (root / "tmp").iterdir()
    assert folder.stat().st_mode & 0o077 == 0

    (root / "dendrofit/sample/called.py").write_text(CALLED.format(2))
    next(folder.rglob("called*.nbi")).write_bytes(b"damaged")
    assert run(root) == "2 compiled"


def test_a_folder_that_others_can_write_is_not_used(root):
    folder = root / "tmp" / f"dendrofit-kernels-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)

    assert run(root) == "1 compiled"
    assert not list(folder.iterdir())
