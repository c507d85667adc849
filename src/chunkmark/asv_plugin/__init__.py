"""The asv plugin, which presents snapshots to asv as the commits of a repository.

asv imports this package because `asv.conf.json` names it, and finds the classes by their base classes.
"""

import argparse

from asv import util
from asv.machine import Machine, MachineCollection

from chunkmark.asv_plugin.commits import CommitEnvironment
from chunkmark.asv_plugin.environment import SnapshotEnvironment
from chunkmark.asv_plugin.publisher import DatedSite
from chunkmark.asv_plugin.repo import SnapshotRepo
from chunkmark.runner import machine

__all__ = ["CommitEnvironment", "DatedSite", "SnapshotEnvironment", "SnapshotRepo", "setup"]


def setup() -> None:
    """Register this machine, so that asv's first run asks no questions, and refuse asv's fork server."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--machine")
    parser.add_argument("--launch-method")
    options = parser.parse_known_args()[0]
    if options.launch_method == "forkserver":
        raise util.UserError("forking turns Blosc's threads off and falsifies decode times: use spawn.")
    Machine.hardcoded_machine_name = machine.default_name()
    for name in filter(None, (machine.default_name(), options.machine)):
        try:
            MachineCollection.load(name)  # asv also accepts a sole stored machine of another name
        except util.UserError:
            MachineCollection.save(name, machine.description(name))
