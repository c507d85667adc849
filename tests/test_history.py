"""The recorded history: whole, made by the rules, and showing the changes that users have reported."""

import re
import statistics
from collections import defaultdict

import pytest
from conftest import CHECKOUT

from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.results import findings, networks
from chunkmark.results.timings import ResultsFolder

RESULTS = ResultsFolder(CHECKOUT / "results")
MONTHS = [f"{year}-{month:02}" for year in (2024, 2025, 2026) for month in range(1, 13)]
FULL = r"(xarray_workflow|tuned)\.\w+\.time_|chunk_decode\.(Decode|Read)\..*lz4"
# The workloads that have no history yet, by the start of their labels. A recorded one must leave this list.
UNRECORDED = ("tuned.Load.time_tuned('full'", "tuned.Open.time_tuned('full'", "tuned.Write.time_tuned('full'")


def by_label(cells):
    found = defaultdict(dict)
    for cell in cells:
        found[cell.workload.label][cell.stack[:7]] = cell
    return dict(found)


@pytest.fixture(scope="module")
def curves():
    return by_label(networks.under(RESULTS.read("reference"), Network.named("region")))


def test_the_small_catalogue_and_the_headline_are_recorded(curves):
    workloads = workloads_of(RESULTS.benchmarks().values())
    wanted = {w.label for w in workloads if w.size == "small" or re.match(FULL, w.label)}
    awaited = {label for label in wanted if label.startswith(UNRECORDED)}
    assert wanted - set(curves) == awaited


def test_each_curve_has_every_month_from_one_finished_sitting(curves):
    for label, curve in curves.items():
        assert set(curve) >= set(MONTHS), label
        # A failure has no value, and every later run, such as one that adds the counts, tries it again.
        kept = {month: cell for month, cell in curve.items() if cell.status != "failed"}
        assert len({cell.details.sitting for month, cell in kept.items() if month in MONTHS}) == 1, label
        assert all(cell.is_settled for cell in kept.values()), label
        assert any(cell.status == "ok" for cell in curve.values()), label


def test_each_timing_has_three_rounds_and_the_reference_task(curves):
    points = [cell for curve in curves.values() for cell in curve.values() if cell.status == "ok"]
    timed = [cell for cell in points if cell.workload.is_timed]
    assert timed
    assert {cell.workload.label for cell in timed if cell.details.rounds < 3} == set()
    assert {cell.workload.label for cell in timed if not cell.details.reference_seconds} == set()


def test_no_result_lies_outside_the_curves(curves):
    """So what holds for the curves holds for every row of `export`. Only local workloads may be `plain`."""
    assert len(RESULTS.read("reference")) == sum(map(len, curves.values()))


def test_failures_are_few_and_keep_their_message():
    cells = RESULTS.read("reference")
    failed = [cell for cell in cells if cell.status == "failed"]
    assert len(failed) <= len(cells) / 100
    assert all(cell.details.message for cell in failed)


def test_the_history_is_small():
    assert sum(path.stat().st_size for path in RESULTS.path.glob("reference/*")) < 15e6


def test_the_headline_in_the_readme_is_the_recorded_one(curves):
    steps = {"open": "Open.time_open", "load": "Load.time_load", "write": "Write.time_to_zarr"}

    def median(label, months):
        return statistics.median(curves[label][month].value for month in months)

    rows = re.findall(
        r"(?m)^\| (open|load|write) \| ((?:s3fs|obstore|local) .*)\|$", (CHECKOUT / "README.md").read_text()
    )
    assert len(rows) == 9
    for step, rest in rows:
        store, early, late, factor, floor = (cell.strip() for cell in rest.split("|"))
        label = f"xarray_workflow.{steps[step]}('full', '{store}')"
        before = median(label, MONTHS[MONTHS.index("2025-05") if store == "obstore" else 0 :][:3])
        after = median(label, MONTHS[-3:])
        assert (early, late) == (f"{before:.2g}", f"{after:.2g}")
        assert factor[:3] == f"{max(before / after, after / before):.1f}"
        assert factor == "1.0\N{MULTIPLICATION SIGN}" or factor.endswith(
            "slower" if after > before else "faster"
        )
        if step != "open":
            place = "local" if store == "local" else "s3"
            floors = [one for one in curves if f"{step.title()}Floor.time_floor('full', '{place}" in one]
            assert floor == f"{min(median(one, MONTHS) for one in floors):.2g}"


def around(curve, month, width):
    """The values of so many months before this one, and of as many from it on."""
    at = MONTHS.index(month)
    return [[curve[name].value for name in MONTHS[start : start + width]] for start in (at - width, at)]


@pytest.mark.parametrize(
    ("label", "month", "before", "after"),
    [
        ("chunk_decode.StoredSize.track_stored_bytes('format-3')", "2025-06", 1503, 677),
        ("settings.Client.track_gets('s3fs')", "2026-04", 20, 40),
        ("sharding.Write.track_write_gets('s3-write', 'whole')", "2026-05", 4, 0),
        ("sharding.Read.track_read_requests('s3-read', 'partial')", "2026-08", 65, 2),
        ("other_stores.CloudLoad.track_load_requests('gcsfs')", "2026-09", 64, 241),
        ("memory.Read.track_read_copies('local', 'blosc-lz4')", "2025-02", 1.69, 2.69),
    ],
)
def test_a_reported_count_changes_at_its_month(curves, label, month, before, after):
    assert around(curves[label], month, 1) == [[before], [after]]


@pytest.mark.parametrize(
    ("label", "month", "factor"),
    [
        ("chunk_decode.Read.time_read('full', 'blosc-lz4')", "2025-02", 1.5),
        ("indexing.Small.time_read", "2025-02", 5),
        ("implementations.Write.time_write('icechunk')", "2025-08", 1 / 3),
        ("sharding.Write.time_write('few', 'whole')", "2025-12", 1 / 3),
        ("sharding.FirstWrite.time_first('thousands')", "2026-04", 1 / 30),
    ],
)
def test_a_reported_step_shows_at_its_month(curves, label, month, factor):
    for width in (1, 3):
        before, after = map(statistics.median, around(curves[label], month, width))
        assert after / before > factor if factor > 1 else after / before < factor


@pytest.mark.parametrize(
    ("label", "releases"),
    [
        ("sharding.Write.time_write('few', 'whole')", {"zarr": "3.1.4"}),
        ("implementations.Write.time_write('icechunk')", {"icechunk": "1.0.2"}),
        ("settings.Client.track_gets('s3fs')", {"s3fs": "2026.3.0"}),
        ("chunk_decode.StoredSize.track_stored_bytes('format-3')", {"zarr": "3.0.8", "numcodecs": "0.16.0"}),
    ],
)
def test_a_reported_change_is_blamed_on_its_releases(label, releases):
    found = (finding for finding in findings.read(RESULTS.path) if finding.workload == label)
    assert releases in [{one.package: one.after for one in finding.culprits} for finding in found]
