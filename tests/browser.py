"""A real browser for tests of pages. `pytest_plugins = ["browser"]` gives a module the fixture `browser`.

That is Firefox. A few central tests use `each_browser` instead, and so run in Chromium too.

Such a test fails if a page wrote an error or a warning to the console, missed one of its files, or asked for
anything outside its own folder or site.

PYTEST_DONT_REWRITE: tests also import this module.
"""

import os
import secrets
import shutil
import socket
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urljoin

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.bidi.common import command_builder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from chunkmark.storage.server import LOOPBACK
from chunkmark.system import programs

DESKTOP, PHONE = (1280, 900), (360, 740)
# Firefox needs these libraries on Linux only. On macOS it uses the system's frameworks.
_LINUX_LIBRARIES = ("gtk3", "alsa-lib", "dbus", "xorg-libxtst")
_PACKAGES = ("firefox", "geckodriver", *(_LINUX_LIBRARIES if sys.platform == "linux" else ()))
_CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage"""
# Vega-Lite says this of every chart that fits its container and has a row for each category.
_HARMLESS = 'WARN Dropping "fit-y" because spec has discrete height.'
_UNFINISHED = ".chart:not(.drawn, [hidden] *), [aria-busy=true]"
_STARTED = pytest.StashKey()
# A script, stylesheet or picture that fails to load reports that to its element, not to the console.
_REPORT_MISSING = """() => addEventListener("error", ({ target }) => {
  if (target !== window) console.error(`missing: ${target.src || target.href}`);
}, true)"""


class _Event:
    """An event of the WebDriver BiDi protocol, in the form that Selenium expects. Its data stays a dict."""

    def __init__(self, name):
        self.event_class = name

    def from_json(self, params):
        return params


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self._console, self._requests, self._places = [], [], set()
        self._context = driver.current_window_handle
        self._connection = driver.script._conn
        for name, seen in (("log.entryAdded", self._console), ("network.beforeRequestSent", self._requests)):
            self._connection.add_callback(_Event(name), seen.append)
            self._ask("session.subscribe", events=[name])
        self._ask("script.addPreloadScript", functionDeclaration=_REPORT_MISSING)

    def _ask(self, method, **params):
        return self._connection.execute(command_builder(method, params))

    def open(self, page, fragment="", *, size=DESKTOP, dark=False):
        """Load a file or a URL afresh, and wait for its charts."""
        url = page.resolve().as_uri() if isinstance(page, Path) else page
        self._places.add(urljoin(url, "."))
        self.driver.get("about:blank")
        self.resize(size)
        self.set_dark(dark)
        self.driver.get(url + fragment)
        self.settle()
        return self

    @contextmanager
    def leaving(self):
        """Wrap a step that leads to another page. This waits for it, so that no check sees the old page."""
        marker = secrets.token_hex(8)
        self.run("window.left = arguments[0]", marker)
        yield
        # Between two pages, Firefox may hold an empty document for a moment, and calls that complete too.
        arrived = """return window.left !== arguments[0] && location.href !== "about:blank"
            && document.readyState === 'complete'"""
        self.wait(lambda: self.run(arrived, marker), "the next page")
        self.settle()

    def resize(self, size):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self._ask("browsingContext.setViewport", context=self._context, viewport=viewport)

    def set_dark(self, dark):
        """Set the browser's preference for a dark or light colour scheme."""
        with self.driver.context(self.driver.CONTEXT_CHROME):
            preference = "layout.css.prefers-color-scheme.content-override"
            self.run("Services.prefs.setIntPref(...arguments)", preference, 0 if dark else 1)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def pointer(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def tap(self, element, *, beside=(0, 0)):
        """Touch an element with a finger, or miss its middle by so many pixels."""
        self.run("arguments[0].scrollIntoView({ block: 'center' })", element)
        actions = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=0)
        actions.pointer_action.move_to(element, *beside).pointer_down().pointer_up()
        actions.perform()

    def wait(self, condition, what="the page"):
        return WebDriverWait(self.driver, 60, 0.05).until(
            lambda _: condition(), f"gave up waiting for {what}"
        )

    def settle(self):
        self.wait(lambda: not self.all(_UNFINISHED) or self._errors(), "charts")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        """The first match, once there is one."""
        return self.wait(lambda: self.all(selector), selector)[0]

    def texts(self, selector):
        """The text of each visible match, with runs of white space collapsed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map((node) => node.innerText ?? node.textContent)"""
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def scrolls_sideways(self):
        return self.run("const page = document.documentElement; return page.scrollWidth > page.clientWidth")

    def screenshot(self, path, *, whole=True):
        save = self.driver.save_full_page_screenshot if whole else self.driver.save_screenshot
        assert save(str(path))

    def _errors(self):
        texts = (entry["text"] for entry in self._console if entry["level"] in ("error", "warn"))
        return [text for text in texts if text != _HARMLESS]

    def problems(self):
        """Console errors and outside requests since the last call."""
        marker = secrets.token_hex(8)  # arrives after every earlier event
        self.run("console.info(arguments[0])", marker)
        self.wait(lambda: any(entry["text"] == marker for entry in self._console), "the console")
        urls = [event["request"]["url"] for event in self._requests]
        outside = [url for url in urls if not url.startswith(("data:", "blob:", *self._places))]
        found = [*(f"console: {text}" for text in self._errors()), *(f"outside: {url}" for url in outside)]
        self._console.clear()
        self._requests.clear()
        return found


class Chromium(Browser):
    def set_dark(self, dark):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})


@contextmanager
def served(folder):
    """The URL of a folder, on loopback."""
    with ThreadingHTTPServer((LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def firefox(home):
    prefix = programs.prefix(*_PACKAGES)
    options = webdriver.FirefoxOptions()
    options.binary_location = str(next(prefix.glob("bin/Firefox*/**/firefox")))
    options.enable_bidi = True
    options.add_argument("--headless")
    # With the driver's path given, Selenium Manager is never run.
    service = webdriver.FirefoxService(
        executable_path=str(prefix / "bin/geckodriver"),
        service_args=["--allow-system-access"],
        env=os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib"), "HOME": str(home)},
    )
    with closing(socket.socket()) as dead_end:
        # All traffic except loopback goes to a port that refuses it, so nothing can reach the internet.
        dead_end.bind((LOOPBACK, 0))
        preferences = {"proxy.type": 1, "proxy.failover_direct": False, "proxy.allow_bypass": False}
        for scheme in ("http", "ssl"):
            preferences |= {f"proxy.{scheme}": LOOPBACK, f"proxy.{scheme}_port": dead_end.getsockname()[1]}
        for name, value in (preferences | {"dns.disabled": True}).items():
            options.set_preference(f"network.{name}", value)
        with webdriver.Firefox(options, service) as driver:
            yield Browser(driver)


@contextmanager
def chromium(home):
    """conda-forge has no Chromium, so this is the system's. `scripts/test` installs it where it can."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    driver_program = shutil.which("chromedriver")
    if not (program and driver_program):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(
            "Chromium or chromedriver is not on the PATH. Debian's packages are chromium and chromium-driver."
        )
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.enable_bidi = True
    service = webdriver.ChromeService(executable_path=driver_program, env=os.environ | {"HOME": str(home)})
    with closing(socket.socket()) as dead_end:
        dead_end.bind((LOOPBACK, 0))  # as for Firefox
        for flag in (
            *_CHROMIUM_FLAGS.split(),
            f"--user-data-dir={home / 'profile'}",
            f"--proxy-server={LOOPBACK}:{dead_end.getsockname()[1]}",
            f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
            *["--no-sandbox"] * (os.geteuid() == 0),  # Chromium has no sandbox for root
        ):
            options.add_argument(flag)
        with webdriver.Chrome(options, service) as driver:
            yield Chromium(driver)


def _checked(start, config, tmp_path_factory):
    """Each browser starts once per process, however many modules import its fixture."""
    started = config.stash.setdefault(_STARTED, {})
    if start not in started:
        stack = ExitStack()
        config.add_cleanup(stack.close)
        started[start] = stack.enter_context(start(tmp_path_factory.mktemp(start.__name__)))
    yield started[start]
    if problems := started[start].problems():
        pytest.fail("\n".join(problems))


@pytest.fixture
def browser(pytestconfig, tmp_path_factory):
    yield from _checked(firefox, pytestconfig, tmp_path_factory)


@pytest.fixture(params=[firefox, chromium])
def each_browser(request, pytestconfig, tmp_path_factory):
    yield from _checked(request.param, pytestconfig, tmp_path_factory)
