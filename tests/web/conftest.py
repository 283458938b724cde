import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from web.browsing import Server

import lesionlab as ll

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def bundled():
    return ll.load_model()


@pytest.fixture(scope="session")
def svm(svm_file):
    return ll.load_model(svm_file)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def serve():
    """Starts a server of the test's own."""
    servers = []

    def start(*models, **options):
        servers.append(Server(*models, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def visit(browser):
    """Opens the page. A script error, or a request to anywhere else, fails the test."""
    pages, problems = [], []

    def open_page(server, width=1300, height=1000, **options):
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": height}, **options)
        )
        own = (server.address, "data:", "blob:")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(server.address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
