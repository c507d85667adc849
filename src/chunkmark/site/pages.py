"""What all our pages share: their frame, their stylesheet and the script that draws their charts."""

import re
from functools import cache
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup

CHART_LIBRARY = "vega.js"  # beside a page that has charts and does not stand alone


def render(package: str, template: str, /, *, standalone: bool = False, **context: object) -> str:
    """Fill in a template that lies in `package` and extends base.html.

    A standalone page has no navigation and needs no other file.
    """
    loaders = [jinja2.PackageLoader(package, "."), jinja2.PackageLoader("chunkmark.site", "shared")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "standalone": standalone,
        "template_name": template,
        "chunkmark_version": version("chunkmark"),
        "shared_file": lambda name: _inline((files("chunkmark.site") / "shared" / name).read_text("utf-8")),
        "chart_library": lambda: _inline(chart_library()),
        "chart_library_file": CHART_LIBRARY,
    }
    return templates.get_template(template).render(context)


def vega_lite_version() -> str:
    """The one that Altair writes, as vl-convert names it."""
    import altair  # takes a second, and not every page has charts

    return "_".join(altair.SCHEMA_VERSION.split(".")[:2])


@cache
def chart_library() -> str:
    import vl_convert

    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vega_lite_version())


def _inline(code: str) -> Markup:
    """Our own script or stylesheet, with nothing that would end its element early."""
    return Markup(re.sub(r"(?i)<(?=/script|!--)", r"\\x3c", code))
