"""The whole of `discover`: find the changes, say what each costs, and name its culprits."""

from collections.abc import Sequence
from dataclasses import dataclass

from chunkmark.compare.candidates import Candidates
from chunkmark.compare.culprits import UnresolvedError
from chunkmark.discover import culprits, investigation, wording
from chunkmark.discover.geometry import geometry
from chunkmark.discover.hits import FAILURES, Hit
from chunkmark.discover.investigation import Cluster, Investigation
from chunkmark.discover.probe import GENERATOR, LAYERS, Probe, generate, probe_of
from chunkmark.discover.reproducer import reproducer
from chunkmark.discover.sampler import Sampler, major
from chunkmark.model.finding import is_commit
from chunkmark.model.lock import Lock
from chunkmark.results.discoveries import Change, Discovery
from chunkmark.stacks import dates

_COST_PAIRS = 3
_LEAST_CPU_FACTOR = 1.3


@dataclass(frozen=True)
class Settings:
    probes: int = 2000
    seed: int = 0
    layers: Sequence[str] = LAYERS
    most_changes: int = 15  # in each direction
    most_growth: int = 5


def discover(
    sampler: Sampler, candidates: Candidates | None, before: Lock, after: Lock, settings: Settings
) -> Discovery:
    """Without `candidates`, no culprit is searched for."""
    probes = generate(settings.seed, settings.probes, settings.layers)
    sampler.progress(f"running {len(probes)} probes in {before.name} and {after.name}")
    clusters = investigation.changes(sampler, before, after, probes, settings.most_changes)
    contrast = Investigation(sampler, investigation.between(before, after))
    has_formats = major(before) > 2 and major(after) > 2
    sampler.progress(f"measuring what {len(clusters.found)} changes cost at a realistic size")
    costed = [(_with_cost(contrast, one.hit, _change(one, has_formats)), one.hit) for one in clusters.found]
    changes = [(change, hit) for change, hit in costed if _holds(change)]
    grown: Sequence[Cluster] = ()
    if settings.most_growth:
        sampler.progress(f"looking for costs that grow too fast in {after.name}")
        grown = investigation.growth(sampler, after, probes, settings.most_growth).found
    for change, hit in changes:
        if candidates:
            sampler.progress(f"looking for the culprit of: {change.title}")
            try:
                change.culprits = list(culprits.find(sampler, candidates, (before, after), hit))
            except UnresolvedError as error:
                change.unresolved = str(error)
    return Discovery(
        before=before.name,
        after=after.name,
        probes=len(probes),
        seed=settings.seed,
        generator=GENERATOR,
        found=dates.today(),
        layers=list(settings.layers),
        compared=clusters.compared,
        unexamined=len(clusters.unexamined),
        changes=_one_for_each_commit(sorted((change for change, _ in changes), key=lambda one: one.rank)),
        growth=[_change(cluster, major(after) > 2) for cluster in grown],
    )


def _holds(change: Change) -> bool:
    """A change in CPU time alone must show again at a realistic size.

    On a busy machine, one among thousands of probes can be slow by chance in all the runs that confirm it.
    """
    if change.metric != "cpu-time" or "cpu-time" not in change.cost:
        return True
    before, after = change.cost["cpu-time"]
    slower, faster = (after, before) if change.verdict == "worse" else (before, after)
    return slower >= _LEAST_CPU_FACTOR * faster


def _one_for_each_commit(changes: Sequence[Change]) -> list[Change]:
    """Where one commit moved one metric in several changes, the first stands for all, and names the others.

    A release has many causes, so the changes that it is blamed for stay apart.
    """
    kept: dict[object, Change] = {}
    for at, change in enumerate(changes):
        commits = tuple(one.after for one in change.culprits if one.after and is_commit(one.after))
        first = kept.setdefault((commits, change.metric, change.verdict) if commits else at, change)
        if first is not change:
            first.probes += change.probes
            first.also.append(change.title)
    return list(kept.values())


def declaration(probe: Probe, realistic: bool = False) -> dict[str, object]:
    """A probe as it is printed and stored: its choices, and the sizes that they stand for."""
    sizes = geometry(probe, realistic)
    described: dict[str, object] = {"operation": probe.operation, **probe.choices}
    if probe.does.subject == "group":
        return described | {"members": sizes.members}
    shards = {"shard_shape": list(sizes.shards)} if sizes.shards else {}
    return described | {"shape": list(sizes.shape), "chunks": list(sizes.chunks)} | shards


def reproducer_of(change: Change, locks: Sequence[Lock]) -> str:
    """The script of a change, at the size at which its cost was measured."""
    probe = probe_of(change.realistic or change.probe)
    return reproducer(change.title, probe, locks, realistic=change.realistic is not None)


def _change(cluster: Cluster, has_formats: bool) -> Change:
    hit = cluster.hit
    needs = {axis: value for axis, value in cluster.conditions.items() if has_formats or axis != "format"}
    has_values = hit.metric not in FAILURES
    return Change.model_validate(
        {
            "title": wording.title(hit.probe, needs),
            "metric": hit.metric,
            "before": hit.before if has_values else None,
            "after": hit.after if has_values else None,
            "ratio": float(f"{hit.after / hit.before:.3g}") if hit.before else None,
            "verdict": hit.verdict,
            "message": hit.message,
            "probes": cluster.probes,
            "probe": declaration(hit.probe),
            "needs": needs,
        }
    )


def _with_cost(contrast: Investigation, hit: Hit, change: Change) -> Change:
    """Add the CPU time at a realistic size, and the metric that moved unless that is the calls."""
    if hit.metric in FAILURES:
        return change
    probe = hit.probe
    # A change that shows in a few chunks may be paid once, or for each chunk. Then it is sized with many.
    if probe.scale == "few" and (many := probe.but(scale="many")) != probe:
        larger = contrast.measure(hit, many, is_quick=True)
        if larger and abs(larger.after - larger.before) > 2 * abs(hit.after - hit.before):
            probe = many
    for metric in dict.fromkeys(["cpu-time", "cpu-time" if hit.metric == "calls" else hit.metric]):
        repeats = range(_COST_PAIRS if metric == "cpu-time" else 1)
        only = "requests" if metric == "traffic" else metric  # the proxy gives both together
        pairs = [contrast.pair(probe, repeat, only, realistic=True) for repeat in repeats]
        if all(metric in reading.values for pair in pairs for reading in pair):
            before, after = (float(f"{min(p[side].values[metric] for p in pairs):.3g}") for side in (0, 1))
            change.cost[metric] = before, after
    change.realistic = declaration(probe, realistic=True)
    return change
