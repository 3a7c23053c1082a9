from contextlib import closing

import pytest
from harness import program
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium)) as browser:
        yield browser
