"""This machine: its name, its description for asv, and the conditions under which it measures."""

import os
import platform
import re

from asv.machine import Machine

from chunkmark.errors import InputError
from chunkmark.model.conditions import Conditions
from chunkmark.model.network import Network

REFERENCE = "reference"


def default_name() -> str:
    """The host's name, as in plain asv, unless that is `reference`, the name of the recorded history."""
    name = re.sub(r"[^A-Za-z0-9._-]", "-", platform.node()).strip("._-")[:64]
    return name if name.lower() not in ("", REFERENCE) else "local"


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name) or name.lower().endswith(".json"):
        raise InputError(
            f"{name!r} cannot name a machine's folder: use up to 64 letters, digits, '.', '_' and '-'."
        )
    return name


def description(name: str) -> dict[str, str]:
    """What asv keeps in `machine.json`."""
    return dict(Machine.get_defaults(), machine=name, cpu=_cpu())


def in_words(network: Network) -> str:
    here = conditions(network)
    return f"{here.cores} cores of {here.cpu}; S3: {network}"


def _cpu() -> str:
    return str(Machine.get_defaults()["cpu"] or platform.machine())


def conditions(network: Network) -> Conditions:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Conditions(_cpu(), usable or 1, network.latency_ms, network.bandwidth_mbps)
