"""What all our pages share: their frame, their stylesheet and the script that draws their charts."""

import functools
import re
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup

from chunkmark.render import vega
from chunkmark.system import cache
from chunkmark.system.files import write_whole

CHART_LIBRARY = "vega.js"  # beside a page that has charts and does not stand alone


def render(package: str, template: str, /, *, standalone: bool = False, **context: object) -> str:
    """Fill in a template that lies in `package` and extends base.html.

    A standalone page has no navigation and needs no other file.
    """
    return _templates(package).get_template(template).render(context, standalone=standalone)


@functools.cache
def _templates(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("chunkmark.render", "shared")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "chunkmark_version": version("chunkmark"),
        "shared_file": _shared_file,
        "chart_library": lambda: _inline(chart_library()),
        "chart_library_file": CHART_LIBRARY,
    }
    return templates


@functools.cache
def _shared_file(name: str) -> Markup:
    return _inline((files("chunkmark.render") / "shared" / name).read_text(encoding="utf-8"))


def chart_library() -> str:
    """Vega as one script. Bundling takes seconds, so the result is cached."""
    path = cache.folder("programs") / f"vega-{version('vl-convert-python')}.js"
    if not path.exists():
        write_whole(path, vega.bundle())
    return path.read_bytes().decode()


def _inline(code: str) -> Markup:
    """Our own script or stylesheet, escaped so that nothing in it ends its HTML element early."""
    return Markup(re.sub(r"(?i)<(?=/script|!--)", r"\\x3c", code))
