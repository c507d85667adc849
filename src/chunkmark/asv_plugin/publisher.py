"""Making asv's site show dates, both along the axis and in place of commit hashes."""

import shutil
from pathlib import Path
from typing import Any

import jinja2
from asv.publishing import OutputPublisher

from chunkmark.asv_plugin.repo import SnapshotRepo

_HERE = Path(__file__).parent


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
        (site / "index.html").write_text(page, encoding="utf-8")
        template = jinja2.Template((_HERE / "locks.html").read_text(encoding="utf-8"), autoescape=True)
        (site / "locks.html").write_text(template.render(locks=list(repo.locks.values())), encoding="utf-8")
