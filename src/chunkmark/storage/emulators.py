"""Emulators of Google Cloud Storage and Azure Blob Storage, on loopback."""

import base64
import hmac
import http.client
import secrets
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.utils import formatdate
from functools import partial
from pathlib import Path

import chunkmark_guest
from chunkmark.errors import ChunkmarkError
from chunkmark.storage import server
from chunkmark.storage.server import BUCKET, LOOPBACK
from chunkmark.system import npm

GCS_PACKAGE = "gcp-storage-emulator"

_GCS_SCRIPT = Path(chunkmark_guest.__file__).with_name("gcs_emulator.py")
_AZURITE = "azurite@3.37.0"
# With these names, an object has the same path on all three servers: /chunkmark/run/KEY.
_ACCOUNT, _CONTAINER = BUCKET, "run"


@dataclass(frozen=True)
class Emulator:
    title: str
    port: int
    process: subprocess.Popen[str]
    # Given this port or a proxy's, the variables that send the usual clients there.
    variables: Callable[[int], dict[str, str]]


@contextmanager
def gcs(folder: Path, python: Path) -> Iterator[Emulator]:
    """A server with one empty bucket, which asks for no credentials. `python` must have `GCS_PACKAGE`."""
    port = server.free_port()
    command = [str(python), "-P", str(_GCS_SCRIPT), LOOPBACK, str(port), BUCKET]
    with server.started(GCS_PACKAGE, command, folder, {}, partial(server.answers, port, "/")) as process:
        yield Emulator(GCS_PACKAGE, port, process, _gcs_variables)


def _gcs_variables(port: int) -> dict[str, str]:
    endpoint = f"http://{LOOPBACK}:{port}"
    return {
        "CHUNKMARK_GCS_URL": f"gs://{BUCKET}/run",
        "CHUNKMARK_GCS_ENDPOINT": endpoint,
        "STORAGE_EMULATOR_HOST": endpoint,
        "FSSPEC_GS_TOKEN": "anon",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # or gcsfs would ask for the bucket's type over gRPC
        # tensorstore has variables of its own. With a token, it does not look for credentials.
        "TENSORSTORE_GCS_HTTP_URL": endpoint,
        "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
        # Whatever still asks for a cloud machine's credentials asks the emulator, which has none.
        **dict.fromkeys(("GCE_METADATA_ROOT", "GCE_METADATA_HOST", "GCE_METADATA_IP"), f"{LOOPBACK}:{port}"),
    }


@contextmanager
def azure(folder: Path) -> Iterator[Emulator]:
    """Azurite with one account, whose key is new, and one empty container, which anybody may read."""
    program = npm.installed(_AZURITE) / "node_modules/azurite/dist/src/blob/main.js"
    port, key = server.free_port(), base64.b64encode(secrets.token_bytes(32)).decode()
    command = [str(npm.node()), str(program), "--blobHost", LOOPBACK, "--blobPort", str(port)]
    # A client may be newer than Azurite, which by default refuses an API version that it does not know.
    command += ["--disableTelemetry", "--silent", "--skipApiVersionCheck", "--blobKeepAliveTimeout", "3600"]
    env = {"AZURITE_ACCOUNTS": f"{_ACCOUNT}:{key}"}
    is_ready = partial(server.answers, port, "/", http.client.BAD_REQUEST)
    with server.started("Azurite", command, folder, env, is_ready) as process:
        _create_container(port, key)
        yield Emulator("Azurite", port, process, partial(_azure_variables, key))


def _azure_variables(key: str, port: int) -> dict[str, str]:
    endpoint = f"http://{LOOPBACK}:{port}/{_ACCOUNT}"
    connection = (
        f"DefaultEndpointsProtocol=http;AccountName={_ACCOUNT};AccountKey={key};BlobEndpoint={endpoint};"
    )
    return {
        "CHUNKMARK_AZURE_URL": f"az://{_CONTAINER}",
        "CHUNKMARK_AZURE_ENDPOINT": endpoint,
        "AZURE_STORAGE_CONNECTION_STRING": connection,
        "AZURE_STORAGE_ACCOUNT_NAME": _ACCOUNT,
        "AZURE_STORAGE_ACCOUNT_KEY": key,
    }


def _create_container(port: int, key: str) -> None:
    """Send Azure's Create Container, signed with the account's shared key."""
    path = f"/{_ACCOUNT}/{_CONTAINER}"
    headers = {
        "x-ms-blob-public-access": "blob",
        "x-ms-date": formatdate(usegmt=True),
        "x-ms-version": "2021-08-06",
    }
    standard = [""] * 11  # the signature covers 11 of HTTP's own headers, and this request needs none
    signed = ["PUT", *standard, *map(":".join, headers.items()), f"/{_ACCOUNT}{path}", "restype:container"]
    signature = base64.b64encode(hmac.digest(base64.b64decode(key), "\n".join(signed).encode(), "sha256"))
    headers["Authorization"] = f"SharedKey {_ACCOUNT}:{signature.decode()}"
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request("PUT", f"{path}?restype=container", headers=headers)
        if (answer := connection.getresponse()).status != http.client.CREATED:
            raise ChunkmarkError(f"Azurite did not create a container: {answer.status} {answer.reason}")
