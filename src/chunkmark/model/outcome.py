"""What measuring a workload yielded, in one round or in all."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "skipped", "failed"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    samples: Sequence[float] = ()
    number: int | None = None  # calls a sample; None for what is counted and not timed
    message: str = ""


def excused(outcome: Outcome, absent: Iterable[str]) -> Outcome:
    """A workload that fails to import one of the packages that its stack lacks is skipped."""
    if re.match(r"(ModuleNotFound|Import)Error", outcome.message):
        for package in absent:
            if re.search(rf"\b{re.escape(package)}\b(?!/)", outcome.message):
                return Outcome("skipped", message=f"it has no {package}")
    return outcome


def combine(rounds: Sequence[Outcome]) -> Outcome:
    """Pool the rounds. A failure in any of them stands, whatever the others gave."""
    for status in ("failed", "skipped"):
        for outcome in rounds:
            if outcome.status == status:
                return outcome
    return Outcome("ok", [sample for outcome in rounds for sample in outcome.samples], rounds[0].number)
