"""Time filling a file through the web page, beside the command: python benchmarks/page.py FILE"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from app.driving import DENDROFIT, User, browsing, serving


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
                user.tab.locator(".results").wait_for()
            with timed("page: first curve", seconds):
                user.tab.locator(".browser img").wait_for()
            with timed("page: another curve", seconds):
                user.page.select_option("#fill-group", "")
                user.tab.get_by_alt_text("All together").wait_for()
            user.start()
            user.tab.locator(".working").wait_for()
            with timed("page: a new tab during a run", seconds):
                User(context, address).page.close()
            with timed("page: cancel", seconds):
                user.page.click("#fill-cancel")
                user.tab.get_by_text("Cancelled.").wait_for()
    print(f"The page's run took {seconds['page: run'] / seconds['command']:.2f} times the command's time.")


if __name__ == "__main__":
    main()
