"""Where each page lies under html/. An address depends on names alone, so a shared link keeps working."""

import hashlib
import json
import re
import shlex
from collections.abc import Sequence
from datetime import date
from urllib.parse import quote, urlencode

from packaging.version import Version

from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.model.metrics import Metric
from chunkmark.model.network import DEFAULT_NETWORK, PLAIN
from chunkmark.model.workload import Workload
from chunkmark.site import words
from chunkmark.site.curves import History

MACHINES = "machines"
CSV = "results.csv"
STACKS = "stacks.html"
RECORDED = "recorded"
FEED = "feed.xml"
RELEASES = "releases"
RELEASE_INDEX = f"{RELEASES}/index.html"
RELEASES_BY_MONTH = f"{RELEASES}/months.html"
NO_RELEASE = f"{RELEASES}/other.html"


def _file_name(text: str) -> str:
    """A readable name that is safe in a path and a URL. A hash separates names that would look alike."""
    readable = re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")[:100]
    return f"{readable}-{hashlib.sha1(text.encode()).hexdigest()[:6]}"


def title(history: History) -> str:
    """The machine's name, and whatever else sets this history apart from the default one."""
    python = [] if history.python == DEFAULT_PYTHON else ["Python", history.python]
    is_second = history.is_beside_plain and history.network == DEFAULT_NETWORK
    network = ["--network", str(history.network.name)] if is_second else []
    return " ".join([history.machine, *python, *history.arguments, *network])


def name(history: History) -> str:
    """A history under `plain` has the address that it had as the default, and `region` has it otherwise."""
    text = title(history).removesuffix(f" --network {PLAIN}")
    return text if re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", text) else _file_name(text)


def folder(history: History) -> str:
    return f"{MACHINES}/{name(history)}"


def workload_page(label: str) -> str:
    """The file name of a workload's page, within its history's folder."""
    return f"{_file_name(label)}.html"


def workload_month(label: str, day: date | None, metric: Metric = "time") -> str:
    """A workload's page, opened at a month and a metric."""
    fragment = (words.month(day) if day else "") + ("" if metric == "time" else f"?metric={metric}")
    return workload_page(label) + (fragment and f"#{fragment}")


def release_page(package: str, version: Version) -> str:
    """As in releases/zarr-3.0.0.html."""
    text = f"{package}-{version}"
    return f"{RELEASES}/{text if re.fullmatch(r'[a-z0-9][a-z0-9_.-]*', text) else _file_name(text)}.html"


def blamed_releases(culprits: Sequence[PackageChange]) -> list[tuple[str, Version]]:
    """The releases whose pages show a change. What a commit or a step back did is no release's doing."""
    if any(one.is_commit or one.is_downgrade for one in culprits):
        return []
    return [(one.package, one.release) for one in culprits if one.release]


def finding_key(found: Finding) -> str:
    """A text that stays the same when the change is measured again, on any day or machine."""
    culprits = sorted(f"{one.package} {one.after} {one.is_downgrade}" for one in found.culprits)
    parts = [found.workload, found.metric, found.source, found.network.variables, found.verdict, culprits]
    return json.dumps(parts, sort_keys=True)


def anchor(key: str) -> str:
    return f"change-{hashlib.sha1(key.encode()).hexdigest()[:10]}"


def finding(found: Finding) -> str:
    """A finding's place on the page of its first culprit."""
    blamed = blamed_releases(found.culprits)
    return f"{release_page(*blamed[0]) if blamed else NO_RELEASE}#{anchor(finding_key(found))}"


def in_asv(workload: Workload, history: History, histories: Sequence[History]) -> str:
    """The URL of the same graph in asv's site.

    It sets every filter, or asv would mix machines and networks.
    """
    variables = sorted({name for other in histories for name in other.network.variables})
    # A local workload's curve may lie in the files of another network.
    network = next(iter(history.curves[workload.label].results.values())).network
    choices = zip(workload.benchmark["param_names"], workload.choice, strict=False)
    query = {
        "machine": history.machine,
        **{f"env-{name}": network.variables.get(name, "[none]") for name in variables},
        **({"with": shlex.join(history.extras) or "[none]"} if any(one.extras for one in histories) else {}),
        **{f"p-{name}": shown for name, shown in choices},
        "x-axis-scale": "date",
    }
    return f"asv/index.html#{quote(workload.name)}?{urlencode(query)}"
