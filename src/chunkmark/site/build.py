"""Publishing the dashboard, its picture, the pages of releases, asv's site and the conformance page."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from chunkmark.conformance import page as conformance_page
from chunkmark.errors import ChunkmarkError
from chunkmark.render import pages, vega
from chunkmark.results import export
from chunkmark.site import addresses, asv_site, charts, headline, recorded_pages, selection, table, words
from chunkmark.site.curves import History
from chunkmark.site.machine_pages import MachinePages
from chunkmark.site.release_pages.pages import ReleasePages
from chunkmark.site.selection import Shown, ShownHistory
from chunkmark.site.sources import BenchmarkSources
from chunkmark.site.staging import replacing
from chunkmark.system.files import locked, naming, write_whole
from chunkmark.workspace import Workspace


def build_all(
    workspace: Workspace, warn: Callable[[str], None], *, include_own: bool, with_recorded: bool = True
) -> list[Path]:
    """Publish a workspace and, in a checkout, the user's own curves apart from it.

    The history that a wheel carries stands in for an empty workspace, and otherwise gets pages of its own.
    Returns the workspace's front pages.
    """
    beside = workspace.html / addresses.RECORDED
    recorded = workspace.recorded(workspace.html if workspace.is_empty else beside) if with_recorded else None
    has_recorded = bool(recorded and recorded.html == beside)
    if recorded and not has_recorded:
        workspace = recorded
    shown = {one: Shown(one, warn, include_own=include_own) for one in workspace.with_own}
    for warning in selection.warnings(list(shown.values())):
        warn(warning)
    if recorded and has_recorded:
        recorded_pages.keep_current(beside, partial(build, recorded), warn)
    else:
        recorded_pages.remove(beside)
    return [_build(one, shown[one], warn, has_recorded=has_recorded) for one in shown]


def build(workspace: Workspace, warn: Callable[[str], None] = print, *, include_own: bool = False) -> Path:
    """Publish all that the workspace itself holds, and return the front page."""
    return build_all(workspace, warn, include_own=include_own, with_recorded=False)[0]


def _build(workspace: Workspace, shown: Shown, warn: Callable[[str], None], *, has_recorded: bool) -> Path:
    with locked(workspace.html):
        if _write_pages(workspace, shown, warn, has_recorded=has_recorded):
            asv_site.build(workspace, warn, include_own=shown.include_own)
        else:
            shutil.rmtree(workspace.html / "asv", ignore_errors=True)
        conformance_page.build(workspace)
    if not shown.include_own and any(workspace.html.glob("profiles/*")):
        warn(f"{workspace.html / 'profiles'} holds your flame graphs: leave it out if you share the pages.")
    return workspace.html / "index.html"


def build_pages(
    workspace: Workspace, warn: Callable[[str], None] = print, *, include_own: bool = False
) -> Sequence[History]:
    """Write the dashboard alone."""
    return _write_pages(workspace, Shown(workspace, warn, include_own=include_own), warn)


def _write_pages(
    workspace: Workspace, shown: Shown, warn: Callable[[str], None], *, has_recorded: bool = False
) -> Sequence[History]:
    html, sources, has_stacks = (
        workspace.html,
        BenchmarkSources(workspace.benchmarks),
        bool(shown.stack_results),
    )
    histories = [one.history for one in shown.histories]
    machines = {
        one.history: MachinePages(
            one.history, histories, one.findings, one.releases, sources, has_stacks, shown.newer_counts
        )
        for one in shown.histories
    }
    with replacing(html / addresses.MACHINES) as staged:
        for history, machine in machines.items():
            (folder := staged / addresses.name(history)).mkdir()
            for name, text in machine.files():
                with naming(folder / name):
                    (folder / name).write_text(text, encoding="utf-8")
    changes = {history: machine.changes for history, machine in machines.items()}
    _write_releases(html, ReleasePages(shown, changes, sources))
    for asset in (files("chunkmark.site") / "assets").iterdir():
        if not asset.name.startswith("."):
            write_whole(html / "assets" / asset.name, asset.read_text(encoding="utf-8"))
    write_whole(html / pages.CHART_LIBRARY, pages.chart_library())
    write_whole(html / addresses.CSV, export.as_csv(shown.results))
    if has_stacks:
        context: dict[str, Any] = {"results": shown.stack_results, "words": words, "message": table.message}
        write_whole(
            html / addresses.STACKS,
            pages.render("chunkmark.site", "front/stacks.html", views="index.html", **context),
        )
    else:
        (html / addresses.STACKS).unlink(missing_ok=True)
    if histories:
        front = machines[histories[0]].views(
            root="", folder=f"{addresses.folder(histories[0])}/", has_recorded=has_recorded
        )
    else:
        front = pages.render(
            "chunkmark.site", "front/empty.html", views="", has_stacks=has_stacks, has_recorded=has_recorded
        )
    write_whole(html / "index.html", front)
    _draw_picture(html / "curve.svg", shown.histories, warn)
    return histories


def _write_releases(html: Path, releases: ReleasePages) -> None:
    with replacing(html / addresses.RELEASES) as staged:
        for address, text in releases.files():
            with naming(path := staged / Path(address).name):
                path.write_text(text, encoding="utf-8")
    if releases.feed:
        write_whole(html / addresses.FEED, releases.feed)
    else:
        (html / addresses.FEED).unlink(missing_ok=True)


def _draw_picture(path: Path, histories: Sequence[ShownHistory], warn: Callable[[str], None]) -> None:
    for one in histories:
        if panels := headline.picture_panels(one.history):
            try:
                return write_whole(path, vega.svg(charts.picture(one.history, panels, one.releases)))
            except ChunkmarkError as error:
                warn(f"{path.name} is left out: {error}")
                break
    return path.unlink(missing_ok=True)
