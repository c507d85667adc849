"""From cells to the lines of the front page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from chunkmark.measure.catalogue import SIZES, is_floor
from chunkmark.measure.machine import REFERENCE
from chunkmark.measure.results import Cell
from chunkmark.s3.link import LinkSettings


@dataclass(frozen=True)
class Panel:
    title: str
    benchmarks: tuple[str, ...]
    series: str  # the parameter whose values get a line each
    data: Mapping[str, str]  # how much it handles, by size


_DATASET = {"small": "64 MB", "full": "1 GB"}
_CHUNK = {"small": "17 MB", "full": "219 MB"}
_STEP = "xarray_workflow."
PANELS = (
    Panel("Open", (f"{_STEP}Open.time_open",), "store", _DATASET),
    Panel("Load", (f"{_STEP}Load.time_load", f"{_STEP}LoadFloor.time_floor"), "store", _DATASET),
    Panel("Write", (f"{_STEP}Write.time_to_zarr", f"{_STEP}WriteFloor.time_floor"), "store", _DATASET),
    Panel("Decode", ("chunk_decode.Decode.time_decode",), "codec", _CHUNK),
)


@dataclass(frozen=True)
class Section:
    """What one machine measured at one size, under one link."""

    machine: str
    link: LinkSettings
    size: str
    cells: Sequence[Cell]

    @property
    def hardware(self) -> str:
        kinds = {f"{cell.note.cores} cores of {cell.note.cpu}" for cell in self.cells if cell.note}
        return " and ".join(sorted(kinds)) or "hardware not recorded"

    @property
    def failures(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.status == "failed"]

    @property
    def panels(self) -> list[tuple[Panel, list[Cell]]]:
        """The panels that have something to draw, with their cells."""
        chosen = ((p, [c for c in self.cells if c.workload.name in p.benchmarks]) for p in PANELS)
        return [(panel, cells) for panel, cells in chosen if any(cell.value for cell in cells)]


def sections(cells: Iterable[Cell]) -> list[Section]:
    """The recorded history first, and in it the larger size."""
    grouped: defaultdict[tuple[str, LinkSettings, str], list[Cell]] = defaultdict(list)
    for cell in cells:
        grouped[cell.machine, cell.link, cell.workload.size].append(cell)
    return sorted(
        (Section(*key, members) for key, members in grouped.items()),
        key=lambda s: (s.machine != REFERENCE, s.machine, bool(s.link.variables), -SIZES.index(s.size)),
    )


def series_name(cell: Cell, panel: Panel) -> str:
    name = str(cell.workload.params[panel.series])
    return f"floor, {name}" if is_floor(cell.workload.name) else name


def lines(cells: Iterable[Cell]) -> Iterator[list[Cell]]:
    """Stretches that may be joined: one workload in one sitting, with no skip or failure between."""
    ordered = sorted(cells, key=lambda cell: (cell.workload.label, cell.date))
    for (_, status, _), line in groupby(
        ordered, lambda cell: (cell.workload.label, cell.status, cell.note and cell.note.sitting)
    ):
        if status == "ok":
            yield list(line)
