"""Of a user's settings for uv, only the index and the way to reach it have any effect."""

import base64
import os
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chunkmark.errors import InputError
from chunkmark.stacks import index, user_settings, uv

LOGIN = "Basic " + base64.b64encode(b"me:secret").decode()


class PrivateIndex(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == LOGIN:
            super().do_GET()
        else:
            self.send_error(401)


def write_wheel(folder, version):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"toy-{version}-py3-none-any.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: toy\nVersion: {version}\n"
        wheel.writestr(f"toy-{version}.dist-info/METADATA", metadata)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no settings, whose cache lies inside a project."""
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(user_settings, "_pip_index", lambda: None)
    monkeypatch.setenv("CHUNKMARK_CACHE", str(tmp_path / "project/cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    for folder in ("project", "user/uv", "system/uv"):
        (tmp_path / folder).mkdir(parents=True)
    return tmp_path


@pytest.fixture
def url(home, monkeypatch):
    """An index with toy 1.0, 2.0 and 3.0a1. A folder beside it, and a second index, offer toy 9.0."""
    for version in ("1.0", "2.0", "3.0a1"):
        write_wheel(home / "served/toy", version)
    write_wheel(home / "served/extra/toy", "9.0")
    monkeypatch.setenv("UV_INDEX_MY_MIRROR_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_MY_MIRROR_PASSWORD", "secret")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PrivateIndex, directory=home / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def resolved():
    return uv.call("pip", "compile", "-", "--no-header", "--no-annotate", feed=["toy"]).strip()


@pytest.mark.parametrize(
    "file",
    ["project/uv.toml", "project/pyproject.toml", "user/uv/uv.toml", "system/uv/uv.toml", "named.toml"],
)
def test_a_file_gives_its_default_index_and_nothing_else(home, url, monkeypatch, file):
    table = "tool.uv." if "pyproject" in file else ""
    extra = url.replace("//", "//me:secret@")
    (home / file).write_text(
        f'{table}resolution = "lowest"\n{table}pip.prerelease = "allow"\n'
        f'[[{table}index]]\nurl = "{extra}/extra"\n'
        f'[[{table}index]]\nname = "my-mirror"\nurl = "{url}"\ndefault = true\n'
    )
    if file == "named.toml":
        monkeypatch.setenv("UV_CONFIG_FILE", str(home / file))
    assert user_settings.variables()["UV_DEFAULT_INDEX"] == f"my-mirror={url}"
    assert resolved() == "toy==2.0"
    with index.client() as client:
        assert len(client.get_project_page("toy").packages) == 3


def test_variables_do_not_change_what_is_resolved(home, url, monkeypatch):
    (home / "constraints.txt").write_text("toy<2")
    for name, value in {
        "UV_DEFAULT_INDEX": f"my-mirror={url}",
        "UV_RESOLUTION": "lowest",
        "UV_PRERELEASE": "allow",
        "UV_CONSTRAINT": home / "constraints.txt",
        "UV_FIND_LINKS": home / "served/extra/toy",
        "UV_INDEX": url.replace("//", "//me:secret@") + "/extra",
        "UV_OFFLINE": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    assert resolved() == "toy==2.0"


def test_the_way_to_the_index_gets_through_and_the_nearest_setting_wins(home, monkeypatch):
    (home / "system/uv/uv.toml").write_text(
        'index-url = "http://127.0.0.1/system"\nnative-tls = true\nkeyring-provider = "disabled"\n'
        'https-proxy = "http://127.0.0.1/proxy"\nno-proxy = ["a", "b"]\nallow-insecure-host = ["a", "b"]\n'
    )
    (home / "user/uv/uv.toml").write_text('[pip]\nindex-url = "http://127.0.0.1/user"\n')
    monkeypatch.setenv("UV_KEYRING_PROVIDER", "subprocess")
    monkeypatch.setenv("UV_A_FUTURE_SETTING", "1")
    env = user_settings.variables()
    assert {name: env[name] for name in env if name.startswith("UV_") or name.endswith("_PROXY")} == {
        "UV_DEFAULT_INDEX": "http://127.0.0.1/user",
        "UV_NATIVE_TLS": "1",
        "UV_KEYRING_PROVIDER": "subprocess",
        "UV_INSECURE_HOST": "a b",
        "HTTPS_PROXY": "http://127.0.0.1/proxy",
        "NO_PROXY": "a,b",
    }


@pytest.mark.parametrize("text", ["[[[", "index = 3", "[[index]]\ndefault = true"])
def test_a_damaged_file_is_named(home, text):
    (home / "user/uv/uv.toml").write_text(text)
    with pytest.raises(InputError, match=r"user/uv/uv\.toml cannot be read"):
        user_settings.variables()
