"""Publishing: the front page, its picture, and asv's site."""

from pathlib import Path

import altair as alt
import jinja2
import vl_convert

from chunkmark.files import locked, write_whole
from chunkmark.measure.results import ResultsFolder
from chunkmark.site import asv_site, charts, curves
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

_VEGA_LITE = "_".join(alt.SCHEMA_VERSION.split(".")[:2])
_EXPOSE = "window.vegaEmbed = vegaEmbed;"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("chunkmark.site", "."), autoescape=True, undefined=jinja2.StrictUndefined
)


def build(workspace: Workspace) -> Path:
    """Returns the front page."""
    cells = ResultsFolder(workspace.results).cells()
    locks = {lock.identity: lock for lock in Snapshots(workspace).all()}
    sections = curves.sections(cells)
    page = workspace.html / "index.html"
    with locked(workspace.html):
        if cells:
            asv_site.build(workspace)
        specs = [
            [
                charts.panel_chart(section, panel, members, locks).properties(width="container").to_dict()
                for panel, members in section.panels
            ]
            for section in sections
        ]
        write_whole(workspace.html / "vega.js", vl_convert.javascript_bundle(_EXPOSE, _VEGA_LITE))
        write_whole(page, _TEMPLATES.get_template("index.html").render(sections=sections, specs=specs))
        if leading := next((section for section in sections if section.panels), None):
            figure = charts.picture(leading, locks).to_dict()
            write_whole(
                workspace.html / "curve.svg", vl_convert.vegalite_to_svg(figure, vl_version=_VEGA_LITE)
            )
    return page
