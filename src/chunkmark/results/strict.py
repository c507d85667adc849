"""Strictly validated JSON, for files written by a job that ran new releases and so cannot be trusted."""

from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from chunkmark.errors import InputError
from chunkmark.results.jsonl import first_problem

MOST_BYTES = 5_000_000

Line = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00-\x1f\x7f]*$")]
Package = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]{0,99}$")]
VersionText = Annotated[
    str, StringConstraints(pattern=r"^[0-9a-f][0-9A-Za-z.!+]{0,63}$")
]  # or a commit's hash
Amount = Annotated[float, Field(ge=0)]


class StrictModel(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


Model = TypeVar("Model", bound=StrictModel)


def read(path: Path, model: type[Model]) -> Model:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is no plain file of at most {MOST_BYTES // 10**6} MB.")
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path.name} is malformed {first_problem(error)}.") from None
