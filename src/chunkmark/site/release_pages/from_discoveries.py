"""The entries of the changes that `discover` has recorded."""

import json
import shlex
from collections.abc import Iterable

from chunkmark.discover.discovery import reproducer_of
from chunkmark.discover.probe import GENERATOR
from chunkmark.model.finding import as_release
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.results.discoveries import Change, Discovery
from chunkmark.site import words
from chunkmark.site.release_pages import scripts
from chunkmark.site.release_pages.entry import (
    ERROR,
    NOT_CHECKED,
    WRONG_VALUES,
    Entry,
    Kind,
    Release,
    Standing,
    cause,
    named,
    releases_of,
)
from chunkmark.site.releases import Releases

_DESCRIPTIONS = {str(metric): description for metric, description in METRICS.items()}


def release_of(found: Discovery) -> Release | None:
    """The later release, if the stacks' names differ only in one package's, as in 2025-08+zarr==3.1.2."""
    (old_base, _, old), (new_base, _, new) = (name.rpartition("==") for name in (found.before, found.after))
    before, after = as_release(old), as_release(new)
    if not (old_base and old_base == new_base and before and after and before < after):
        return None
    return Release(new_base.rpartition("+")[2], after)


def entries(discoveries: Iterable[Discovery], releases: Releases) -> list[Entry]:
    """Failures come first, and then the changes that cost or save most.

    Where two discoveries trace the same change to the same culprits, the one with more probes is shown.
    """
    chosen = {
        _key(change, found): (change, found)
        for found in sorted(discoveries, key=lambda found: found.probes)
        for change in found.changes
    }
    ranked = sorted(chosen.values(), key=lambda pair: pair[0].rank)
    return [_entry(change, found, releases) for change, found in ranked]


def _key(change: Change, found: Discovery) -> str:
    """It names the release rather than the stacks, so a later search for the culprit does not change it."""
    origin = named(change.culprits) or str(release_of(found) or f"{found.before} {found.after}")
    return json.dumps(["discover", origin, change.title, change.metric, change.verdict])


def _entry(change: Change, found: Discovery, releases: Releases) -> Entry:
    release = release_of(found)
    kind: Kind = change.verdict
    if change.metric == "error" or change.metric == "values" or change.before is None or change.after is None:
        kind = "broke" if change.verdict == "worse" else "fixed"
        size, facts = WRONG_VALUES if change.metric == "values" else ERROR, []
    else:
        unit = METRICS[change.metric].unit
        size = words.change(change.before, change.after, unit, change.metric, is_sure=True)
        facts = [f"In the smallest probe: {_step(change.metric, change.before, change.after)}."]
    if change.cost:
        facts.append(f"At a realistic size: {'; '.join(_step(m, *pair) for m, pair in change.cost.items())}.")
    if change.also:
        facts.append(f"The same cause changed: {'; '.join(change.also)}.")

    def write(before: Lock, after: Lock) -> str | None:
        try:
            return reproducer_of(change, [before, after])
        except LookupError:  # another release of Chunkmark made the probe, of values that this one lacks
            return None

    script = scripts.script(write, (found.before, found.after), change.culprits, releases)
    explain = ["chunkmark", "explain", found.before, found.after, "--script", "probe.py"]
    return Entry(
        key=_key(change, found),
        kind=kind,
        found_by="discover",
        title=change.title,
        size=size,
        facts=[cause(change.culprits) if change.culprits else _no_cause(change, found), *facts],
        standing=_standing(change),
        releases=releases_of(change.culprits) if change.culprits or not release else [release],
        origin=named(change.culprits) or str(release or f"from {found.before} to {found.after}"),
        command=_command(found),
        day=found.found or (change.latest.date if change.latest else None),
        message=change.message,
        script=script,
        explain_command=shlex.join(explain) if script and kind == change.verdict else "",
    )


def _step(metric: str, before: float, after: float) -> str:
    """As in "CPU time 11 ms -> 16 ms"."""
    description = _DESCRIPTIONS[metric]
    values = " \N{RIGHTWARDS ARROW} ".join(words.value(value, description.unit) for value in (before, after))
    return values if description.words == description.unit else f"{description.words} {values}"


def _no_cause(change: Change, found: Discovery) -> str:
    reason = f": {change.unresolved.rstrip('.')}" if change.unresolved else ""
    return f"Seen from {found.before} to {found.after}. No culprit was confirmed{reason}."


def _standing(change: Change) -> Standing:
    if not (latest := change.latest):
        return NOT_CHECKED
    where = f"the newest releases of {latest.date}, with zarr {latest.zarr}"
    if latest.stands:
        return Standing("stands", f"It still showed in {where}.")
    return Standing("undone", f"It no longer showed in {where}.")


def _command(found: Discovery) -> str:
    """Empty if the same seed gives other probes today, since the command would then repeat nothing."""
    if found.generator != GENERATOR:
        return ""
    options = ["--probes", str(found.probes), "--seed", str(found.seed)]
    options += [word for layer in found.layers for word in ("--layer", layer)]
    return shlex.join(["chunkmark", "discover", found.before, found.after, *options])
