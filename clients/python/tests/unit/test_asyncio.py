"""What only AsyncClient has to do. The other files test it beside Client."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from fake_server import echo

from toolcell import AsyncClient, Client


def test_hundreds_of_calls_run_at_once(server):
    together = threading.Barrier(200, timeout=60)
    server.manager = lambda call: (together.wait(), echo(call))[1]

    async def main():
        async with AsyncClient() as client:
            return await asyncio.gather(*(client.run("python", script=str(n)) for n in range(200)))

    assert [int(result.stdout) for result in asyncio.run(main())] == list(range(200))


def test_a_session_in_async_with_and_a_follower_that_awaits(server):
    async def main():
        pieces = asyncio.Queue()
        async with AsyncClient() as client, client.session("python") as session:
            await session.run("42", on_output=pieces.put)
            async with client.reopen(session.name):
                pass
            assert not server.sessions[session.name]["spec"].get("close")
        return pieces.get_nowait().text, session.reason

    assert asyncio.run(main()) == ("42", "Closed")


@pytest.mark.parametrize("what", ["call", "session"])
def test_a_create_that_is_under_way_lands_and_is_undone_however_often_it_is_cancelled(server, what):
    async def main():
        loop, arrived, release = asyncio.get_running_loop(), asyncio.Event(), threading.Event()
        server.faults["POST"] = [lambda: (loop.call_soon_threadsafe(arrived.set), release.wait(30))]
        async with AsyncClient() as client:
            task = asyncio.ensure_future(client.run("python") if what == "call" else client.session("python"))
            await arrived.wait()
            while task.cancel():
                release.set()
                await asyncio.wait([task], timeout=0)
            assert task.cancelled()

    asyncio.run(main())
    [created] = [*server.objects.values(), *server.sessions.values()]
    assert created["spec"]["cancel" if what == "call" else "close"]


def test_a_credential_plugin_does_not_block_the_loop(server):
    """The plugin waits for an answer that only the loop can give."""
    plugin = "import socket, sys; print(socket.create_connection(('127.0.0.1', sys.argv[1]), 20).makefile().read())"
    version, tokens = "client.authentication.k8s.io/v1", []

    def give_expired_token(_, writer):
        tokens.append(f"token-{len(tokens)}")
        status = {"token": tokens[-1], "expirationTimestamp": "2020-01-01T00:00:00Z"}
        writer.write(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}).encode())
        writer.close()

    def use_plugin(port):
        path = Path(os.environ["KUBECONFIG"])
        config = json.loads(path.read_text())
        user = {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", plugin, str(port)]}}
        config["users"], config["contexts"][0]["context"]["user"] = [{"name": "u", "user": user}], "u"
        path.write_text(json.dumps(config))

    async def main():
        async with await asyncio.start_server(give_expired_token, "127.0.0.1", 0) as issuer:
            use_plugin(issuer.sockets[0].getsockname()[1])
            async with AsyncClient() as client:
                await client.tools()

    asyncio.run(main())
    assert len(tokens) > 1
    assert server.authorization == "Bearer " + tokens[-1]


def test_a_client_and_its_session_outlive_their_loop(server):
    client = AsyncClient()

    async def first():
        session = await client.session("python")
        await session.run("1")
        return session

    async def second(session):
        async with client, session:
            return await session.run("2")

    assert asyncio.run(second(asyncio.run(first()))).stdout == "2"


def test_the_client_that_blocks_works_within_a_loop_as_in_a_notebook(server):
    async def main():
        with Client() as client:
            return client.run("python", script="1").stdout, client.map("python", [{"script": "2"}])[0].stdout

    assert asyncio.run(main()) == ("1", "2")
