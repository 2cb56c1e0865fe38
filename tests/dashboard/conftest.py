import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from tests.dashboard.visits import Visit
from tests.stored import desk, postgres

__all__ = ["desk", "postgres"]

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def visit(desk):
    """Opens the dashboard in this process, with no worker. Keywords are settings."""

    def begin(rights="submit", **settings):
        return Visit(replace(desk, settings=desk.settings.model_copy(update=settings)), rights)

    return begin


# Playwright keeps an event loop running in this thread, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert found, "Chromium is missing: run scripts/install-test-programs.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)
