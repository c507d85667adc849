"""The settings with which clients reach GCS and Azure: our emulators, or a user's own bucket."""

import json
import os
from typing import Any
from urllib.parse import urlsplit

CLIENTS = {"gs": "gcsfs", "az": "adlfs"}  # by the scheme of an address
_DIRECT = "CHUNKMARK_EMULATOR_DIRECT"


def fsspec_options(address: str, *, direct: bool = False) -> dict[str, Any]:
    """The options of gcsfs or adlfs. With `direct` they go around the proxy, if there is one.

    Both clients find an emulator, or the user's credentials, in the environment by themselves.
    """
    anonymous, server = "CHUNKMARK_ANONYMOUS" in os.environ, os.environ.get(_DIRECT) if direct else None
    if address.startswith("gs://"):
        if os.environ.get("STORAGE_EMULATOR_HOST", "") in ("", "default"):
            return {"token": "anon"} if anonymous else {}
        # Newer gcsfs would ask for the bucket's type over gRPC, which no emulator speaks. It reads this at
        # import.
        os.environ["GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT"] = "false"
        return {"token": "anon", **({"endpoint_url": server} if server else {})}
    if not (connection := os.environ.get("AZURE_STORAGE_CONNECTION_STRING")):
        return {"anon": anonymous}  # adlfs's default for it has changed between releases
    if not server:
        return {}
    proxy = urlsplit(os.environ["CHUNKMARK_AZURE_ENDPOINT"]).netloc
    return {"connection_string": connection.replace(proxy, urlsplit(server).netloc)}


def obstore_on_gcs(address: str, endpoint: str) -> Any:
    from obstore.store import GCSStore

    # This is how obstore is told of an emulator. With a key, however empty, it looks for no other
    # credentials.
    key = dict.fromkeys(("client_email", "private_key", "private_key_id"), "")
    account = json.dumps({**key, "gcs_base_url": endpoint, "disable_oauth": True})
    parts = urlsplit(address)
    options = {"service_account_key": account, "client_options": {"allow_http": True}}
    return GCSStore(parts.netloc, prefix=parts.path.strip("/") or None, **options)


def obstore_on_azure(address: str) -> Any:
    from obstore.store import AzureStore

    account = {name.lower(): os.environ[f"AZURE_STORAGE_{name}"] for name in ("ACCOUNT_NAME", "ACCOUNT_KEY")}
    parts = urlsplit(address)
    options = {"endpoint": os.environ["CHUNKMARK_AZURE_ENDPOINT"], "client_options": {"allow_http": True}}
    return AzureStore(parts.netloc, prefix=parts.path.strip("/") or None, **account, **options)
