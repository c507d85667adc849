"""What the pages give a reader to paste runs as it is: the Settings code, and each kind of command."""

import html
import os
import re
import shlex

import pytest
from conftest import BIN, CHECKOUT
from made_up import BENCHMARKS, WORKLOADS, discovery, record

from chunkmark.model.network import Network
from chunkmark.results import discoveries
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner.worker_environment import start_worker_environment
from chunkmark.site import advice
from chunkmark.site.build import build_pages
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import processes
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

SNAPSHOTS = Snapshots(Workspace(CHECKOUT))
# Each distinct snippet, by the name of an option that it selects.
SNIPPETS = {
    question.snippet(choice): f"{question.parameter}={choice}"
    for question in advice.QUESTIONS
    for choice in question.options
    if question.snippet(choice)
}

# Pastes a snippet at Python's prompt, and then uses it as a reader would.
PASTE_AND_USE = """
import code, os, sys, uuid

class Prompt(code.InteractiveConsole):
    def showtraceback(self, *arguments, **options):
        raise
    showsyntaxerror = showtraceback

(snippet, option), pasted = sys.argv[1:], {}
prompt = Prompt(pasted)
assert not [prompt.push(line) for line in snippet.splitlines()][-1], "the prompt waits for more"

import numpy, zarr
values, name = numpy.arange(64.0).reshape(8, 8), uuid.uuid4().hex
parameter, choice = option.split("=")
if "write" in pasted:
    pasted["write"](name, values, (4, 4))
if choice == "icechunk":
    import icechunk
    repository = icechunk.Repository.open_or_create(icechunk.local_filesystem_storage(name))
    session = repository.writable_session("main")
    store = session.store
elif "s3_store" in pasted:
    store = pasted["s3_store"](f"{os.environ['CHUNKMARK_S3_URL']}/{name}", read_only=False)
else:
    store = name
if "write" not in pasted:
    zarr.create_array(store, data=values, chunks=(4, 4))
    if choice == "icechunk":
        session.commit("values")
array = zarr.open_array(store)
assert (pasted["read"](name) if "read" in pasted else array[...]).tolist() == values.tolist()
assert array.chunks == (4, 4)
print({
    "pipeline": lambda: type(array._async_array.codec_pipeline).__name__,
    "workers": lambda: zarr.config.get("threading.max_workers"),
    "concurrency": lambda: zarr.config.get("async.concurrency"),
    "pool": lambda: store.fs.config_kwargs["max_pool_connections"],
    "store": lambda: type(store.store).__module__,
    "implementation": lambda: [type(array._async_array.codec_pipeline).__name__, *pasted],
}[parameter](), flush=True)
os._exit(0)  # on a busy machine, obstore's threads can abort Python while it shuts down
"""


@pytest.fixture(scope="module")
def worker_env():
    with start_worker_environment(Network(latency_ms=0), SNAPSHOTS.fixed_python()) as worker_env:
        yield worker_env


def test_every_option_but_the_default_has_code():
    for question in advice.QUESTIONS:
        assert all(map(question.snippet, list(question.options)[1:])), question.title


@pytest.mark.slow
@pytest.mark.parametrize(("snippet", "option"), SNIPPETS.items(), ids=list(SNIPPETS.values()))
def test_a_snippet_runs_as_pasted_and_takes_effect(worker_env, tmp_path, snippet, option):
    command = [SNAPSHOTS.fixed_python(), "-c", PASTE_AND_USE, snippet.code, option]
    done = processes.run(command, env=worker_env.for_guest(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert option.partition("=")[2] in done.stdout.lower()
    assert {module.partition(".")[0] for module in snippet.modules} <= set(snippet.packages)


def test_settings_gives_each_winner_its_packages_and_code(user, browser):
    workspace = Workspace(user.with_suite(CHECKOUT / "benchmarks", ["2025-06"]).folder)
    ResultsFolder(workspace.results).save_benchmarks(BENCHMARKS.values())
    for name, time in {"zarr-python": 9.0, "zarrs": 2.1, "tensorstore": 2.0, "icechunk": 8.0}.items():
        record(workspace, f"implementations.Read.time_read('{name}')", [time], start=6)
    build_pages(workspace)
    browser.open(workspace.html / "index.html", "#settings")
    assert browser.texts(".snippet summary") == ["Code for tensorstore", "Code for zarrs"]
    install, code = (block.get_property("textContent") for block in browser.all(".snippet pre")[2:])
    assert install == "pip install 'zarr>=3.0.8' 'zarrs>=0.1.4'"

    python = user.home / "venv/bin/python"
    user.env["HOME"] = os.environ["HOME"]  # for uv's settings and cache
    user.call("uv", "venv", "--python", SNAPSHOTS.fixed_python(), python.parents[1])
    user.call("uv", *shlex.split(install), "--python", python)
    user.call(python, "-c", f"{code}print(zarr.zeros(4)[...])")


def test_the_pattern_of_each_workloads_command_selects_it_alone():
    for label, workload in WORKLOADS.items():
        assert list(filter(re.compile(workload.pattern).search, WORKLOADS)) == [label]


SUITE = '''
from importlib.metadata import version

class Toy:
    """zarr 3 makes it call more."""

    version = "1"
    params = (("small", "full"), ("it's one",))
    param_names = ("size", "name")
    rounds = repeat = number = 1

    def setup(self, size, name):
        self.major = int(version("zarr")[0])

    def time_load(self, size, name):
        for _ in range(100 * self.major):
            abs(1)

    def track_major(self, size, name):
        return self.major
'''


def printed(page):
    """Each command in a page's text."""
    blocks = re.findall(r"<(?:pre|code)[^>]*>(chunkmark [^<]*)", page.read_text())
    return [line for block in blocks for line in html.unescape(block).splitlines()]


def test_each_kind_of_printed_command_runs_in_a_shell(user, browser, tmp_path):
    """tests/test_conform_adapters.py runs the command of a conformance cell."""
    (suite := tmp_path / "suite").mkdir()
    (suite / "__init__.py").touch()
    (suite / "toy.py").write_text(SUITE)
    workspace = Workspace(user.with_suite(suite, ["2025-01", "2025-02"]).folder)
    front = workspace.html / "index.html"

    def paste(commands, *words):
        (command, *_) = (one for one in commands if all(word in one for word in words))
        user.env["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        return user.call("/bin/sh", "-c", command).stdout

    build_pages(workspace)
    of_empty_page = printed(front)
    paste(of_empty_page, "chunkmark run")
    user.chunkmark("run", "2025-01..2025-02", "--size", "full", "--bench", "major")
    paste(of_empty_page, "chunkmark publish")
    paste(printed(front), "chunkmark run", "settings")

    browser.open(front, "#compare?from=2025-01&to=2025-02&q=major")
    assert "track_major('full', \"it's one\")" in paste(browser.texts(".check .command"))
    (of_load,) = front.parent.glob("machines/*/toy.Toy.time_load*")
    assert "zarr 2.18.4 -> 3.0.0" in paste(printed(of_load), "chunkmark blame", "--metric calls")
    assert "zarr 2.18.4 -> 3.0.0" in paste(printed(front), "chunkmark blame", "major")

    earlier = discovery("2025-01", "2025-02", culprits=[{"package": "zarr", "from": "2.18.4", "to": "3.0.0"}])
    discoveries.add(workspace.results, earlier.model_copy(update={"probes": 10}))
    build_pages(workspace)
    of_release = printed(workspace.html / "releases/zarr-3.0.0.html")
    assert "The values are calls." in paste(of_release, "chunkmark compare", "--metric calls")
    assert "time_load" in paste(of_release, "chunkmark explain", "time_load")
    assert "of 10 probes" in paste(of_release, "chunkmark discover")
