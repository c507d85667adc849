"""The short form of an explanation that is stored with a finding.

The nightly takes these from jobs that ran new releases, so every field has a limit. The texts come from keys
and from source code: show them as text, never as markup.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MOST_CHARACTERS = 200
MOST_LINES = 10
MOST_FUNCTIONS = 10

_Text = Annotated[str, StringConstraints(max_length=MOST_CHARACTERS, pattern=r"^[^\x00-\x1f\x7f]*$")]
_Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Limited(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)


class ChangedRequests(_Limited):
    before: _Text  # as in "65 GETs, 1 HEAD"
    after: _Text
    changes: list[_Text] = Field(max_length=MOST_LINES)  # as in "c/0: 65 GETs of bytes 0-63, ... -> 2 GETs"


class MovedFunction(_Limited):
    name: _Text  # as in "LocalStore.get"
    file: _Text  # from its top package on, as in "zarr/storage/_local.py"
    before: _Count
    after: _Count


class ExplanationSummary(_Limited):
    """A part is None if it could not be watched. `requests` is also None if neither stack sent any."""

    requests: ChangedRequests | None  # it has no `changes` if both stacks sent the same requests
    functions: Annotated[list[MovedFunction], Field(max_length=MOST_FUNCTIONS)] | None  # the most moved first
