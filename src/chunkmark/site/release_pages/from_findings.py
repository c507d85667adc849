"""The entries of the findings that `blame` and the nightly have stored."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from chunkmark.explain import reproducers
from chunkmark.model.finding import Finding
from chunkmark.model.metrics import Metric
from chunkmark.model.workload import Workload
from chunkmark.site import addresses, words
from chunkmark.site.changes import Change, of_workload
from chunkmark.site.curves import History
from chunkmark.site.release_pages import scripts
from chunkmark.site.release_pages.entry import NOT_CHECKED, Entry, Standing, cause, named, releases_of
from chunkmark.site.releases import Releases
from chunkmark.site.selection import Shown
from chunkmark.site.sources import BenchmarkSources

_ONLY_TO_COMPARE = ("--metric", "--threshold")


def entries(changes: Mapping[History, list[Change]], shown: Shown, sources: BenchmarkSources) -> list[Entry]:
    """One for each finding, largest first. Of the histories that list it, one that judged it is preferred."""
    listed = [(change, history) for history, some in changes.items() for change in some]
    listed.sort(key=lambda pair: (pair[0].latest is None, pair[0].label not in pair[1].curves))
    chosen: dict[str, tuple[Change, Finding, History | None]] = {}
    for change, history in (*listed, *((change, None) for change in _without_history(shown))):
        if change.finding:
            chosen.setdefault(addresses.finding_key(change.finding), (change, change.finding, history))
    return [
        _entry(change, finding, history, shown.workloads, sources, shown.releases)
        for change, finding, history in sorted(chosen.values(), key=lambda one: -abs(one[0].shift))
    ]


def _without_history(shown: Shown) -> Iterator[Change]:
    """With no curve, only a later finding of the same workload can undo one of these."""
    together = defaultdict(list)
    for one in shown.without_history:
        together[one.finding.workload, one.finding.network, one.finding.metric].append(one)
    for (_, network, metric), dated in together.items():
        yield from of_workload(None, dated, network, shown.releases, metric)


def _entry(
    change: Change,
    finding: Finding,
    history: History | None,
    workloads: Mapping[str, Workload],
    sources: BenchmarkSources,
    releases: Releases,
) -> Entry:
    workload = workloads.get(change.label)
    conditions = _case(workload, workloads.values()) | finding.params if workload else finding.params
    values = " \N{RIGHTWARDS ARROW} ".join(words.value(value, finding.unit) for value in finding.values)
    facts = [cause(finding.culprits), f"{values}.", words.evidence(finding)]
    if finding.uses_server or (workload and reproducers.store_of(workload) in ("s3fs", "obstore")):
        facts.append(f"{words.network(finding.network)}.")
    if finding.counts:
        facts.append(f"It came with {', '.join(words.counts(finding))}.")
    if finding.remedy:
        facts.append(f"Remedy, as of {finding.found}: {finding.remedy.text}")
    link = script = None
    if history and change.label in history.curves:
        page = addresses.workload_month(change.label, change.day, change.metric)
        link = f"{addresses.folder(history)}/{page}", change.label
    if workload and not finding.source and len(finding.stacks) == 2:
        write = partial(reproducers.script, workload)
        script = scripts.script(write, finding.stacks, finding.culprits, releases)
    return Entry(
        key=addresses.finding_key(finding),
        kind=finding.verdict,
        found_by="catalogue",
        title=(workload and sources.of(workload).summary) or finding.workload,
        conditions=", ".join(f"{name}: {value}" for name, value in conditions.items()),
        size=words.change(*finding.values, finding.unit, _worded_as(finding), is_sure=True),
        facts=facts,
        standing=standing(change, finding),
        releases=releases_of(finding.culprits),
        origin=named(finding.culprits),
        command=finding.command,
        day=finding.found,
        script=script,
        explanation=finding.explanation,
        explain_command=explain_command(finding),
        link=link,
    )


def _case(workload: Workload, workloads: Iterable[Workload]) -> dict[str, str]:
    """A title describes a whole class. If its methods do different work, this says which one is meant."""

    def work(name: str) -> str:
        return re.sub("_(requests|peak)$", "", name.rpartition(".")[2].partition("_")[2]).replace("_", " ")

    owner = workload.name.split(".")[:2]
    kinds = {work(other.name) for other in workloads if other.name.split(".")[:2] == owner}
    return {"case": work(workload.name)} if len(kinds) > 1 else {}


def _worded_as(finding: Finding) -> Metric:
    """Without the name `track_resize_peak` beside it, "47x larger" would not say that memory is meant."""
    is_peak = finding.metric == "time" and finding.unit == "bytes" and "peak" in finding.benchmark.lower()
    return "memory" if is_peak else finding.metric


def standing(change: Change, finding: Finding) -> Standing:
    """A change is said to stand only if something later was measured, and still showed it."""
    by, remedy = change.undone_by, finding.remedy
    if by and by.finding:
        return Standing("undone", f"Undone by {named(by.package_changes)}.")
    if change.undone_in:
        return Standing("undone", f"Undone in release {change.undone_in}.")
    if by and by.day:
        return Standing("undone", f"Undone in the curve by {words.month(by.day)}.")
    if not change.stands and change.is_commit:
        return Standing("unknown", "A release has come since this commit: see the curve.")
    if not change.stands:
        return Standing("undone", "The curve is back at its earlier level.")
    if change.latest and change.latest[0] != change.day:
        day, before, now = change.latest
        size = words.change(before, now, change.unit, _worded_as(finding))
        text = f"From before this change to {words.month(day)}, later changes included: {size}."
        is_still_there = words.tone(before, now, change.unit) == finding.verdict
        return Standing("stands" if is_still_there else "unknown", text)
    if remedy and remedy.newest_tried:
        return Standing("stands", f"Release {remedy.newest_tried} still had it on {finding.found}.")
    return NOT_CHECKED


def explain_command(finding: Finding) -> str:
    """The finding's `compare` command, as one of `explain`. Empty if it is no such command."""
    if len(finding.stacks) != 2:
        return ""
    arguments = shlex.split(finding.command)[2:]
    for option in _ONLY_TO_COMPARE:
        if option in arguments:
            at = arguments.index(option)
            del arguments[at : at + 2]
    return shlex.join(["chunkmark", "explain", *arguments])
