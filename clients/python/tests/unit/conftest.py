"""A fake API server, and both clients for it."""

import asyncio
import inspect
import json
import signal
import threading

import pytest
from fake_server import running_server

from toolcell import AsyncClient, AsyncSession, Client


class Awaited:
    """Gives an AsyncClient the form of a Client, so that one test serves both. Ctrl-C cancels the task."""

    def __init__(self, target, runner):
        vars(self).update(target=target, runner=runner)

    def __getattr__(self, name):
        value = getattr(self.target, name)
        return (lambda *args, **keywords: self.wait_for(value(*args, **keywords))) if callable(value) else value

    def __setattr__(self, name, value):
        setattr(self.target, name, value)

    def __enter__(self):
        return self.wait_for(self.target.__aenter__())

    def __exit__(self, *error):
        return self.wait_for(self.target.__aexit__(*error))

    def wait_for(self, awaitable):
        async def wait():
            return await awaitable

        assert inspect.isawaitable(awaitable)
        value = self.runner.run(wait())
        return Awaited(value, self.runner) if isinstance(value, AsyncClient | AsyncSession) else value


@pytest.fixture
def server(tmp_path, monkeypatch):
    with running_server() as fake:
        config = {
            "current-context": "fake",
            "contexts": [{"name": "fake", "context": {"cluster": "fake", "namespace": "team"}}],
            "clusters": [{"name": "fake", "cluster": {"server": f"http://127.0.0.1:{fake.server_port}"}}],
            "users": [],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        yield fake


@pytest.fixture
def store(server):
    """The server's store, with a manager that waits for uploads."""
    server.manager = server.store.manager
    yield server.store
    server.store.fail("TestEnded")


@pytest.fixture(params=["Client", "AsyncClient"])
def new_client(request):
    with asyncio.Runner() as runner:
        yield Client if request.param == "Client" else lambda **options: Awaited(AsyncClient(**options), runner)


@pytest.fixture
def client(server, new_client):
    with new_client() as opened:
        yield opened


@pytest.fixture
def interrupt():
    """A function that presses Ctrl-C."""
    # A shell starts background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)
