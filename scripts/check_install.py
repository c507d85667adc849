"""Exit with status 0 only if this Python has this checkout installed, with all that the tests need."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

import chunkmark

CHECKOUT = Path(__file__).resolve().parents[1]


def main() -> None:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    if Path(chunkmark.__file__).resolve().parent != CHECKOUT / "src" / "chunkmark":
        sys.exit("another copy of Chunkmark is installed.")
    installed = metadata.distribution("chunkmark")
    scripts = {entry.name: entry.value for entry in installed.entry_points.select(group="console_scripts")}
    if (installed.version, scripts) != (project["version"], project["scripts"]):
        sys.exit("Chunkmark's version or commands have changed since it was installed.")
    for needed in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["test"]]):
        applies = needed.marker is None or needed.marker.evaluate()
        if applies and not any(
            one.version in needed.specifier for one in metadata.distributions(name=needed.name)
        ):
            sys.exit(f"{needed} is not installed.")


if __name__ == "__main__":
    main()
