"""What a workload needs besides its stack and the S3 server."""

from dataclasses import dataclass

from chunkmark.model.workload import Workload
from chunkmark_guest.stores import KINDS, Cloud, GcsObstore


@dataclass(frozen=True)
class Needs:
    declared: tuple[str, ...] = ()  # the benchmark's own packages, which its fixtures may need as well
    client: tuple[str, ...] = ()  # the packages with which its store is reached
    emulator: str | None = None
    is_on_cloud: bool = False  # whether its client would heed the user's settings for GCS or Azure

    @property
    def packages(self) -> tuple[str, ...]:
        return (*self.declared, *self.client)


def needs_of(workload: Workload, *, is_catalogue: bool) -> Needs:
    """In the catalogue, a parameter named `store` holds a kind of store. In a user's code it may not."""
    declared = tuple(workload.benchmark.get("extra_packages", ()))
    kind = KINDS.get(str(workload.params.get("store"))) if is_catalogue else None
    if not kind:
        return Needs(declared)
    return Needs(declared, kind.overlay, kind.emulator, issubclass(kind, Cloud | GcsObstore))
