"""Building asv's own site, also for a workspace that has no `asv.conf.json`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout

from asv import util
from asv.commands.publish import Publish
from asv.config import Config

import chunkmark.asv_plugin  # noqa: F401  (asv finds its classes once they exist)
from chunkmark.errors import ChunkmarkError
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses
from chunkmark.site.staging import replacing
from chunkmark.system import cache
from chunkmark.workspace import CONFIG, Workspace


def build(workspace: Workspace, warn: Callable[[str], None], *, include_own: bool) -> None:
    """asv empties its output folder first, so it builds in a new one, and the last site survives
    a failure.
    """
    try:
        with (
            replacing(workspace.html / "asv") as staged,
            cache.scratch() as results,
            redirect_stdout(sys.stderr),
        ):
            ResultsFolder(workspace.results).copy_for_asv(results, include_own=include_own)
            conf = Config.load(str(workspace.suite / CONFIG))
            conf.repo, conf.results_dir = str(workspace.root / "envs"), str(results)
            conf.html_dir, conf.warn = str(staged), warn
            conf.causes = f"../{addresses.RELEASES_BY_MONTH}"
            Publish.run(conf)
    except util.UserError as error:
        raise ChunkmarkError(str(error)) from None
