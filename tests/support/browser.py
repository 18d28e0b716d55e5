"""A real browser without a network."""

import shutil
from contextlib import contextmanager

import pytest

# Detects a hang, not slowness: the browser shares its cores with the other workers' renders.
TIMEOUT_MILLISECONDS = 120_000


@contextmanager
def open_page(problems, width=390):
    """Each request to the network, failed request and script error is appended to `problems`."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.route(lambda url: not url.startswith(("file:", "http://127.0.0.1:")), lambda route: route.abort())
        page.on("request", lambda request: request.url.startswith("https") and problems.append(request.url))
        page.on("response", lambda response: response.status >= 400 and problems.append(response.url))
        page.on("requestfailed", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        yield page
