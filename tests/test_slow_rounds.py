"""Slow rounds are told by the reference task alone, and spare rounds replace them."""

from dataclasses import replace

import made_up
import pytest

from chunkmark.history import notes, slow_rounds
from chunkmark.model.outcome import Outcome
from chunkmark.model.sample import Sample

FAILED = Outcome("failed", message="late")

# The machine seems slow from the end of the third call until the fourth, which spoils both of their rounds.
SPELL = """
import os
from pathlib import Path
from chunkmark_guest import reference

LOG = Path(os.environ["TOY_FOLDER"], "calls")

def calls():
    return len(LOG.read_text()) if LOG.exists() else 0

class Spell:
    number = repeat = min_run_count = rounds = 1
    warmup_time = 0

    def time_spell(self):
        LOG.write_text("x" * (calls() + 1))

reference.seconds = lambda: 0.01 if calls() == 3 else 0.001
"""


def rounds(*references, seconds=1.0):
    return [Outcome("ok", [Sample({"time": seconds}, reference_seconds=one)]) for one in references]


@pytest.mark.parametrize(
    ("references", "is_needed"),
    [
        ((1.0, 1.0, 1.0), False),
        ((1.0, 1.05, 3.0), False),
        ((1.0, 1.2, 1.2), True),
        ((1.0, 1.2, 1.2, 1.0), False),
        ((1.0, 1.2, 1.2, 1.3), True),
        ((None, None, None), False),
    ],
)
def test_a_spare_round_is_needed_while_most_rounds_are_slow(references, is_needed):
    assert slow_rounds.needs_spare_round(rounds(*references), planned=3, usual=1.0) is is_needed


def test_rounds_are_kept_by_the_reference_task_and_not_by_their_values():
    done = [*rounds(2.0, seconds=0.1), *rounds(1.0, 1.1, seconds=5), *rounds(1.2, seconds=9)]
    assert [one.values() for one in slow_rounds.kept(done, 3)] == [[5], [5], [9]]


def test_a_spare_round_never_hides_a_failure():
    assert FAILED in slow_rounds.kept([*rounds(1.0, 1.0, 1.0), FAILED], 3)
    assert not slow_rounds.needs_spare_round([*rounds(2.0, 2.0), FAILED], planned=3, usual=1.0)


def test_the_usual_time_withstands_a_machine_that_is_slow_for_most_of_a_run():
    assert slow_rounds.usual_reference([*rounds(1.5, 1.0, 1.5, 1.5, 1.0, 1.0, 1.5, 1.5), FAILED]) == 1.0


def test_a_note_names_the_result_of_the_slowest_spell():
    curve = [
        replace(cell, details=cell.details.model_copy(update={"reference_seconds": seconds}))
        for cell, seconds in zip(made_up.cells(made_up.TIMED, [1] * 4), (1, 1.1, 1.6, 1), strict=True)
    ]
    assert notes.on_results(curve[:2], ()) == []
    assert notes.on_results(curve, ()) == [
        "the machine was slow during 1 of these timings, by up to 1.6x for indexing.Small.time_read in "
        "2025-03-01; --force --spare-rounds 2 measures them again."
    ]


def test_a_run_repeats_only_the_slow_round(toy):
    (toy.folder / "benchmarks" / "spell.py").write_text(SPELL)
    arguments = ("run", "2024-12..2025-02", "--bench", "time_spell", "--no-counts")
    assert "the machine was slow during 1 of these" in toy.chunkmark(*arguments).stderr
    assert sorted(row["reference_seconds"] for row in toy.rows()) == [0.001, 0.001, 0.0055]
    (toy.home / "calls").unlink()
    assert "slow" not in toy.chunkmark(*arguments, "--force", "--spare-rounds", 3).stderr
    assert [(row["reference_seconds"], row["rounds"]) for row in toy.rows()] == [(0.001, 1)] * 3
    assert len((toy.home / "calls").read_text()) == 5
