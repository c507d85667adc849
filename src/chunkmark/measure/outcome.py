"""What measuring a workload yielded, in one round or in all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "skipped", "failed"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    samples: Sequence[float] = ()
    number: int | None = None  # calls a sample; None for what is counted and not timed
    message: str = ""


def combine(rounds: Sequence[Outcome]) -> Outcome:
    """Pool the rounds. A failure in any of them stands, whatever the others gave."""
    for status in ("failed", "skipped"):
        for outcome in rounds:
            if outcome.status == status:
                return outcome
    return Outcome("ok", [sample for outcome in rounds for sample in outcome.samples], rounds[0].number)
