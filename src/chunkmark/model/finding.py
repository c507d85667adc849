"""A finding: a confirmed change of one workload, with the releases or commits that caused it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple, Self

from packaging.version import InvalidVersion, Version
from pydantic import BaseModel, ConfigDict, Field, model_validator

from chunkmark.errors import InputError
from chunkmark.model.explanation import ExplanationSummary
from chunkmark.model.metrics import Metric
from chunkmark.model.network import PLAIN, Network

# Chunkmark 0.1.0 stored no version with a finding, and every benchmark in its catalogue had this one.
_FIRST_VERSION = "1"

# A finding is public only if its command is made of these, so that a new option is private by default.
_PUBLIC_OPTIONS = {
    "--bench",
    "--size",
    "--threshold",
    "--metric",
    "--network",
    "--latency-ms",
    "--bandwidth-mbps",
}
_BUCKET_OPTIONS = {"--s3-url", "--s3-endpoint"}
_STACK_PART = r"(latest|\d[\d /.-]*|[\w.\[\],-]+==[\w.!]+|git:https://[^@\s]+@[\w./~^-]+)"
_PUBLIC_STACK = re.compile(rf"{_STACK_PART}(\s*\+\s*{_STACK_PART})*", re.IGNORECASE)


def is_public_stack(name: str) -> bool:
    """Whether a stack's name has only dates, releases and public repositories, and so tells
    nothing private.
    """
    return bool(_PUBLIC_STACK.fullmatch(name))


def is_commit(version: str | None) -> bool:
    return len(version or "") == 40


def as_release(version: str | None) -> Version | None:
    """The version as a release, or None for a commit, an absent package or text that is no version."""
    try:
        return None if version is None or is_commit(version) else Version(version)
    except InvalidVersion:
        return None


class PackageChange(BaseModel):
    """A package's version in two stacks. Each is a release, a commit's hash, or None if it is absent."""

    model_config = ConfigDict(frozen=True, populate_by_name=True)

    package: str
    before: str | None = Field(validation_alias="from", serialization_alias="from")
    after: str | None = Field(validation_alias="to", serialization_alias="to")

    @property
    def release(self) -> Version | None:
        """The release that the package moved to."""
        return as_release(self.after)

    @property
    def is_commit(self) -> bool:
        return is_commit(self.after)

    @property
    def is_downgrade(self) -> bool:
        before = as_release(self.before)
        return before is not None and self.release is not None and self.release < before


class Remedy(BaseModel):
    """What a user can do about a change for the worse."""

    model_config = ConfigDict(frozen=True)

    undone_in: str | None  # the first later release of the culprit that no longer has the change
    newest_tried: str | None  # the newest of its later releases that could be measured
    pin: str | None  # a requirement that avoids the change
    text: str


class FindingIdentity(NamedTuple):
    workload: str
    metric: Metric
    version: str
    source: tuple[str, ...]
    network: Network
    verdict: str
    culprits: frozenset[tuple[str, str | None, bool]]


class Finding(BaseModel):
    """The fields are those of `blame --json` and of a line in `findings.jsonl`. Unknown ones are kept."""

    model_config = ConfigDict(frozen=True, extra="allow", ser_json_inf_nan="constants")

    benchmark: str
    params: dict[str, Any]
    unit: str
    before: str  # the names of the two stacks between which the change was noticed
    after: str
    ratio: float | None
    verdict: Literal["better", "worse"]
    culprits: Sequence[PackageChange]
    low: float | None
    high: float | None
    values: tuple[float, float]
    exact: bool
    pairs: int
    workload: str  # the workload's label
    check: str  # the `chunkmark compare` command that repeats the comparison
    found: date
    cpu: str
    cores: int
    latency_ms: float
    bandwidth_mbps: float | None
    version: str = _FIRST_VERSION  # the benchmark's version
    metric: Metric = "time"
    counts: Mapping[Metric, tuple[float, float]] = {}  # the counts that moved with it, before and after
    remedy: Remedy | None = None
    explanation: ExplanationSummary | None = None  # of the two stacks that `check` compares
    s3_url: str | None = None
    s3_endpoint: str | None = None
    network_name: str | None = Field(default=None, alias="network")  # without one, it is `plain`
    uses_server: bool | None = None  # if it is False, the finding holds under other networks too
    follows: str | None = None  # if the nightly blames a commit, the last release before that commit
    shared: bool = False  # set by the nightly, whose findings are published whatever repository they name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len({bound is None for bound in (self.ratio, self.low, self.high)}) > 1:
            raise ValueError("a ratio comes with both its bounds")
        try:
            Network.named(self.network_name or PLAIN)
        except InputError as error:
            raise ValueError(str(error)) from None
        return self

    def as_dict(self) -> dict[str, Any]:
        """JSON data. A field that was never given is left out, so an old line is written back unchanged."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    @property
    def identity(self) -> FindingIdentity:
        """What two findings share if they are the same change, whenever and wherever it was measured."""
        culprits = frozenset((one.package, one.after, one.is_downgrade) for one in self.culprits)
        return FindingIdentity(
            self.workload, self.metric, self.version, self.source, self.network, self.verdict, culprits
        )

    @property
    def network(self) -> Network:
        """Chunkmark 0.1.0 named the user's bucket only in the command, so that is the fallback."""
        options = dict(self._options)
        url = self.s3_url or options.get("--s3-url")
        endpoint = self.s3_endpoint or options.get("--s3-endpoint") if url else None
        if self.network_name and self.network_name != PLAIN:
            return Network.named(self.network_name)
        return Network(self.latency_ms, self.bandwidth_mbps, url, endpoint)

    @property
    def command(self) -> str:
        """`check`, with its network. Chunkmark 0.1.0 left `plain` unnamed, since that was its default."""
        is_unnamed = self.network == Network() and "--network" not in dict(self._options)
        return f"{self.check} --network {PLAIN}" if is_unnamed else self.check

    @property
    def source(self) -> tuple[str, ...]:
        """The options that name the user's own file or dataset. Empty for a workload of the catalogue."""
        known = _PUBLIC_OPTIONS | _BUCKET_OPTIONS
        return tuple(word for option in self._options if option[0] not in known for word in option)

    @property
    def is_own(self) -> bool:
        """Whether it names a file, dataset, bucket, repository or environment of the user's own."""
        if self.shared or self.follows:
            return False
        return bool(self.source or self.network.url) or self.names_own_stack

    @property
    def stacks(self) -> list[str]:
        """The names of the two stacks that `check` compares, which differ only in the culprits."""
        return self._words[2:4]

    @property
    def names_own_stack(self) -> bool:
        return not all(map(is_public_stack, (self.before, self.after, *self.stacks)))

    @property
    def extras(self) -> list[str]:
        """The requirements that `--with` added to its stacks."""
        return [value for option, value in self._options if option == "--with"]

    @property
    def code_source(self) -> list[str]:
        """Like `source`, but without the extras."""
        known = _PUBLIC_OPTIONS | _BUCKET_OPTIONS | {"--with"}
        return [word for option in self._options if option[0] not in known for word in option]

    @property
    def _words(self) -> list[str]:
        try:
            return shlex.split(self.check)
        except ValueError:
            return self.check.split()

    @property
    def _options(self) -> list[tuple[str, str]]:
        """The pairs of option and value that follow `chunkmark compare STACK STACK`."""
        words = [word for word in self._words[4:] if word != "--anonymous"]  # the one option without a value
        return list(zip(words[::2], words[1::2], strict=False))
