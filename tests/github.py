"""A mock of GitHub's API, as a fixture."""

import pytest
from mock_github import serving


@pytest.fixture
def github():
    with serving() as server:
        server.variables["no_proxy"] = "127.0.0.1"
        yield server
