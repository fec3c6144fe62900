"""Which way a request takes. The proxy is a second fake API server, and answers for itself."""

import pytest
from fake_server import running_server


@pytest.fixture
def proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with running_server() as fake:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{fake.server_port}")
        yield fake


@pytest.mark.parametrize(
    ("variables", "direct"),
    [
        ({}, False),
        ({"NO_PROXY": "other.test"}, False),
        ({"NO_PROXY": "other.test, 127.0.0.1"}, True),
        ({"NO_PROXY": "127.0.0.0/8"}, True),
        ({"NO_PROXY": "*"}, True),
        ({"no_proxy": "127.0.0.1", "NO_PROXY": "other.test"}, True),
    ],
)
def test_no_proxy_decides_the_way(variables, direct, new_client, server, proxy, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with new_client() as client:
        client.tools()
    assert (len(server.requests), len(proxy.requests)) == ((1, 0) if direct else (0, 1))
