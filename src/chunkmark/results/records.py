"""Reading and writing conformance records. They are JSON Lines, since asv would read any `.json` file.

After a line with the format, each case, participant (`party`) and outcome is listed once. A run refers to
them by position.
"""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from chunkmark.errors import InputError
from chunkmark.model.conformance.case import Case, parse
from chunkmark.model.conformance.cells import (
    LONGEST_DETAIL,
    CaseOutcome,
    CaseStatus,
    PairRun,
    Participant,
    Side,
    Stage,
)
from chunkmark.results import jsonl
from chunkmark.stacks import dates
from chunkmark.system.files import locked, write_whole
from chunkmark.workspace import Workspace

RecordPart = Literal["matrix", "releases", "months"]
PARTS: tuple[RecordPart, ...] = get_args(RecordPart)

_MOST_BYTES = 20_000_000
_DAY, _RELEASE = r"\d{4}-\d\d-\d\d", r"[0-9]{1,4}(\.[0-9]{1,4}){0,3}(\.post[0-9]{1,4})?"
_NAME = r"[a-z0-9][a-z0-9.@=+-]{0,59}"
_PARTIES = {"matrix": (_NAME, _NAME), "releases": (f"zarr=={_RELEASE}", _NAME), "months": (_DAY, _DAY)}

_Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+!@= -]{0,59}$")]


_Detail = Annotated[str, Field(max_length=LONGEST_DETAIL)]
_Id = Annotated[str, Field(max_length=300)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _ParticipantLine(_Strict):
    name: _Word
    pinned: _Word
    versions: Annotated[dict[_Word, _Word], Field(min_length=1, max_length=10)]


class _RunLine(_Strict):
    day: date
    writer: NonNegativeInt
    reader: NonNegativeInt
    outcomes: list[NonNegativeInt | None]  # one for each case; null, or absent at the end, if it was not run


class _Line(_Strict):
    cases: list[_Id] = []
    party: _ParticipantLine | None = None
    outcome: tuple[CaseStatus, Stage, _Detail] | tuple[CaseStatus, Stage, _Detail, Side, _Id] | None = None
    run: _RunLine | None = None


def folder(workspace: Workspace) -> Path:
    return workspace.results / "conformance"


def read(results: Path, part: RecordPart) -> list[PairRun]:
    """The recorded runs of one part, oldest first."""
    path = results / f"{part}.jsonl"
    if not path.exists():
        return []
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is larger than {_MOST_BYTES // 10**6} MB, the limit for a record.")
    try:
        return _runs(map(_Line.model_validate_json, jsonl.lines(path)), part)
    except ValidationError as error:
        cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
    except (InputError, ValueError, LookupError, TypeError, RecursionError) as error:
        cause = str(error)
    raise InputError(f"{path} cannot be read ({ascii(cause)[1:-1][:200]}): restore it or move it away.")


def _runs(lines: Iterable[_Line], part: RecordPart) -> list[PairRun]:
    listed: list[Case] = []
    parties: list[Participant] = []
    outcomes: list[CaseOutcome] = []
    runs = []
    for line in lines:
        listed += map(parse, line.cases)
        if line.party:
            parties.append(Participant(**line.party.model_dump()))
        if line.outcome:
            outcomes.append(CaseOutcome(*line.outcome))
            if not outcomes[-1].detail.isprintable():
                raise ValueError("a message holds a control character")
            if outcomes[-1].smallest:
                parse(outcomes[-1].smallest)
        if run := line.run:
            if len(run.outcomes) > len(listed) or run.day > dates.today() + timedelta(days=1):
                raise ValueError("a run has more outcomes than there are cases, or lies in the future")
            sides = (parties[run.writer], parties[run.reader])
            for party, pattern in zip(sides, _PARTIES[part], strict=True):
                if not (re.fullmatch(pattern, party.name) and re.fullmatch(_NAME, party.pinned)):
                    raise ValueError(f"{party.name} has no place among the {part}")
            had = {case: outcomes[n] for case, n in zip(listed, run.outcomes, strict=False) if n is not None}
            runs.append(PairRun(run.day, *sides, had))
    return sorted(runs, key=lambda run: run.day)


def text(runs: Sequence[PairRun]) -> str:
    """The content of a record file. Later runs only add lines, which keeps the changes in git small."""
    listed = list(dict.fromkeys(case for run in runs for case in run.outcomes))
    lines: list[dict[str, Any]] = [{"format": jsonl.FORMAT}, {"cases": [case.id for case in listed]}]
    numbers: dict[str, dict[object, int]] = {"party": {}, "outcome": {}}

    def number(kind: str, key: object, value: object) -> int:
        if key not in numbers[kind]:
            numbers[kind][key] = len(numbers[kind])
            lines.append({kind: value})
        return numbers[kind][key]

    for run in runs:
        row: dict[str, Any] = {"day": str(run.day)}
        for side, party in (("writer", run.writer), ("reader", run.reader)):
            described = {"name": party.name, "pinned": party.pinned, "versions": party.versions}
            row[side] = number("party", json.dumps(described), described)
        outcomes = map(run.outcomes.get, listed)
        row["outcomes"] = [one and number("outcome", one, _fields(one)) for one in outcomes]
        while row["outcomes"] and row["outcomes"][-1] is None:  # so that adding cases changes no older line
            row["outcomes"].pop()
        lines.append({"run": row})
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def _fields(outcome: CaseOutcome) -> Sequence[str]:
    """The side and the smallest case are written only where one of them is known."""
    return outcome[:3] if outcome == CaseOutcome(*outcome[:3]) else outcome


def merged(kept: Iterable[PairRun], added: Iterable[PairRun], *, replacing: bool) -> list[PairRun]:
    """Join runs, so that a pair has one run a day.

    Where both have an outcome for a case, the added one wins if `replacing`, and otherwise the kept one.
    """
    runs = {(run.day, run.writer.pinned, run.reader.pinned): run for run in kept}
    for new in added:
        old = runs.setdefault(key := (new.day, new.writer.pinned, new.reader.pinned), new)
        first, last = (old, new) if replacing else (new, old)
        runs[key] = replace(last, outcomes={**first.outcomes, **last.outcomes})
    return sorted(runs.values(), key=lambda run: run.day)


def add(results: Path, part: RecordPart, runs: Sequence[PairRun]) -> None:
    if runs:
        with locked(results):
            write_whole(results / f"{part}.jsonl", text(merged(read(results, part), runs, replacing=True)))


def take(source: Path, target: Path) -> None:
    """Add the records of an untrusted folder to `target`. Nothing is changed unless all of them are valid."""
    if source.is_symlink() or source.is_file():
        raise InputError(f"{source} is no folder of conformance records.")
    names = [f"{part}.jsonl" for part in PARTS]
    for path in source.glob("*"):
        if path.name not in names or path.is_symlink() or not path.is_file():
            raise InputError(
                f"{source} holds {path.name!r}, which is no plain file among {', '.join(names)}."
            )
    if not (offered := {part: runs for part in PARTS if (runs := read(source, part))}):
        return
    with locked(target):
        texts = {
            part: text(merged(read(target, part), runs, replacing=False)) for part, runs in offered.items()
        }
        if any(len(content) > _MOST_BYTES for content in texts.values()):
            raise InputError(f"{source} would bring a record to over {_MOST_BYTES // 10**6} MB.")
        for part, content in texts.items():
            write_whole(target / f"{part}.jsonl", content)


def newest(runs: Iterable[PairRun]) -> list[PairRun]:
    """The last run of each pair of names, with the other cases of earlier runs of the very same releases.

    So cases that were added to the list need only be run by themselves. An outcome of zarr 3.4.2 is never
    shown as one of zarr 3.5.0, nor one with numcodecs 0.17.1 as one with 0.18.0.
    """
    found: dict[tuple[str, str], PairRun] = {}
    for run in runs:
        old = found.pop(key := (run.writer.name, run.reader.name), None)
        if old and _is_same(old.writer, run.writer) and _is_same(old.reader, run.reader):
            run = replace(run, outcomes={**old.outcomes, **run.outcomes})
        found[key] = run
    return list(found.values())


def _is_same(earlier: Participant, later: Participant) -> bool:
    """An adapter may come to declare more packages, but each that it declared before must be unchanged."""
    return earlier.versions.items() <= later.versions.items()
