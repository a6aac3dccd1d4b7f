"""Time filling a file through the web page, beside the command: python benchmarks/page.py FILE"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from app.driving import DENDROFIT, User, browsing, expect, serving


@contextmanager
def timed(name, seconds):
    began = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - began
    print(f"{name:32}{seconds[name]:7.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Trees in several plots. Run twice if the kernels are not compiled.")
    file, seconds = parser.parse_args().file, {}
    with tempfile.TemporaryDirectory() as folder:
        with timed("command", seconds):
            subprocess.run([*DENDROFIT, "impute", file, "-o", f"{folder}/filled.csv"], check=True, capture_output=True)
        with serving(folder) as address, browsing() as context:
            user = User(context, address)
            with timed("page: upload and first look", seconds):
                user.upload(file)
            with timed("page: run", seconds):
                user.start()
                user.tab.get_by_role("progressbar").wait_for()
                with timed("page: a new tab, meanwhile", seconds):
                    User(context, address).page.close()
                user.tab.locator(".results").wait_for()
            with timed("page: first curve", seconds):
                user.tab.locator(".browser img").wait_for()
            with timed("page: another curve", seconds):
                user.page.select_option("#fill-group", "")
                expect(user.tab.get_by_alt_text("All together")).to_be_visible()
    print(f"The page's run took {seconds['page: run'] / seconds['command']:.2f} times the command's time.")


if __name__ == "__main__":
    main()
