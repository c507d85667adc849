"""The command under an early Ctrl-C or a limit on memory, and the columns that it prints."""

import shutil
import subprocess
import sys

import pytest
from conftest import CHECKOUT

from chunkmark.render.columns import columns

INTERRUPTING = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, a: event == "import" and a[0] == sys.argv[1] and signal.raise_signal(2))
from chunkmark.cli import main
main(["export"])
"""


@pytest.mark.parametrize("module", ["click", "chunkmark.workspace", "asv", "pydantic"])
def test_ctrl_c_during_an_import_is_quiet(tmp_path, module):
    command = [sys.executable, "-c", INTERRUPTING, module]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "error: interrupted.\n")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_publish_survives_a_limit_on_address_space(tmp_path):
    (tmp_path / "results/reference").mkdir(parents=True)
    for pattern in ("benchmarks.json", "reference/machine.json", "reference/11d5b1ee-*"):
        for path in (CHECKOUT / "results").glob(pattern):
            shutil.copy(path, tmp_path / path.relative_to(CHECKOUT))
    command = ["sh", "-c", 'ulimit -v 16000000; exec "$0" -m chunkmark --workspace . publish', sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (tmp_path / "html/asv/index.html").exists()
    assert (tmp_path / "html/curve.svg").exists() or "`ulimit -v`" in done.stderr
    assert "stack trace" not in done.stderr


def test_columns_keep_text_as_it_is_however_narrow_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "10")
    monkeypatch.setenv("FORCE_COLOR", "1")
    long = "word " * 60 + "[bold]x[/] :smile:"
    assert columns([["a", "1", long], ["漢字", "100", ""]], [1]) == f"a       1  {long}\n漢字  100"
