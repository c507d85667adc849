"""Publishing: the front page with all that it leads to, its picture, asv's site and the conformance page."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import vl_convert

from chunkmark.conformance import page as conformance_page
from chunkmark.render import pages
from chunkmark.results import export, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, asv_site, charts, curves, dating, headline
from chunkmark.site.curves import History
from chunkmark.site.machine_pages import MachinePages
from chunkmark.site.releases import Releases
from chunkmark.site.sources import Sources
from chunkmark.site.staging import replacing
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import locked, naming, write_whole
from chunkmark.workspace import Workspace


def build(workspace: Workspace) -> Path:
    """Returns the front page."""
    with locked(workspace.html):
        if build_pages(workspace):
            asv_site.build(workspace)
        conformance_page.build(workspace)
    return workspace.html / "index.html"


def build_pages(workspace: Workspace) -> Sequence[History]:
    """The front page's files. All is read first, so that a corrupt file leaves the last pages whole."""
    html, snapshots = workspace.html, Snapshots(workspace)
    releases = Releases(snapshots.all(), list(snapshots.requirements.since))
    cells = ResultsFolder(workspace.results).read()
    histories = curves.histories(cells, {lock.identity for lock in releases.locks.values()})
    dated = dating.date_findings(
        findings.read_shared(workspace.results), releases, ResultsFolder(workspace.results).benchmarks()
    )
    sources = Sources(workspace.benchmarks)
    machines = {history: MachinePages(history, histories, dated, releases, sources) for history in histories}
    with replacing(html / addresses.MACHINES) as staged:
        for history, machine in machines.items():
            (folder := staged / addresses.name(history)).mkdir()
            for name, text in machine.files():
                with naming(folder / name):
                    (folder / name).write_text(text, encoding="utf-8")
    for asset in (files("chunkmark.site") / "assets").iterdir():
        write_whole(html / "assets" / asset.name, asset.read_text(encoding="utf-8"))
    write_whole(html / pages.CHART_LIBRARY, pages.chart_library())
    write_whole(html / addresses.CSV, export.as_csv(cells))
    if histories:
        front = machines[histories[0]].views(root="", folder=f"{addresses.folder(histories[0])}/")
    else:
        front = pages.render("chunkmark.site", "front/empty.html", views="")
    write_whole(html / "index.html", front)
    _draw_picture(html / "curve.svg", histories, releases)
    return histories


def _draw_picture(path: Path, histories: Sequence[History], releases: Releases) -> None:
    for history in histories:
        if panels := headline.picture_panels(history):
            figure = charts.picture(history, panels, releases)
            return write_whole(path, vl_convert.vegalite_to_svg(figure))
    return path.unlink(missing_ok=True)
