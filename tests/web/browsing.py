"""A server that tests can stop and start, and a user's hands."""

import math
import socket
import threading
import time

import uvicorn
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lesionlab.web.app import create_app


class Server:
    """Keeps its port through a restart."""

    port = 0

    def __init__(self, *models, **options):
        self.start(*models, **options)

    def start(self, *models, **options):
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(create_app(models, **options), log_config=None, lifespan="off")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        while not self._server.started:
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def settled(page):
    expect(page.locator(".view[aria-busy=true]")).to_have_count(0)


def measured(page, name):
    return page.locator(".measures tr:visible", has_text=name).locator("td").last


def area(page):
    settled(page)
    return float(measured(page, "Area").inner_text().split()[-2].replace(",", ""))


def on_screen(page, points):
    """Where points in the image's pixels are now."""
    page.locator(".stage svg").scroll_into_view_if_needed()
    return page.locator(".stage svg").evaluate(
        """(svg, points) => points
            .map(([x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))
            .map(({ x, y }) => [x, y])""",
        [list(point) for point in points],
    )


def drag(page, *points, **press):
    first, *rest = on_screen(page, points)
    page.mouse.move(*first)
    page.mouse.down(**press)
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up(**press)


def touch(page, *moments):
    """Each moment gives the place of every finger, in the image's pixels at the start."""
    places = [on_screen(page, fingers) for fingers in moments]
    screen = page.context.new_cdp_session(page)
    for number, fingers in enumerate([*places, []]):
        kind = "touchStart" if not number else "touchMove" if fingers else "touchEnd"
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def circle(radius, turns=1.0, centre=(300, 225), corners=32):
    angles = [2 * math.pi * step / corners for step in range(round(corners * turns) + 1)]
    return [(centre[0] + radius * math.cos(a), centre[1] + radius * math.sin(a)) for a in angles]


def view_box(page):
    return [float(value) for value in page.locator(".stage svg").get_attribute("viewBox").split()]


def download(page, kind, folder):
    with page.expect_download() as started:
        page.click(f"[data-download={kind}]")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def serious_findings(page):
    return [
        (finding["id"], [node["target"] for node in finding["nodes"]])
        for finding in Axe().run(page).response["violations"]
        if finding["impact"] in ("serious", "critical")
    ]
