"""Making asv's site work offline.

Its page names libraries on other hosts, and gets copies from npm instead.
"""

import re
import tarfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from chunkmark.errors import ChunkmarkError
from chunkmark.system import cache, npm

FOLDER = "libraries"


class Library(NamedTuple):
    hash: str  # of its archive
    files: dict[str, str]  # from the end of an address in asv's page to the file in the archive


# These are the releases that asv names, except that npm has only a later one of the table plugin.
LIBRARIES = {
    "jquery@3.3.1": Library(
        "sha512-Ubldcmxp5np52/ENotGxlLe6aGMvmF4R8S6tZjsP6Knsaxd/xp3Zrh50cG93lR6nPXyUFwzN3ZSOQI0wRJNdGg==",
        {"jquery-3.3.1.min.js": "dist/jquery.min.js"},
    ),
    "flot@0.8.3": Library(
        "sha512-xg2otcTJDvS+ERK+my4wxG/ASq90QURXtoM4LhacCq0jQW2jbyjdttbRNqU2cPykrpMvJ6b2uSp6SAgYAzj9tQ==",
        {
            f"0.8.3/jquery.flot{part}.min.js": f"jquery.flot{part}.js"
            for part in ("", ".time", ".selection", ".categories")
        },
    ),
    "flot-orderbars@1.0.0": Library(
        "sha512-Jv51fvzevUjNXEeozpwEKfPjhiZhfiJddv0WHjduUTCmSF+7T5K7C9c9Y1wIVmUhDBv5fLMjgbwKecT0GIKPZA==",
        {"1.0.0/js/jquery.flot.orderBars.js": "js/jquery.flot.orderBars.js"},
    ),
    "stupid-table-plugin@1.1.3": Library(
        "sha512-2Vk7XouQPxUQPRe9w0Fu7ZZ8kHLK7rDoLMsCgtKxRNJ7f4dSOGvW9CkHsq5wD6QsaEnWoyLBYH3xOEsrK3yWBg==",
        {"1.0.1/stupidtable.min.js": "stupidtable.min.js"},
    ),
    "blueimp-md5@2.19.0": Library(
        "sha512-DRQrD6gJyy8FbiE4s+bDoXS9hiW3Vbx5uCdwvcCf3zLHL+Iv7LtGHLpr+GZV8rHG8tK766FGYBwRbu8pELTt+w==",
        {"2.19.0/js/md5.min.js": "js/md5.min.js"},
    ),
    "bootstrap@3.1.1": Library(
        "sha512-TAzqS8E/ISpVHP29gYhy+1NSV+FJwApDVQhDfgLYsIuUDJiqJzH2DfORN5tiu+Ie2iBLrzEG34t4Rf465cigqg==",
        {f"3.1.1/{file}": file for file in ("dist/js/bootstrap.min.js", "dist/css/bootstrap.min.css")},
    ),
}
# The hash that follows an address is that of the other host's file, which may be minified differently.
_OUTSIDE = re.compile(r'(?P<attribute>src|href)="(?P<url>https://[^"]+)" integrity="[^"]+" crossorigin="\w+"')


def copy_into(site: Path, page: str) -> str:
    """Put the libraries and their licences into the site, and return its page as it reads with them."""
    copies = {
        end: f"{FOLDER}/{_name(pinned)}/{PurePosixPath(file).name}"
        for pinned, library in LIBRARIES.items()
        for end, file in library.files.items()
    }

    def local(match: re.Match[str]) -> str:
        for end, copy in copies.items():
            if match["url"].endswith(end):
                return f'{match["attribute"]}="{copy}"'
        raise ChunkmarkError(f"this release of asv needs {match['url']}, which Chunkmark does not know.")

    offline = _OUTSIDE.sub(local, page)
    with cache.in_use():
        for pinned, path in npm.archives({pinned: one.hash for pinned, one in LIBRARIES.items()}).items():
            _unpack(path, list(LIBRARIES[pinned].files.values()), site / FOLDER / _name(pinned))
    return offline


def _name(pinned: str) -> str:
    return pinned.replace("@", "-")


def _unpack(path: Path, files: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path) as archive:
        for member in archive:
            name = member.name.removeprefix("package/")
            if (name in files or name.startswith("LICENSE")) and (content := archive.extractfile(member)):
                (folder / PurePosixPath(name).name).write_bytes(content.read())
