"""A server and a browser, and the page as a user works it."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 300_000  # ms: the first run compiles, on a machine that may be busy
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DENDROFIT = [sys.executable, "-m", "dendrofit"]


@contextmanager
def serving(temporary):
    """The address of a server that keeps its files in the folder `temporary`."""
    command = [*DENDROFIT, "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": temporary}) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextmanager
def browsing():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        context = browser.new_context(viewport={"width": 1280, "height": 800})
        context.set_default_timeout(PATIENCE)
        yield context


class User:
    def __init__(self, context, address):
        self.page = context.new_page()
        self.requests = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        self.page.wait_for_selector("#fill-outcome.shiny-bound-output:not(.recalculating)", state="attached")
        self.seen = self.page.locator("#seen")
        self.tab = self.page.locator(".tab-pane.active")

    def upload(self, file):
        self.page.set_input_files("#file", file)
        expect(self.seen).to_contain_text(Path(file).name)

    def open(self, title):
        self.page.get_by_role("tab", name=title).click()

    def start(self):
        self.tab.locator(".run .btn-primary").click()

    def run(self):
        self.start()
        expect(self.tab.locator(".results, .failure")).to_be_visible()
        assert self.tab.locator(".failure").all_inner_texts() == []

    def download(self, label):
        with self.page.expect_download() as started:
            self.tab.get_by_role("link", name=label, exact=True).click()
        return started.value

    def commands(self):
        return self.tab.locator(".command").inner_text().splitlines()
