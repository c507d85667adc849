"""Users' own scripts, asv suites and pytest tests, in real workers of the Python that runs these tests."""

import json
import os
import sys
import sysconfig
import textwrap
from contextlib import chdir, closing
from pathlib import Path

import pytest
from conftest import contents

from chunkmark.errors import InputError
from chunkmark.model.workload import workloads_of
from chunkmark.runner import pytest_tools
from chunkmark.runner.own_code import Script
from chunkmark.runner.tasks import Selection, Source
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import plain_variables


class Folder:
    """A user's directory. Its `log`, which lies outside it, is where the code notes what it did."""

    def __init__(self, tmp_path):
        self.path, self.scratch, self.log = tmp_path / "a folder", tmp_path / "scratch", tmp_path / "log"
        self.path.mkdir()
        self.scratch.mkdir()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def worker(self, kind, name, guest="workloads", arguments=()):
        with chdir(self.path):
            source = (
                Source.of_script(Script(Path(name), arguments))
                if kind == "script"
                else Source.of_file(Path(name))
            )
        assert source.kind == kind
        if kind == "pytest":
            pytest_tools.install(Path(sys.executable), sysconfig.get_python_version())
        settings = source.settings
        variables = plain_variables(os.environ) | {
            "CHUNKMARK_SOURCE": json.dumps(settings),
            "CHUNKMARK_SCRATCH": str(self.scratch),
            "LOG": str(self.log),
        }
        return closing(Worker.in_stack(Path(sys.executable), guest, variables, self.scratch))

    def workloads(self, kind, name, arguments=()):
        with self.worker(kind, name, arguments=arguments) as worker:
            return workloads_of(
                worker.ask({"do": "discover", "root": str(self.path / name)}, 60)["benchmarks"]
            )

    def ask(self, kind, name, request, guest="workloads", arguments=()):
        """For each workload, its answer to a request, or else its error."""
        answers = {}
        with self.worker(kind, name, guest, arguments) as worker:
            for one in self.workloads(kind, name, arguments):
                workload = {"root": str(self.path / name), "name": one.name, "choice": one.choice}
                workload["caches"] = str(self.scratch / "caches")
                try:
                    answers[one.label] = worker.ask({**request, "workload": workload}, 60)
                except GuestError as error:
                    answers[one.label] = str(error)
        return answers

    def measure(self, kind, name, arguments=()):
        request = {"do": "measure", "attributes": {"repeat": (3, 3, 0), "warmup_time": 0}, "core": None}
        return self.ask(kind, name, request, arguments=arguments)

    def memory(self, kind, name):
        answers = self.ask(kind, name, {"do": "count", "metrics": ["memory"]}, "counting")
        return {label: answer["samples"][0]["values"]["memory"] for label, answer in answers.items()}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_a_script_runs_as_python_would_run_it(folder):
    folder.write("input.txt", "rain")
    folder.write("code/helper.py", "SEEN = []")
    folder.write(
        "code/my job.py",
        """
        import gc, multiprocessing, os, sys
        import helper

        def square(x):
            return x * x

        if __name__ == "__main__":
            multiprocessing.set_start_method("spawn")
            with multiprocessing.Pool(1) as pool:
                helper.SEEN.append(pool.apply(square, [3]))
            print("printing is harmless", flush=True)
            with open(os.environ["LOG"], "a") as log:
                print(open("input.txt").read(), sys.argv[1:], helper.SEEN, gc.isenabled(), file=log)
            sys.exit(0)
        """,
    )
    before = contents(folder.path)
    answers = folder.measure("script", "code/my job.py", ["--days", "a b"])
    assert len(answers["my_job.time_script(\"--days 'a b'\")"]["samples"]) == 3
    assert folder.log.read_text().splitlines() == ["rain ['--days', 'a b'] [9] True"] * 4
    assert contents(folder.path) == before


def test_a_scripts_imports_are_not_measured_but_its_own_modules_are(folder):
    folder.write("lazy.py", "def main():\n    import unittest.mock, xml.dom.minidom\nmain()")
    folder.write("work.py", "VALUES = bytes(5_000_000)")
    folder.write("thin.py", "import work")
    assert folder.memory("script", "lazy.py")["lazy.time_script"] < 50_000
    assert 5_000_000 < folder.memory("script", "thin.py")["thin.time_script"] < 5_100_000


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("x = 1\nopen('absent.nc')", "job.py failed at line 2: FileNotFoundError"),
        ("import argparse\nargparse.ArgumentParser().error('no --days')", "status 2; it printed: job.py: er"),
        ("raise SystemExit('no rain')", "it exited with the message 'no rain'"),
        ("raise NotImplementedError", "job.py failed at line 1: NotImplementedError"),
        ("import os\nos.mkdir('out.zarr')", "cannot run twice in one folder and process"),
        ("import json\nassert not hasattr(json, 'mark')\njson.mark = 1", "cannot run twice"),
        (
            "import os\nif not os.path.exists('out'):\n    os.mkdir('out')",
            "wrote out in its first run and not",
        ),
    ],
)
def test_a_script_that_cannot_be_measured_says_why(folder, code, said):
    folder.write("job.py", code)
    assert said in folder.measure("script", "job.py")["job.time_script"]


def test_a_script_may_overwrite_its_output(folder):
    folder.write("job.py", "import os\nos.makedirs('out', exist_ok=True)\nopen('out/0', 'w').close()")
    assert len(folder.measure("script", "job.py")["job.time_script"]["samples"]) == 3


def test_a_file_of_benchmarks_is_no_script(folder):
    folder.write("bench.py", "import os\ndef time_it():\n    pass")
    with pytest.raises(GuestError, match="give it with --file"):
        folder.workloads("script", "bench.py")


def test_editing_a_script_or_its_own_modules_makes_a_new_version(folder):
    versions = []
    for name, text in [("job.py", "import a"), ("a.py", "import b"), ("b/c.py", ""), ("unused.py", "")]:
        folder.write(name, text)
        versions.append(folder.workloads("script", "job.py")[0].benchmark["version"])
    assert len(set(versions)) == 3 and versions[2] == versions[3]


def test_a_script_and_its_arguments_survive_a_command_line(folder, monkeypatch):
    monkeypatch.chdir(folder.path)
    folder.write("my job.py", "")
    for text, arguments in [("my job.py", ()), ("'my job.py' -n 'a b'", ("-n", "a b"))]:
        script = Script.parse(text)
        assert script == Script(Path("my job.py"), arguments) == Script.parse(script.text)
    for text, said in [
        (".", "is a folder"),
        ("no.py -x", "'no.py' does not exist"),
        ("a 'b", "closing quot"),
    ]:
        with pytest.raises(InputError, match=said):
            Script.parse(text)


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_header_adds_packages_but_leaves_tracked_versions_to_the_stack(tmp_path, saved):
    file, said = tmp_path / "job.py", []
    header = '# /// script\n# dependencies = [\n#   "Zarr[remote]==3.3.0",\n#   "tqdm>=4",\n# ]\n# ///\n#\n'
    file.write_bytes(saved(header).encode())
    assert Selection(scripts=[Script(file)]).dependencies(["zarr"], said.append) == [
        "Zarr[remote]",
        "tqdm>=4",
    ]
    assert said == ["note: job.py asks for Zarr[remote]==3.3.0, but each stack keeps its own version."]


def values(answers):
    return {
        label: answer if isinstance(answer, str) else answer["samples"][0]["values"]["time"]
        for label, answer in answers.items()
    }


def test_a_suite_keeps_its_relative_imports_and_hides_no_package(folder):
    folder.write("suite/__init__.py", "SEVEN = 7")
    folder.write(
        "suite/click.py", "import click\ndef track_real(): return len(click.style('ab', reset=False))"
    )
    folder.write("suite/deep/__init__.py", "")
    folder.write("suite/deep/one.py", "from .. import SEVEN\ndef track_seven(): return SEVEN")
    folder.write("suite/absent.py", "import absent\ndef track_never(): return 0")
    found = values(folder.measure("asv", "suite"))
    assert "No module named 'absent'" in found.pop("absent.import")
    assert found == {"click.track_real": 2, "deep.one.track_seven": 7}
    assert values(folder.measure("asv", "suite/deep/one.py")) == {"one.track_seven": 7}
    folder.write("asv.conf.json", '{\n// a comment\n"benchmark_dir": "suite"}')
    assert Source.of_file(folder.path).root == folder.path / "suite"


def test_the_scripts_in_a_plain_folder_are_not_run(folder):
    folder.write("bench.py", "import helper\ndef track_one(): return helper.ONE")
    folder.write("helper.py", "ONE = 1")
    folder.write("deploy.py", "import os\nopen(os.environ['LOG'], 'w')")
    assert values(folder.measure("asv", ".")) == {"bench.track_one": 1}
    assert not folder.log.exists()


def test_benchmarks_read_the_users_directory_but_never_write_to_it(folder):
    for name in ("data/input.txt", "data/out.zarr/zarr.json", "data/out.zarr/c/0", "notes.txt"):
        folder.write(name, "12")
    folder.write(
        "bench.py",
        f"""
        import os, shutil
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path

        class Cached:
            def setup_cache(self):
                Path("made.txt").write_text("3")
            def track_cached(self):
                return int(Path("made.txt").read_text())

        def track_is_own():
            return int(os.getcwd() == {str(folder.path)!r})

        def track_writes():
            os.mkdir("new")
            ThreadPoolExecutor().submit(Path("notes.txt").write_text, "lost").result()
            shutil.rmtree("data/out.zarr/c", ignore_errors=True)
            os.mkdir("data/out.zarr")
            return int(Path("data/input.txt").read_text())
        """,
    )
    before = contents(folder.path)
    assert list(values(folder.measure("asv", "bench.py")).values()) == [3, 1, 12]
    assert contents(folder.path) == before and not (folder.path / "new").exists()


@pytest.mark.slow
def test_pytest_runs_its_own_tests_around_our_calls(folder):
    folder.write("pytest.ini", "[pytest]\naddopts = --cov\npythonpath = checkout\nfilterwarnings = error")
    folder.write("checkout/click.py", "raise AssertionError('the checkout stood in for the stack')")
    folder.write(
        "tests/conftest.py",
        """
        import click, contextvars, os, pytest

        @pytest.fixture
        def log():
            with open(os.environ["LOG"], "a") as file:
                yield file.write
                file.write(".")

        @pytest.fixture
        def variable():
            variable = contextvars.ContextVar("variable")
            variable.set(5)
            return variable
        """,
    )
    folder.write(
        "tests/test_it.py",
        """
        import pytest

        @pytest.mark.parametrize("size", [2_000_000, pytest.param(0, marks=pytest.mark.skip)], ids=["a", "b"])
        def test_plain(size, benchmark, variable):
            assert len(benchmark(lambda: bytes(size * variable.get()))) == 5 * size

        class TestRounds:
            def test_used_up(self, benchmark, log):
                left = ["x", "y"]
                benchmark.pedantic(log, setup=lambda: ((left.pop(),), {}), rounds=2)

        def test_wrong(benchmark):
            assert benchmark(int) == 1

        def test_other():
            raise AssertionError
        """,
    )
    before = contents(folder.path)
    answers = folder.measure("pytest", "tests")
    assert answers.pop("test_it.test_wrong").startswith("AssertionError: assert 0 == 1")
    assert {label: len(answer["samples"]) for label, answer in answers.items()} == {
        "test_it.test_plain('a')": 3,
        "test_it.test_plain('b')": 0,
        "test_it.TestRounds.test_used_up": 3,
    }
    assert folder.log.read_text() == "yx.y."
    counted = folder.ask("pytest", "tests/test_it.py", {"do": "count", "metrics": ["memory"]}, "counting")
    assert 10_000_000 < counted["test_it.test_plain('a')"]["samples"][0]["values"]["memory"] < 10_100_000
    assert contents(folder.path) == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["test_it.py", "conftest.py"])
def test_tests_that_pytest_cannot_collect_name_the_cause(folder, name):
    folder.write("test_it.py", "def test_it(benchmark): pass")
    folder.write(name, "import absent\ndef test_it(benchmark): pass")
    with pytest.raises(GuestError, match="ModuleNotFoundError: No module named 'absent'"):
        folder.workloads("pytest", "test_it.py")
