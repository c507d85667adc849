"""Publishing the dashboard, its picture, asv's site and the conformance page."""

import shutil
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path

from chunkmark.conformance import page as conformance_page
from chunkmark.errors import ChunkmarkError
from chunkmark.render import pages, vega
from chunkmark.results import export, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, asv_site, charts, curves, dating, headline
from chunkmark.site.curves import History
from chunkmark.site.machine_pages import MachinePages
from chunkmark.site.releases import Releases
from chunkmark.site.sources import BenchmarkSources
from chunkmark.site.staging import replacing
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import locked, naming, write_whole
from chunkmark.workspace import Workspace


def build(workspace: Workspace, warn: Callable[[str], None] = print, *, include_own: bool = False) -> Path:
    """Publish everything, and return the front page."""
    with locked(workspace.html):
        if build_pages(workspace, warn, include_own=include_own):
            asv_site.build(workspace, include_own=include_own)
        else:
            shutil.rmtree(workspace.html / "asv", ignore_errors=True)
        conformance_page.build(workspace)
    if not include_own and any(workspace.html.glob("profiles/*")):
        warn(f"{workspace.html / 'profiles'} holds your flame graphs: leave it out if you share the pages.")
    return workspace.html / "index.html"


def build_pages(
    workspace: Workspace, warn: Callable[[str], None] = print, *, include_own: bool = False
) -> Sequence[History]:
    """Write the dashboard. Everything is read first, so that a corrupt file leaves the last pages intact."""
    html, snapshots, stored = workspace.html, Snapshots(workspace), ResultsFolder(workspace.results, warn)
    releases = Releases(snapshots.all(), list(snapshots.requirements.since))
    every_result, every_finding = stored.read(), findings.read(workspace.results)
    results = [result for result in every_result if include_own or not result.network.url]
    found = every_finding if include_own else findings.read_shared(workspace.results)
    if own := len(every_result) - len(results) + len(every_finding) - len(found):
        warn(f"the pages leave out {own} of your own results and findings; --include-own shows them.")
    histories = curves.histories(results, {lock.identity for lock in releases.locks.values()})
    dated = dating.date_findings(found, releases, stored.benchmarks())
    sources = BenchmarkSources(workspace.benchmarks)
    machines = {history: MachinePages(history, histories, dated, releases, sources) for history in histories}
    with replacing(html / addresses.MACHINES) as staged:
        for history, machine in machines.items():
            (folder := staged / addresses.name(history)).mkdir()
            for name, text in machine.files():
                with naming(folder / name):
                    (folder / name).write_text(text, encoding="utf-8")
    for asset in (files("chunkmark.site") / "assets").iterdir():
        if not asset.name.startswith("."):
            write_whole(html / "assets" / asset.name, asset.read_text(encoding="utf-8"))
    write_whole(html / pages.CHART_LIBRARY, pages.chart_library())
    write_whole(html / addresses.CSV, export.as_csv(results))
    if histories:
        front = machines[histories[0]].views(root="", folder=f"{addresses.folder(histories[0])}/")
    else:
        front = pages.render("chunkmark.site", "front/empty.html", views="")
    write_whole(html / "index.html", front)
    _draw_picture(html / "curve.svg", histories, releases, warn)
    return histories


def _draw_picture(
    path: Path, histories: Sequence[History], releases: Releases, warn: Callable[[str], None]
) -> None:
    for history in histories:
        if panels := headline.picture_panels(history):
            try:
                return write_whole(path, vega.svg(charts.picture(history, panels, releases)))
            except ChunkmarkError as error:
                warn(f"{path.name} is left out: {error}")
                break
    return path.unlink(missing_ok=True)
