"""Where each page lies under html/. An address depends on names alone, so a shared link keeps working."""

import hashlib
import re
import shlex
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.model.network import DEFAULT_NETWORK, PLAIN
from chunkmark.model.workload import Workload
from chunkmark.site.curves import History

MACHINES = "machines"
CSV = "results.csv"
STACKS = "stacks.html"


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
