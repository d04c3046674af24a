"""A reader of the report, in a browser."""

from contextlib import contextmanager
from urllib.parse import urlencode

import pandas as pd


class Reader:
    def __init__(self, page):
        self.page = page

    def open(self, site, view="", **values):
        self.page.goto("about:blank")
        self.page.goto(f"{site.as_uri()}#/{view}?{urlencode(values)}")
        self.page.wait_for_selector("h1")
        self._check()

    @contextmanager
    def next_view(self):
        """Waits until what is done inside has replaced the view."""
        self.page.evaluate("document.querySelector('h1').dataset.old = true")
        yield
        self.page.wait_for_selector("h1:not([data-old])")
        self._check()

    def follow(self, name, within="main"):
        with self.next_view():
            self.page.locator(within).get_by_role("link", name=name, exact=True).first.click()

    def press(self, key):
        with self.next_view():
            self.page.keyboard.press(key)

    def text(self, within="main"):
        return self.page.inner_text(within)

    def column(self, table, heading):
        return self.page.locator(f"#{table} td[data-label='{heading}']").all_text_contents()

    def download(self, button, within="main"):
        with self.page.expect_download() as download:
            self.page.locator(within).get_by_role("button", name=button).first.click()
        return download.value.path()

    def table(self, name):
        return pd.read_csv(self.download("Download", f"#{name}"), dtype={"Item": str, "Model": str})

    def _check(self):
        """Every view fits the screen, and no user's text has run."""
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.ran")
