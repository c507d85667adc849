"""The rules of `discover`, on a formula for the costs in place of real stacks."""

import ast
import json
import math
import random
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from chunkmark.discover import culprits, hits, investigation
from chunkmark.discover.discovery import Settings, declaration, discover
from chunkmark.discover.geometry import geometry
from chunkmark.discover.probe import AXES, SPARSE, generate, is_supported, probe_of
from chunkmark.discover.report import Report
from chunkmark.discover.reproducer import reproducer
from chunkmark.discover.sampler import Reading
from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Commit, Lock
from chunkmark.results import discoveries

PINS = {"xarray": "2026.1.0", "dask": "2026.1.0", "s3fs": "2026.1.0", "obstore": "0.8.0"}
ZARR_2, OLD, NEW = (
    Lock(date(2026, 1, 1), PINS | {"zarr": version}, label=f"zarr=={version}")
    for version in ("2.18.7", "3.4.0", "3.4.1")
)
PROBES = generate(0, 2000)


class Formula:
    """Every probe costs the same, with noise, except where `fault` returns factors or a reading for NEW."""

    def __init__(self, fault):
        self.fault = fault
        self.noise = random.Random(1)

    def progress(self, text):
        pass

    def read(self, requests):
        return [self.reading(request) for request in requests]

    def reading(self, request):
        if not is_supported(request.probe, request.lock.pins):
            return Reading("absent")
        fault = (request.lock is NEW and self.fault(request.probe)) or {}
        if isinstance(fault, Reading):
            return fault
        values = {
            "calls": 1000 * self.noise.uniform(1, 1.02),
            "memory": 1e6 * self.noise.choice([1] * 9 + [1.5]),
            "cpu-time": 0.01 * self.noise.choice([1, 1, 1, 1.1, 1.2, 1.3, 1.4, 2]),
        }
        return Reading("ok", {metric: value * fault.get(metric, 1) for metric, value in values.items()})


def found(fault, before=OLD, after=NEW, **settings):
    return discover(Formula(fault), None, before, after, Settings(**settings))


def test_probes_are_distinct_cover_every_value_and_begin_alike_for_any_count():
    assert len(set(PROBES)) == 2000
    assert generate(0, 50) == PROBES[:50] != generate(1, 50)
    for axis, values in AXES.items():
        assert {getattr(probe, axis) for probe in PROBES} == set(values), axis


def test_a_probe_survives_being_printed_and_has_whole_chunks_in_its_shards():
    for probe in PROBES:
        assert probe_of(json.loads(json.dumps(declaration(probe)))) == probe
        sizes = geometry(probe)
        assert all(shard % chunk == 0 for shard, chunk in zip(sizes.shards or (), sizes.chunks, strict=False))
        assert math.prod(sizes.region) <= 2**21


def test_every_reproducer_is_python_that_needs_nothing_of_ours():
    for probe in PROBES[:400]:
        script = reproducer("A title", probe, [ZARR_2, NEW] if probe.format == 2 else [OLD, NEW], False)
        ast.parse(script)
        assert "chunkmark" not in script.lower()


def test_a_reproducer_names_a_commit_that_its_header_cannot_install():
    built = replace(NEW, commit=Commit("zarr", "/home/secret/zarr", "a" * 40, Path("z.whl")))
    script = reproducer("A title", PROBES[0], [OLD, built], False)
    assert "For zarr at aaaaaaaaaaaa, add `--with PATH`" in ast.get_docstring(ast.parse(script))
    assert "secret" not in script


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_noise_alone_is_no_change(seed):
    result = found(lambda probe: None, seed=seed)
    assert (result.changes, result.growth, result.compared) == ([], [], 2000)


def test_each_cause_is_one_change_with_the_simplest_probe_and_the_values_that_it_needs():
    def fault(probe):
        if probe.operation == "overwrite" and probe.shards != "none":
            return {"calls": 5, "cpu-time": 4}
        if probe.operation == "read" and probe.codec == "blosc":
            return {"memory": 0.2}
        return (
            {"cpu-time": 5} if probe.selection == "shuffled-points" and probe.operation == "write" else None
        )

    changes = found(fault).changes
    assert sorted((change.title, change.metric, change.verdict) for change in changes) == [
        ("Overwriting all values (shards)", "calls", "worse"),
        ("Reading all values (Blosc)", "memory", "better"),
        ("Writing shuffled points into an empty array", "cpu-time", "worse"),
    ]
    (sharded,) = (change for change in changes if change.metric == "calls")
    assert sharded.probes == sum(
        probe.operation == "overwrite" and probe.shards != "none" for probe in PROBES
    )
    assert sharded.ratio == pytest.approx(5, rel=0.03)
    assert changes[-1].verdict == "better"


def test_a_change_of_the_simplest_store_does_not_hide_a_smaller_one_elsewhere():
    def fault(probe):
        return {"calls": 4} if probe.store == "memory" else {"calls": 3} if probe.codec == "gzip" else None

    needs = [change.needs for change in found(fault).changes]
    assert {"store": "memory"} in needs
    assert any(one.get("codec") == "gzip" for one in needs)


def test_wrong_values_and_errors_rank_above_any_cost():
    def fault(probe):
        if probe.operation == "append" and probe.edges == "ragged":
            return Reading("wrong", message="Arrays are not equal")
        if probe.dtype == "record":
            return Reading("error", message="TypeError: no (in parse, dtype.py:3)")
        return {"calls": 100, "cpu-time": 100} if probe.operation == "list" else None

    changes = found(fault).changes
    assert [change.metric for change in changes] == ["values", "error", "calls"]
    assert changes[0].title == "Appending to an array (ragged edges)"


def test_a_fault_that_raises_in_some_probes_and_gives_wrong_values_in_others_is_one_change():
    def fault(probe):
        if probe.permutation == "rotated":
            return Reading("wrong" if probe.chunking == "blocks" else "error", message="ValueError: shapes")
        return None

    (change,) = found(fault).changes
    assert (change.metric, change.needs["permutation"]) == ("values", "rotated")


def test_a_fault_that_needs_any_of_several_values_is_one_change():
    def fault(probe):
        is_hit = probe.filter == "delta" and probe.operation in ("read", "write")
        return Reading("wrong", message="Arrays are not equal") if is_hit else None

    (change,) = found(fault).changes
    assert len({probe.dtype for probe in PROBES if fault(probe)}) > 1
    assert change.probes == sum(bool(fault(probe)) for probe in PROBES)


@pytest.mark.parametrize(("version", "expected"), [("a" * 40, [1]), ("3.4.1", [0, 0])])
def test_changes_of_one_commit_are_one_but_those_of_one_release_are_not(monkeypatch, version, expected):
    culprit = PackageChange.model_validate({"package": "zarr", "from": "3.4.0", "to": version})
    monkeypatch.setattr(culprits, "find", lambda *arguments: [culprit])
    sampler = Formula(lambda probe: {"calls": 3} if probe.operation in ("append", "list") else None)
    changes = discover(sampler, object(), OLD, NEW, Settings()).changes
    assert [len(change.also) for change in changes] == expected
    assert sum(one.probes for one in changes) == sum(one.operation in ("append", "list") for one in PROBES)


def test_a_cpu_time_that_does_not_move_at_a_realistic_size_is_no_change():
    class Chance(Formula):
        def reading(self, request):
            return super().reading(replace(request, lock=OLD) if request.realistic else request)

    def fault(probe):
        return {"cpu-time": 5} if probe.operation == "list" else None

    assert len(found(fault).changes) == 1
    assert not discover(Chance(fault), None, OLD, NEW, Settings()).changes


def test_a_recorded_regression_stands_only_where_its_probe_still_shows_it(tmp_path):
    sampler = Formula(lambda probe: {"calls": 3} if probe.operation == "list" else None)
    result = discover(sampler, None, OLD, NEW, Settings(probes=500))
    (change,) = result.changes
    assert culprits.judge_again(sampler, change, OLD, NEW).has_step
    assert not culprits.judge_again(sampler, change, OLD, replace(NEW, label="mended")).has_step
    assert culprits.judge_again(sampler, change, OLD, ZARR_2) is None
    change.latest = discoveries.Latest(zarr="3.4.1", date=date(2026, 1, 2), stands=True)
    discoveries.add(tmp_path, result)
    assert discoveries.read(tmp_path) == [result]


def test_a_feature_that_either_stack_lacks_is_no_change():
    for stacks in ((ZARR_2, OLD), (OLD, ZARR_2)):
        result = found(lambda probe: None, *stacks, probes=300)
        assert not result.changes
        assert 0 < result.compared < 150


def test_a_probe_that_failed_before_too_is_no_hit():
    error = Reading("error", message="ValueError")
    assert hits.hits_of(PROBES[0], error, error) == []
    assert hits.hits_of(PROBES[0], error, Reading("ok", {"calls": 1})) == []


def test_hits_beyond_the_limit_are_counted_and_do_not_crowd_out_the_other_direction():
    def fault(probe):
        factors = {"list": 0.1, "walk": 0.2, "delete": 0.3, "append": 2}
        return {"calls": factors.get(probe.operation, 1)}

    result = found(fault, most_changes=1)
    assert [change.probe["operation"] for change in result.changes] == ["append", "list"]
    assert result.unexamined >= sum(probe.operation in ("walk", "delete") for probe in PROBES)
    assert "were not examined" in Report(result, [OLD, NEW]).text()


def test_a_cost_that_grows_with_untouched_chunks_is_flagged_within_one_stack():
    sampler = Formula(
        lambda probe: {"calls": 50} if probe.operation == "grow" and probe.scale in SPARSE else None
    )
    (cluster,) = investigation.growth(sampler, NEW, PROBES, 5).found
    assert cluster.hit.probe.choices == {"operation": "grow", "scale": "sparse"}
    assert not investigation.growth(sampler, OLD, PROBES, 5).found


def test_an_errors_message_stays_text_in_markdown():
    error = Reading("error", message="ValueError: `x` <img src=a> | b")
    result = found(lambda probe: error if probe.operation == "read" else None, probes=50)
    assert "- fails: `ValueError: 'x' <img src=a> ¦ b`" in Report(result, [OLD, NEW]).markdown()


def test_a_recorded_discovery_replaces_only_that_of_the_same_stacks(tmp_path):
    first, again = (found(lambda probe: {"calls": 2}, probes=count) for count in (20, 40))
    other = found(lambda probe: None, ZARR_2, OLD, probes=20)
    for one in (first, other, again):
        discoveries.add(tmp_path, one)
    assert discoveries.read(tmp_path) == [other, again]
