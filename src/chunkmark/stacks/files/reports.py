"""What `xarray.show_versions()` and `zarr.print_debug_info()` print, as it is pasted into an issue."""

import re

from chunkmark.stacks.files.declared import Declared

MARK = re.compile(r"(?mi)^\W*(INSTALLED VERSIONS|Required dependencies|python: +\d+\.\d)")
_ABOUT_THE_MACHINE = {
    "commit",
    "python-bits",
    "os",
    "os-release",
    "machine",
    "processor",
    "platform",
    "byteorder",
}
_NOT_ON_PYPI = {"libhdf5", "libnetcdf", "conda"}
# xarray prints the names of modules.
_RENAMED = {"iris": "scitools-iris", "nio": "pynio"}


def read(text: str) -> Declared:
    found, absent = Declared(is_listing=True), []
    start = next(MARK.finditer(text)).start()
    # The report ends where its block does, and the issue's own text goes on.
    report = re.split(r"(?mi)</details>|^\W*(?:```|#+ )", text[start:].lstrip("`\n"))
    for block in (block for block in report if MARK.search(block)):
        for key, version in re.findall(r"(?m)^[>*\- \t]*([A-Za-z][\w.-]*):[ \t]+(\S+)", block):
            name = key.lower()
            if name == "python":
                found.python = re.sub(r"^(\d+\.\d+).*", r"\1.*", version)
            elif name in _ABOUT_THE_MACHINE or not (version[0].isdigit() or version == "installed"):
                continue
            elif name in _NOT_ON_PYPI:
                absent.append(f"{key} {version}")
            else:
                found.pin(_RENAMED.get(name, name), version)
    found.leave_out(absent, "as they are not PyPI's packages")
    return found
