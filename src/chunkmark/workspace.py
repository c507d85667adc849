"""The workspace, which holds results and pages, and the suite of benchmarks and locks that it uses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.system.files import locked, remove_staged

CONFIG = "asv.conf.json"
OWN_FOLDER = "results-own"
PACKAGE = Path(__file__).resolve().parent
_WHEEL_SUITE = PACKAGE / "suite"


def holds_suite(folder: Path) -> bool:
    """Whether a folder holds Chunkmark's suite, as opposed to another project that uses asv."""
    config = folder / CONFIG
    return config.is_file() and b"chunkmark.asv_plugin" in config.read_bytes()


def installed_suite() -> Path:
    """The suite that came with this code: the checkout if installed editable, else the wheel's copy."""
    return _WHEEL_SUITE if holds_suite(_WHEEL_SUITE) else PACKAGE.parents[1]


@dataclass(frozen=True)
class Workspace:
    root: Path
    checkout: "Workspace | None" = None  # if this workspace holds a checkout's own curves
    pages: Path | None = None  # where its pages go, if that is not its own html/

    @classmethod
    def at(cls, folder: Path | None = None) -> "Workspace":
        if folder is None:
            return cls(Path.cwd() if holds_suite(Path.cwd()) else Path.cwd() / "chunkmark-results")
        root = folder.expanduser().resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"the workspace {folder} is a file: name a folder.")
        root.mkdir(parents=True, exist_ok=True)
        return cls(root)

    @property
    def suite(self) -> Path:
        if self.checkout:
            return self.checkout.suite
        return self.root if holds_suite(self.root) else installed_suite()

    @property
    def benchmarks(self) -> Path:
        return self.suite / "benchmarks"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def stack_results(self) -> Path:
        """The results of stacks other than snapshots. asv would treat any file in `results` as history."""
        return self.root / "results-stacks"

    @property
    def own(self) -> "Workspace":
        """Where the curves of the user's own workloads and extras go. A checkout keeps them out of git."""
        return Workspace(self.root / OWN_FOLDER, self) if holds_suite(self.root) else self

    @property
    def with_own(self) -> list["Workspace"]:
        """This workspace and, if a checkout has curves of the user's own, the workspace of those."""
        own = self.own
        return [self, own] if own != self and (own.results.exists() or own.stack_results.exists()) else [self]

    @property
    def findings(self) -> Path:
        """The results folder in which `blame` stores the findings about this workspace's curves."""
        return (self.checkout or self).results

    def results_of(self, lock: Lock) -> Path:
        return self.results if lock.is_snapshot else self.stack_results

    @property
    def html(self) -> Path:
        return self.pages or self.root / "html"

    @property
    def is_empty(self) -> bool:
        """Whether it has no result, finding or record. A run lists its benchmarks before it measures."""
        folders = (self.results, self.stack_results, self.root / OWN_FOLDER)
        return all(path.name == "benchmarks.json" for one in folders for path in one.rglob("[!.]*.json*"))

    def recorded(self, pages: Path) -> "Workspace | None":
        """The history that the wheel carries, to be published in `pages`. A checkout has its own instead."""
        is_carried = self.suite == _WHEEL_SUITE and (_WHEEL_SUITE / "results").is_dir()
        return Workspace(_WHEEL_SUITE, pages=pages) if is_carried else None

    @property
    def state(self) -> Path:
        """The progress of unfinished runs, which should not be committed."""
        return self.root / ".chunkmark"

    @contextmanager
    def measuring(self, say: Callable[[str], None]) -> Iterator[None]:
        """Wait for any other run in this workspace. Two at once would spoil both timings and files."""
        with locked(self.root, if_busy=lambda: say(f"waiting for another run in {self.root} to end")):
            for workspace in self.with_own:
                remove_staged(workspace.results)
                remove_staged(workspace.stack_results)
            yield
