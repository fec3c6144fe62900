"""Run by test/e2e/python_test.go, which provides the Tools, and a second namespace that admits one session."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from toolcell import APIError, AsyncClient, Client, SessionEnded, ToolcellError


@pytest.fixture(scope="module")
def client():
    with Client() as opened:
        yield opened


@pytest.fixture(scope="module")
def session(client):
    with client.session("notebook", env={"FROM": "session"}, lifetime=600) as opened:
        yield opened


def test_a_command_has_its_folder_variables_and_files(session):
    session.exec(["mkdir", "repo"])
    command = ["sh", "-c", "pwd; echo $FROM $OWN; cp in out"]
    result = session.exec(command, working_dir="repo", env={"OWN": "call"}, files={"in": b"\xff"})
    assert (result.stdout, result.file("out")) == ("/work/repo\nsession call\n", b"\xff")


def test_large_files_and_a_folder_go_in_and_come_back(session, tmp_path):
    data, folder = os.urandom(1 << 20).hex().encode(), tmp_path / "tree"
    (folder / "empty").mkdir(parents=True)
    (folder / "data").write_bytes(data)
    (folder / "run").write_text("#!/bin/sh\ncd tree && rmdir empty && cat data ../more | tee both")
    (folder / "run").chmod(0o755)
    session.upload(folder)
    result = session.exec(["tree/run"], files={"more": data}, outputs=["tree/both"])
    assert result.file("tree/both") == result.whole_stdout() == data * 2

    async def main():
        async with AsyncClient() as client, client.reopen(session.name) as reopened:
            await reopened.download("tree", tmp_path / "back")
            copied = await reopened.exec(["cp", "path", "copy"], files={"path": folder / "data"}, outputs=["copy"])
            return await copied.aio.file("copy")

    assert asyncio.run(main()) == data
    back = {path.name: (path.stat().st_size, os.access(path, os.X_OK)) for path in (tmp_path / "back").iterdir()}
    assert back == {"both": (4 << 20, False), "data": (2 << 20, False), "run": ((folder / "run").stat().st_size, True)}


def test_another_process_reopens_a_session_and_leaves_it_open(session):
    session.run("shared = 6")
    program = f"import toolcell\nwith toolcell.Client().reopen({session.name!r}) as s: s.run('shared *= 7')"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2] / "src", check=True)
    assert session.run("shared").value.text == "42"


def test_output_is_followed_past_its_beginning(session):
    # The tool goes on only once the follower has seen its last line, which only a tail can show.
    script = (
        "import os, time\nprint('x' * 100_000, 'last', flush=True)\nwhile not os.path.exists('seen'): time.sleep(0.01)"
    )
    pieces = []

    def follow(output):
        pieces.append(output)
        if output.text.endswith("last\n"):
            session.exec(["touch", "seen"])

    result = session.run(script, on_output=follow)
    assert result.succeeded
    assert sum(piece.missed + len(piece.data) for piece in pieces) == len(result.stdout) == 100_006


def test_cancelling_a_task_cancels_its_cell_and_keeps_the_variables(session):
    async def main():
        running = asyncio.Event()
        async with AsyncClient() as client, client.reopen(session.name) as reopened:
            script = "kept = 1; print(flush=True); import time; time.sleep(600)"
            task = asyncio.create_task(reopened.run(script, name="endless", on_output=lambda _: running.set()))
            await asyncio.wait_for(running.wait(), 60)
            task.cancel()
            assert (await client.wait("endless")).reason == "Cancelled"
            return await asyncio.gather(*(reopened.run(f"kept + {n}") for n in range(20)))

    assert [int(result.value.text) for result in asyncio.run(main())] == list(range(1, 21))


def test_a_dead_kernel_is_told(session):
    result = session.run("import os; os._exit(3)")
    assert (result.kernel_restarted, result.session_ended) == (True, False)
    assert "variables and imports are gone" in result.view().advice


def test_the_lifetime_grows_up_to_the_tools_maximum(session):
    session.extend(60)
    assert session.lifetime == 660
    with pytest.raises(ToolcellError, match="lasts 3600 seconds, and not 4260: .* at most 3600"):
        session.extend(3600)
    assert session.lifetime == 3600


def test_a_closed_session_runs_nothing(client):
    with client.session("notebook") as session:
        assert session.name in [listed.name for listed in client.sessions("notebook")]
    assert session.name not in [listed.name for listed in client.sessions()]
    late = session.run("1")
    assert (session.reason, late.reason, late.session_ended, late.safe_to_retry) == (
        "Closed",
        "SessionEnded",
        True,
        True,
    )
    with pytest.raises(SessionEnded, match="has ended: Closed"):
        client.reopen(session.name)


def test_a_tool_without_sessions_is_explained(client):
    with pytest.raises(SessionEnded, match="could not start: InvalidInput: .*sessions"):
        client.session("python")
    assert [error.reason for error in client.map("missing", [{}] * 3, reuse=True)] == ["ToolNotFound"] * 3


def test_a_batch_outlives_its_session_where_only_one_is_admitted():
    async def main():
        async with AsyncClient(kubeconfig=os.environ["ONE_SESSION_KUBECONFIG"]) as client:
            calls = [{"script": f"import os; print({n}, os.path.exists('left')); open('left', 'w')"} for n in range(12)]
            calls[5] = {"script": "import time; print(flush=True); time.sleep(600)", "name": "stuck"}
            batch = asyncio.create_task(client.map("python", calls, concurrency=3, reuse=True))
            while not await is_running(client, "stuck"):
                assert not batch.done()
                await asyncio.wait([batch], timeout=0.05)
            stuck = await client.get("stuck")
            await (await client.reopen(stuck.raw["spec"]["sessionRef"]["name"])).close()
            return await batch, await client.sessions(ended=True)

    results, sessions = asyncio.run(main())
    stuck = results.pop(5)
    assert (stuck.session_ended, stuck.safe_to_retry) == (True, False)
    assert [result.stdout for result in results] == [f"{n} False\n" for n in range(12) if n != 5]
    assert {session.raw["spec"].get("close") for session in sessions} == {True}


async def is_running(client, name):
    try:
        return bool((await client.get(name)).stdout)
    except APIError as error:
        assert error.status == 404
        return False
