"""What the pages show of a workspace's results and findings, and what they leave out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chunkmark.model.finding import Finding, FindingIdentity, is_public_stack
from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.results import discoveries, extra_locks, findings, records
from chunkmark.results.timings import ResultsFolder, StoredResult
from chunkmark.site import curves, dating
from chunkmark.site.curves import History
from chunkmark.site.dating import DatedFinding
from chunkmark.site.newer_counts import NewerCounts
from chunkmark.site.releases import Releases
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@dataclass(frozen=True)
class ShownHistory:
    history: History
    releases: Releases
    findings: Sequence[DatedFinding]


class Shown:
    """Reads everything at once, so that a corrupt file is noticed before any page is replaced."""

    def __init__(self, workspace: Workspace, warn: Callable[[str], None], *, include_own: bool) -> None:
        snapshots = Snapshots(workspace)
        self._folder, stack_folder = (
            ResultsFolder(path, warn) for path in (workspace.results, workspace.stack_results)
        )
        self.include_own = include_own
        self.releases = Releases(snapshots.all(), list(snapshots.requirements.since))
        self.newer_counts = NewerCounts(workspace, self.releases)
        on_snapshots, on_stacks = self._folder.read(), stack_folder.read()
        self.results = [result for result in on_snapshots if self._may_show(result)]
        self.stack_results = [result for result in on_stacks if self._may_show(result)]
        self._benchmarks = self._folder.benchmarks()
        self.workloads = {workload.label: workload for workload in workloads_of(self._benchmarks.values())}
        self.conformance = {
            part: records.newest(records.read(records.folder(workspace), part))
            for part in ("releases", "months")
        }
        self.discoveries = [
            found
            for found in discoveries.read(workspace.results)
            if include_own or (is_public_stack(found.before) and is_public_stack(found.after))
        ]
        self._findings = findings.read(workspace.findings)
        self._shared = findings.read_shared(workspace.findings)
        locked = {lock.identity for lock in self.releases.locks.values()}
        self.histories = [self._history(history) for history in curves.histories(self.results, locked)]
        # A release's page also has the shared findings that fit no history, such as those of another network.
        dated = dating.date_findings(self._shared, self.releases, self._benchmarks) if locked else []
        listed = {_change(one.finding) for history in self.histories for one in history.findings}
        self.without_history = [one for one in dated if _change(one.finding) not in listed]
        self.hidden_results = len(on_snapshots) + len(on_stacks) - len(self.results) - len(self.stack_results)
        self.outdated = self._folder.outdated | stack_folder.outdated
        self.private_findings = [finding for finding in self._findings if finding not in self._shared]

    def _may_show(self, result: StoredResult) -> bool:
        names_own = result.network.url or (result.label and not is_public_stack(result.label))
        return self.include_own or not names_own

    def _history(self, history: History) -> ShownHistory:
        releases = self._releases(history) if history.extras else self.releases
        found = [one for one in self._findings if self._belongs(one, history) and releases.locks]
        dated = dating.date_findings(found, releases, self._benchmarks)
        # A local workload's change may have been found under several networks. The newest finding is shown.
        newest = {
            one.finding.identity._replace(network=history.network): one
            for one in sorted(
                dated, key=lambda one: (one.finding.found, one.finding.network == history.network)
            )
        }
        dated = list(newest.values())
        if history.extras:  # only its own months are known, so every earlier change would get the first
            dated = [one for one in dated if one.day != min(releases.locks)]
        return ShownHistory(history, releases, dated)

    def _releases(self, history: History) -> Releases:
        """The snapshots as they were with the extras on top."""
        stacks = {(result.date, result.identity) for result in history.results}
        locks = [extra_locks.read(self._folder.path, *stack, history.extras) for stack in stacks]
        names = [canonicalize_name(Requirement(extra).name) for extra in history.extras]
        return Releases(filter(None, locks), list(dict.fromkeys([*names, *self.releases.tracked])))

    def _belongs(self, finding: Finding, history: History) -> bool:
        """A finding of the user's own needs no --include-own if it is about a curve that is shown anyway."""
        if not history.admits(finding) or not _has_extras_of(finding, history):
            return False
        if history.own_curves and finding.workload not in history.curves and not finding.source:
            return False  # the catalogue's findings would bury those of the user's workloads
        if self.include_own or finding in self._shared:
            return True
        is_of_own_curve = history.is_own and finding.workload in history.curves and bool(finding.source)
        return is_of_own_curve and not finding.names_own_stack


def warnings(sites: Sequence[Shown]) -> Iterator[str]:
    """What none of a workspace's dashboards shows, and why. All of them have read the same findings."""
    shown = [dated.finding for site in sites for one in site.histories for dated in one.findings]
    absent = [finding for finding in sites[0].private_findings if finding not in shown]
    hidden = sum(site.hidden_results for site in sites)
    if not sites[0].include_own and (count := hidden + len(absent)):
        yield f"the pages leave out {count} of your own results and findings; --include-own shows them."
    elif absent:
        yield (
            f"the pages leave out {len(absent)} of your own findings, which fit no recorded history: "
            "they are about other extras, another network or another version of a benchmark."
        )
    if outdated := sorted({name for site in sites for name in site.outdated}):
        more = f" and {len(outdated) - 1} more" if outdated[1:] else ""
        yield (
            f"the pages leave out earlier results of {outdated[0]}{more}, since the benchmark has changed or "
            "gone; `run` measures its present version."
        )


def _change(finding: Finding) -> FindingIdentity:
    """What the findings of one change share, under whichever networks it was found."""
    return finding.identity._replace(network=Network())


def _has_extras_of(finding: Finding, history: History) -> bool:
    """Whether a finding's stacks had the history's extras.

    A script brings some that its command does not name.
    """
    asked, present = set(finding.extras), set(history.extras)
    return asked == present or (asked < present and "--script" in finding.source)
