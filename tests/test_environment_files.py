"""Every form of environment file. The locks in environments/ were made by their tools, and then shortened."""

import json
import re
import shutil

import pytest
from conftest import CHECKOUT

from chunkmark.errors import InputError
from chunkmark.stacks.files import reading
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.stacks.swap import name_of
from chunkmark.workspace import Workspace

FILES = CHECKOUT / "tests" / "environments"
TRACKED = ["zarr", "xarray", "numpy"]
OCEAN = "zarr==2.18.2 dask==2024.8.2 msgpack==1.0.8 s3fs==2024.6.1"
SMALL = "zarr==3.0.2 numpy==2.2.2"
# For each file: its Python, some of its pins, and packages that it must not have.
READINGS = {
    "show_versions.txt": ("3.12", "zarr==3.1.3 xarray==2025.9.1 netcdf4==1.7.2", "h5py libhdf5 python-bits"),
    "print_debug_info.txt": ("3.12", "zarr==3.1.1 numcodecs==0.16.1 numpy==2.3.2", "s3fs"),
    "conda_list.txt": ("3.12", OCEAN, "zstd libzlib tzdata"),
    "environment.yml": ("3.12", OCEAN, "zstd tzdata"),
    "pip_list.txt": ("3.12", SMALL, "package"),
    "conda_export.txt": ("3.12", SMALL, ""),
    "header_script.txt": ("3.12", "zarr==3.3.0", ""),
    "markers.txt": ("3.11", SMALL, ""),
    "constrained.txt": ("3.12", SMALL, ""),
    "project.toml": ("3.12", SMALL, "colorama fsspec"),
    "uv_lock.toml": ("3.12", f"{SMALL} iniconfig==2.0.0", "colorama fsspec ocean"),
    "uv_export.txt": ("3.12", SMALL, "colorama"),
    "pylock.toml": ("3.12", SMALL, "colorama"),
    "poetry_project.toml": ("3.11", "zarr==2.18.2", "colorama"),
    "poetry.lock": ("3.11", "zarr==2.18.2 numcodecs==0.13.1", "colorama"),
    "pixi.lock": ("3.12", "zarr==3.4.1 msgpack==1.2.3 iniconfig==2.0.0", "zstd libpython tzdata"),
}


def lines(found):
    return {f"{name_of(one)}{one.specifier}" for one in found.declared.wanted}


@pytest.fixture
def read(tmp_path):
    def read(text, name="pasted.txt", python=None):
        (tmp_path / name).write_text(text)
        return reading.read(tmp_path / name, TRACKED, python)

    return read


@pytest.fixture
def stacks():
    return Stacks(Snapshots(Workspace(CHECKOUT)), print)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", " \r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("name", READINGS)
def test_each_form_is_known_by_its_text(tmp_path, name, encoding, end):
    shutil.copy(FILES / "constraints.txt", tmp_path)
    (tmp_path / "pasted").write_bytes((FILES / name).read_text().replace("\n", end).encode(encoding))
    found, (python, pins, absent) = reading.read(tmp_path / "pasted", TRACKED), READINGS[name]
    assert found.python == python
    assert set(pins.split()) <= lines(found)
    assert set(absent.split()).isdisjoint(map(name_of, found.declared.wanted))


@pytest.mark.parametrize(
    "text",
    [
        'List of packages in environment: "x"\n\n  Name  Version  Build  Channel\n─────\n'
        "  python  3.11.9  hb806964_0_cpython  c\n"
        "  zarr  3.0.2  pyhd8ed1ab_0  c\n  zstd  1.5.6  ha6fb4c9_0  c\n",
        "python=3.11.9=hb806964_0_cpython\nzarr=3.0.2=pypi_0\nzstd=1.5.6=ha6fb4c9_0\n",
        "c/linux-64::python-3.11.9-hb806964_0_cpython\nc/noarch::zarr-3.0.2-pyhd8ed1ab_0\n"
        "c/linux-64::zstd-1.5.6-ha6fb4c9_0\n",
        "@EXPLICIT\nhttps://example.invalid/c/python-3.11.9-hb806964_0_cpython.conda#0f\n"
        "https://example.invalid/c/zarr-3.0.2-py_0.tar.bz2\n"
        "https://example.invalid/c/zstd-1.5.6-ha6fb4c9_0.conda\n",
        json.dumps(
            {
                "packages": [
                    {"name": "python", "version": "3.11.9", "build_string": "hb806964_0_cpython"},
                    {"name": "zarr", "version": "3.0.2", "build_string": "pyhd8ed1ab_0"},
                    {"name": "zstd", "version": "1.5.6", "build_string": "ha6fb4c9_0"},
                ]
            }
        ),
    ],
)
def test_each_form_of_conda_list(read, text):
    found = read(text)
    assert (found.python, lines(found)) == ("3.11", {"zarr==3.0.2"})
    assert found.declared.notes == ["left out, as in conda they are no Python packages: zstd."]


def test_an_environment_written_by_hand(read):
    found = read(
        "dependencies:\n- python>=3.13\n- conda-forge::zarr=3.0\n- xarray=2025.1.1\n- hdf5\n- numpy\n"
        "- pip:\n  - numpy==2.2.2\n"
    )
    assert (found.python, lines(found)) == (
        "3.13",
        {"zarr==3.0.*", "xarray==2025.1.1", "hdf5", "numpy==2.2.2"},
    )
    assert "hdf5" in found.declared.doubtful


def test_a_file_copied_from_a_terminal_into_markdown(read):
    assert lines(read("```yaml\ndependencies:\n- \x1b[32mzarr\x1b[0m=3.0.2\n```\n")) == {"zarr==3.0.2"}


def test_pip_list_as_json_with_a_notice(read):
    assert lines(read('[{"name": "zarr", "version": "3.0.2"}]\n\n[notice] A new pip')) == {"zarr==3.0.2"}


def test_a_report_inside_an_issue(read):
    report = (FILES / "print_debug_info.txt").read_text()
    found = read(f"### Steps\n\nchunks: 100\n\n```\n{report}```\n\n### More\n\nthreads: 4\n")
    assert lines(found) == lines(reading.read(FILES / "print_debug_info.txt", TRACKED))


def test_a_requirements_file_as_people_write_it(read, tmp_path):
    (tmp_path / "more.txt").write_text("xarray>=2025\n")
    found = read(
        "# déjà vu\n\n  Zarr == 3.0.8  # why\nnumpy \\\n  ==2.2.6 \\\n    --hash=sha256:00\n-r more.txt\n"
        "-e ../mine\nours @ file:///build/ours\n--index-url https://me:secret@example.invalid\n"
        'tomli==2.0.1; python_version < "3.11"\n'
    )
    assert (found.python, lines(found)) == ("3.12", {"zarr==3.0.8", "numpy==2.2.6", "xarray>=2025"})
    notes = " ".join(found.declared.notes)
    assert all(word in notes for word in ("line 8", "ours", "--index-url", "tomli"))
    assert "secret" not in notes


def test_a_python_that_the_user_names_decides_which_lines_apply():
    assert "numpy==2.1.3" in lines(reading.read(FILES / "uv_lock.toml", TRACKED, "3.11"))
    found = reading.read(FILES / "conda_list.txt", TRACKED, "3.13")
    assert "it is for Python 3.12.5, but Python 3.13 is used." in found.declared.notes


def test_a_python_that_is_too_old_is_replaced_with_a_note(read):
    found = read("dependencies:\n- python=3.9\n- zarr\n")
    assert (found.python, found.declared.notes) == (
        "3.10",
        ["it is for Python 3.9.*, but Python 3.10 is used."],
    )


@pytest.mark.parametrize(
    "text",
    [
        "-e ../zarr python",
        "zarr @ {uri}",
        "# Editable Git install with no remote (zarr==3.1.0)\n-e {path}",
        "Package Version   Editable project location\n------- --------- ---\nzarr    3.1.0.dev {path}",
    ],
)
def test_an_editable_install_is_that_working_tree(tmp_path, text):
    for name in ("zarr python", "work"):
        (tmp_path / name).mkdir()
    tree = tmp_path / "zarr python"
    (tree / "pyproject.toml").write_text('[project]\nname = "zarr"\n')
    (tmp_path / "work/pins.txt").write_text(text.format(path=tree, uri=tree.as_uri()))
    assert reading.read(tmp_path / "work/pins.txt", TRACKED).source == f"dir:{tree}"


def test_a_url_with_a_revision_is_that_commit(read):
    found = read(
        '# /// script\n# dependencies = ["zarr@git+https://example.invalid/z.git@main"]\n# ///\n', "a.py"
    )
    assert found.source == "git:https://example.invalid/z.git@main"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("pins.txt", "", "names no package"),
        ("pins.txt", "numpy\nzarr 3.0.8", "line 2: 'zarr 3.0.8' is not a requirement"),
        ("pins.txt", "zarr @ file:///build/zarr", "zarr is not pinned to a release"),
        ("pins.txt", "-e ../gone/zarr-python", "there is no working tree at ../gone/zarr-python"),
        ("pins.txt", "-e git+https://example.invalid/z#egg=zarr", "zarr is not pinned to a release"),
        ("pins.txt", "-r pins.txt", "includes itself"),
        ("pins.txt", "-c other.txt", "other.txt does not exist"),
        ("pins.txt", "Package Version\nzarr\n", "'zarr' is no row of `pip list`"),
        ("a.py", "import zarr", "use --script"),
        ("a.toml", "[project", "a.toml cannot be read"),
        ("a.toml", "[tool.ruff]", "no pyproject.toml with a project"),
        ("a.yml", "name: ocean", "has no 'dependencies'"),
        ("a.yml", "dependencies: [", "a.yml cannot be read"),
        ("a.json", "[1, 2]", "no list of packages"),
        ("pixi.lock", "environments: 3", "no valid pixi.lock"),
    ],
)
def test_a_bad_file_gets_its_cause(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["show_versions.txt", "header_script.txt", "markers.txt"])
def test_a_file_resolves_to_its_own_pins(stacks, name):
    lock, (python, pins, absent) = stacks.get(str(FILES / name)), READINGS[name]
    assert lock.python == python
    assert set(pins.split()) <= set(lock.requirements)
    assert set(absent.split()).isdisjoint(lock.pins)


@pytest.mark.slow
def test_conda_list_and_its_export_are_one_stack(stacks, tmp_path):
    lock = stacks.get(str(FILES / "conda_list.txt"))
    assert set(OCEAN.split()) <= set(lock.requirements)
    assert stacks.get(str(FILES / "environment.yml")).contents == lock.contents
    without_builds = re.sub(r"(?m)^(  - [^=]+=[^=]+)=\S+$", r"\1", (FILES / "environment.yml").read_text())
    (tmp_path / "bare.yml").write_text(without_builds)
    assert stacks.get(str(tmp_path / "bare.yml")).contents == lock.contents


@pytest.mark.slow
def test_a_listing_keeps_pins_that_conflict(stacks, tmp_path):
    (tmp_path / "list.txt").write_text("Package Version\nzarr 3.0.2\nnumcodecs 0.13.1\nnumpy 2.2.2\n")
    assert stacks.get(str(tmp_path / "list.txt")).pins["numcodecs"] == "0.13.1"
    assert "its versions are kept, although zarr==3.0.2 depends on numcodecs" in stacks.notes[0]


def test_the_command_shows_pins_and_notes(user):
    (user.folder / "pins.txt").write_text("zarr<2.18\npywin32==308\n")
    shown = json.loads(user.chunkmark("stack", "pins.txt", "--json").stdout)
    assert (shown["name"], shown["python"]) == ("pins.txt", "3.12")
    assert (shown["pins"]["zarr"], shown["pins"]["numcodecs"]) == ("2.17.2", "0.12.1")
    assert shown["notes"] == ["pins.txt: left out, as they are built only for other systems: pywin32==308."]
