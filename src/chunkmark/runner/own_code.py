"""A user's own code as the command line names it: a script with its arguments, or benchmark files."""

import os
import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asv.util import UserError, load_json
from packaging.requirements import Requirement

from chunkmark.errors import InputError
from chunkmark.stacks.files.projects import SCRIPT_HEADER

_ASV_BENCHMARK = re.compile(rb"def\s+((time|timeraw|track|mem|peakmem)_|(Time|Track|Mem|PeakMem)[A-Z_])")
_BENCHMARK_ARGUMENT = re.compile(rb"(def\s+\w+\(|,|#.*\n)\s*benchmark\s*[,:)]")
_TEST_FILES = ("test_*.py", "*_test.py")


@dataclass(frozen=True)
class Script:
    file: Path
    arguments: Sequence[str] = ()

    @classmethod
    def parse(cls, text: str) -> "Script":
        """Read `FILE.py`, or `'FILE.py ARGUMENT...'` with the quoting of a shell."""
        try:
            name, *arguments = [text] if _is_file(text) else shlex.split(text) or [text]
        except ValueError as error:
            raise InputError(f"--script {text!r} cannot be split into words: {error}.") from None
        if not _is_file(name):
            is_folder = os.path.isdir(os.path.expanduser(name))  # noqa: PTH111, PTH112
            problem = "is a folder: name the file to run" if is_folder else "does not exist"
            raise InputError(f"the script {name!r} {problem}.")
        file = Path(name).expanduser()
        check_is_python(file)
        return cls(file, tuple(arguments))

    @property
    def text(self) -> str:
        """The value of `--script` that `parse` reads back."""
        return shlex.join([str(self.file), *self.arguments]) if self.arguments else str(self.file)

    @property
    def dependencies(self) -> list[Requirement]:
        """What its PEP 723 header asks for."""
        header = SCRIPT_HEADER.search(self.file.read_text("utf-8-sig", errors="replace"))
        try:
            table = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1])) if header else {}
            if not isinstance(wanted := table.get("dependencies", []), list):
                raise ValueError("dependencies must be a list")
            return [Requirement(str(one)) for one in wanted]
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the `# /// script` header of {self.file} is not valid: {reason}.") from None


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113  (these take any text)


def check_is_python(file: Path) -> None:
    """Refuse what is plainly no Python source. A stack's own Python finds the syntax errors."""
    if file.suffix.lower() == ".ipynb":
        raise InputError(f"{file} is a notebook: export it with `jupyter nbconvert --to script`.")
    with file.open("rb") as opened:
        if b"\0" in opened.read(1000):
            raise InputError(f"{file} is no Python source: it is binary, or saved as UTF-16.")


def suite_root(path: Path) -> Path:
    """A file or folder of benchmarks. A folder with an `asv.conf.json` stands for its `benchmark_dir`."""
    path = path.resolve()
    if not (configuration := path / "asv.conf.json").is_file():
        return path
    try:
        folder = path / str(
            load_json(str(configuration), js_comments=True).get("benchmark_dir", "benchmarks")
        )
    except (UserError, AttributeError) as error:
        raise InputError(f"{configuration} is not valid: {error}") from None
    if not folder.is_dir():
        raise InputError(f"{folder}, which {configuration.name} names as its benchmark_dir, is no folder.")
    return folder.resolve()


def pytest_files(root: Path) -> list[Path]:
    """The files whose tests take the fixture `benchmark`."""
    if not root.is_dir():
        is_asv = defines_asv_benchmarks(root) and not any(map(root.match, _TEST_FILES))
        return [root] if _takes_benchmark(root) and not is_asv else []
    found = []
    for folder, subfolders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
        subfolders[:] = [name for name in subfolders if not (is_environment or name.startswith("."))]
        found += [Path(folder, name) for name in names if any(map(Path(name).match, _TEST_FILES))]
    return sorted(filter(_takes_benchmark, found))


def defines_asv_benchmarks(file: Path) -> bool:
    return bool(_ASV_BENCHMARK.search(file.read_bytes()))


def _takes_benchmark(file: Path) -> bool:
    """The text is searched, and not parsed, since the file may be for a newer Python than ours."""
    text = file.read_bytes()
    return bool(re.search(rb"def\s+test", text) and _BENCHMARK_ARGUMENT.search(text))
