"""Claims or removes a sweep's prefix in a user's bucket on GCS or Azure.

Its arguments: KIND URL claim|remove.
"""

import sys

from chunkmark_guest import loop
from chunkmark_guest.stores import KINDS, Cloud


def main(kind: str, url: str, action: str) -> None:
    location = KINDS[kind](url)
    assert isinstance(location, Cloud)
    if action == "claim":  # this proves that we may list and write
        location.sizes()
        location.put(".claimed", b"chunkmark")
    else:
        location.remove()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:  # whatever it is, the host has to show it on one line
        loop.exit_with(" ".join(f"{type(error).__name__}: {error}".split()))
