"""Headless Chromium from PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1240, "height": 800}


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "the tests need Chromium: apt-get install chromium"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=FLAGS) as browser,
    ):
        yield browser


@contextmanager
def visit(browser, url, viewport=DESKTOP, clock=False, **options):
    """A page that has been drawn. Any error in it, or a request to another address, fails the visit."""
    faults = []
    with browser.new_context(viewport=viewport, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        if clock:
            page.clock.install()
        page.goto(url)
        assert not faults
        page.wait_for_selector("#graph .canvas > *")
        yield page
    assert not faults


def overflows(page):
    """Whether the page is wider than the screen."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
