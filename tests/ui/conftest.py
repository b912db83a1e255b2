import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000  # For a machine that is busy with other tests.


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browser(chromium):
    """Tabs that may raise no error, and may ask nothing of any other machine."""
    context, faults = chromium.new_context(), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda dialog: dialog.accept())
    own = ("http://127.0.0.1:", "data:", "blob:")
    context.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    yield context
    context.close()
    assert not faults
