"""JSON Lines with a format header: `{"format":1}`, and then one record a line.

Our own files in `results/` have this form because asv takes every `.json` file there for one of its own.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from chunkmark.errors import ChunkmarkError
from chunkmark.system.files import write_whole

FORMAT = 1

Model = TypeVar("Model", bound=BaseModel)


class _LaterFormatError(ValueError):
    """The file is not damaged, so it must not be reported as corrupt."""


def first_problem(error: ValidationError) -> str:
    """Describe one problem in a line, as in "at 'points.0.rounds': Field required"."""
    first = error.errors()[0]
    return f"at {'.'.join(map(str, first['loc']))[:200]!r}: {first['msg']}"


@contextmanager
def reading(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of parsing a stored file into one message that names the file."""
    errors: tuple[type[Exception], ...] = (ValueError, LookupError, TypeError, AttributeError, *also)
    try:
        yield
    except _LaterFormatError as error:
        raise ChunkmarkError(f"{path} is from a later release ({error}): upgrade Chunkmark.") from None
    except errors as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else str(error)
        cause = " ".join(cause.replace(f" '{path}'", "").split())
        raise ChunkmarkError(f"{path} is corrupt ({cause}): restore it or move it away.") from error


def lines(path: Path) -> list[str]:
    """The lines after the header, still unparsed. Raises ValueError unless the header has our format."""
    header, *rest = filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n"))
    if (found := json.loads(header)["format"]) > FORMAT:
        raise _LaterFormatError(f"it has format {found}, which needs a later Chunkmark")
    if found != FORMAT:
        raise ValueError(f"there is no format {found}")
    return rest


def read(path: Path, model: type[Model]) -> list[Model]:
    """The records of a file, or none if the file does not exist."""
    if not path.exists():
        return []
    with reading(path):
        return [model.model_validate_json(line) for line in lines(path)]


def write(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    texts = (json.dumps(record, separators=(",", ":")) for record in ({"format": FORMAT}, *records))
    write_whole(path, "\n".join(texts) + "\n")
