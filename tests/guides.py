"""Running the commands of a guide in docs/, exactly as they are printed there."""

import os
import re

from conftest import CHECKOUT


def blocks(guide, language="sh"):
    """The text of each fenced block in that language, in order. `guide` is a name such as "guide-data.md"."""
    text = (CHECKOUT / "docs" / guide).read_text()
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)
    assert found, f"{guide} has no {language} block"
    return found


def run(user, block, status=0):
    """Run a block in the user's folder, with bash, up to the first command that fails.

    Each block gets a new shell, so a `cd` lasts only to its end. Returns the process, with its `stdout`.
    """
    user.env["PATH"] = os.pathsep.join([str(user.programs), os.environ["PATH"]])
    return user.call("/bin/bash", "-e", "-o", "pipefail", "-c", block, status=status)
