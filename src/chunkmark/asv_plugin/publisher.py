"""Making asv's site work offline, and show dates both along the axis and in place of commit hashes."""

import shutil
from pathlib import Path
from typing import Any

import jinja2
from asv.console import log
from asv.publishing import OutputPublisher

from chunkmark.asv_plugin import libraries
from chunkmark.asv_plugin.repo import SnapshotRepo
from chunkmark.errors import ChunkmarkError

_HERE = Path(__file__).parent
_LACKING = (
    "asv's site has no copies of jQuery, Flot, Bootstrap and its other libraries, so it works only in a "
    "browser that can reach the internet. Publish again with a network to add them."
)


class DatedSite(OutputPublisher):
    name = "locks"
    button_label = "Locks"
    description = "The packages of each snapshot"
    order = 10

    @classmethod
    def publish(cls, conf: Any, repo: Any, benchmarks: Any, graphs: Any, revisions: Any) -> None:
        if not isinstance(repo, SnapshotRepo):
            return
        site = Path(conf.html_dir)
        shutil.copyfile(_HERE / "dates.js", site / "dates.js")
        page = (site / "index.html").read_text(encoding="utf-8")
        page = page.replace("</head>", '<script src="dates.js"></script></head>')
        try:
            page = libraries.copy_into(site, page)
        except ChunkmarkError as error:
            # `chunkmark publish` adds `warn` and `causes` to the configuration, and stock asv does not.
            getattr(conf, "warn", log.warning)(f"{_LACKING} The cause: {error}")
            apology = (site / "error.html").read_text(encoding="utf-8")
            apology = apology.replace("</body>", f"<p>{_LACKING}</p></body>")
            (site / "error.html").write_text(apology, encoding="utf-8")
        (site / "index.html").write_text(page, encoding="utf-8")
        template = jinja2.Template((_HERE / "locks.html").read_text(encoding="utf-8"), autoescape=True)
        locks = template.render(locks=list(repo.locks.values()), causes=getattr(conf, "causes", None))
        (site / "locks.html").write_text(locks, encoding="utf-8")
