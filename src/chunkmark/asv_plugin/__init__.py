"""Snapshots as asv's history. asv finds the classes by their ancestry, once `asv.conf.json` names us."""

import argparse
from pathlib import Path

from asv import util
from asv.machine import Machine, MachineCollection

from chunkmark.asv_plugin.environment import SnapshotEnvironment
from chunkmark.asv_plugin.publisher import DatedSite
from chunkmark.asv_plugin.repo import SnapshotRepo
from chunkmark.measure import machine

__all__ = ["DatedSite", "SnapshotEnvironment", "SnapshotRepo", "setup"]


def setup() -> None:
    """Describe this machine, so that asv's first run asks no questions."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--machine")
    chosen = parser.parse_known_args()[0].machine
    Machine.hardcoded_machine_name = machine.default_name()
    path = MachineCollection.get_machine_file_path()
    known = util.load_json(path, MachineCollection.api_version) if Path(path).exists() else {}
    if (name := chosen or machine.default_name()) not in known:
        MachineCollection.save(name, machine.description(name))
