"""The frame that all pages share, and the browser's own checks, which must be able to fail."""

import pytest
from browser import PHONE, served

from chunkmark.render import pages

pytest_plugins = ["browser"]

HOSTILE = "</script><img src=x onerror=console.error('ran')>"
TEMPLATE = """{% extends "base.html" %}
{% block content %}<h1>{{ name }}</h1>{% if spec %}{{ chart(spec, name) }}{% endif %}{% endblock %}"""
SPEC = {
    "data": {"values": [{"name": HOSTILE, "value": 1}]},
    "mark": "bar",
    "width": "container",
    "encoding": {"x": {"field": "value", "type": "quantitative"}, "y": {"field": "name"}},
}


@pytest.fixture
def render(tmp_path, monkeypatch):
    (package := tmp_path / "a_feature").mkdir()
    (package / "__init__.py").touch()
    (package / "page.html").write_text(TEMPLATE)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda **context: pages.render("a_feature", "page.html", name=HOSTILE, **context)


def test_a_standalone_page_draws_in_both_themes_from_one_file(render, tmp_path, each_browser):
    browser = each_browser
    (page := tmp_path / "alone.html").write_text(render(standalone=True, spec=SPEC))
    browser.open(page, size=PHONE)
    assert browser.texts("h1") == [HOSTILE]
    assert len(browser.all(".chart .mark-rect path")) == 1
    assert not browser.all("nav") and not browser.scrolls_sideways()
    label = "return document.querySelector('.role-axis-label text')?.getAttribute('fill')"
    light = browser.run(label)
    browser.set_dark(True)
    browser.wait(lambda: browser.run(label) not in (None, light), "the dark theme")


def test_only_a_page_with_charts_loads_their_library(render):
    assert pages.CHART_LIBRARY in render(spec=SPEC)
    assert pages.CHART_LIBRARY not in render(spec=None)
    assert 'href="index.html#changes"' in render(spec=None)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("<script>console.error('said')</script>", "console: said"),
        ("<script>absent()</script>", "console: ReferenceError: absent is not defined"),
        ("<script>Promise.reject(new Error('late'))</script>", "console: Error: late"),
        ("<script src='absent.js'></script>", "console: missing: file://"),
        ("<script src='{elsewhere}empty.js'></script>", "outside: {elsewhere}empty.js"),
    ],
)
def test_the_browser_notices_a_fault(tmp_path, each_browser, body, problem):
    browser = each_browser
    (tmp_path / "empty.js").touch()
    with served(tmp_path) as elsewhere:
        (page := tmp_path / "page.html").write_text("<!doctype html>" + body.format(elsewhere=elsewhere))
        browser.open(page)
        (found,) = browser.wait(browser.problems, "the problem")
    assert found.startswith(problem.format(elsewhere=elsewhere))


def test_the_browser_notices_sideways_scroll(tmp_path, browser):
    (page := tmp_path / "page.html").write_text("<!doctype html><p style='width: 400px'>wide")
    assert browser.open(page, size=PHONE).scrolls_sideways()
    assert not browser.open(page).scrolls_sideways()
