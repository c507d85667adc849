"""asv's own site, for a workspace that may have no `asv.conf.json`."""

import shutil
import sys
from contextlib import redirect_stdout

from asv import util
from asv.commands.publish import Publish
from asv.config import Config

import chunkmark.asv_plugin  # noqa: F401  (asv finds its classes once they exist)
from chunkmark.errors import ChunkmarkError
from chunkmark.workspace import CONFIG, Workspace


def build(workspace: Workspace) -> None:
    """asv wipes its folder first, so it builds beside the last site, which stays if that fails."""
    site, staged = workspace.html / "asv", workspace.html / ".asv.staged"
    try:
        conf = Config.load(str(workspace.suite / CONFIG))
        conf.repo, conf.results_dir = str(workspace.root / "envs"), str(workspace.results)
        conf.html_dir = str(staged)
        with redirect_stdout(sys.stderr):
            Publish.run(conf)
        shutil.rmtree(site, ignore_errors=True)
        staged.rename(site)
    except util.UserError as error:
        raise ChunkmarkError(str(error)) from None
    finally:
        shutil.rmtree(staged, ignore_errors=True)
