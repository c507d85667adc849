"""Declaring the packages that a benchmark needs besides those of the snapshots."""

from collections.abc import Callable
from typing import Any

_PREFIXES = ("time_", "track_", "peakmem_")


def extra_packages(*names: str) -> Callable[[Any], Any]:
    """Decorate a benchmark, or a class of benchmarks, with the names of the packages that it needs.

    Chunkmark lays each package's release of the stack's date on top of the stack. Import them inside
    functions, since benchmarks are listed without them.
    """

    def decorate(target: Any) -> Any:
        functions = [target]
        if isinstance(target, type):
            functions = [one for name, one in vars(target).items() if name.startswith(_PREFIXES)]
        if not functions:
            raise ValueError(f"{target.__name__} defines no benchmark: decorate the class that does.")
        for function in functions:
            function.extra_packages = sorted(names)  # asv lists the attributes of a benchmark's function
        return target

    return decorate
