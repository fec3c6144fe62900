import asyncio
import copy
import dataclasses
import os
import pickle
import random
import threading
import tracemalloc

import pytest
from fake_store import inline, tar

from toolcell import AsyncClient, Client, FileGone, Forbidden, NotSaved, Result, StoreUnreachable, ToolcellError, _store

LARGE = random.Random(2).randbytes(2_500_000)


@pytest.fixture
def finish(client, store):
    """A function that returns the result of a call that ends with a status."""

    def run(call=None, **status):
        store.outcome = status
        return client.run("python", **call or {})

    return run


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_file_is_read_wherever_it_is(finish, store):
    unlisted = store.keep(tar(("a", b"1"), ("b", LARGE)), count=2)
    result = finish(
        files=[inline("small", b"s"), store.keep(LARGE, name="large")], filesOmitted=2, unlistedFiles=unlisted
    )
    assert [result.file(name) for name in ("small", "large", "b")] == [b"s", LARGE, LARGE]
    assert [file.stored for file in result.output_files] == [False, True]
    with pytest.raises(ToolcellError, match="has no file 'c'"):
        result.file("c")


def test_whole_streams(finish, store, out):
    answer = b'"' + b"x" * 2_000_000 + b'"'
    result = finish(
        stdout='""', stdoutTruncated=True, stdoutBytes=len(answer), stdoutURL=store.keep(answer)["url"], stderr="e"
    )
    result.save_stdout(out)
    result.save_stderr(out / "log")
    assert (len(result.json()), result.whole_stderr(), tree(out)) == (2_000_000, b"e", {"stdout": answer, "log": b"e"})


def test_an_unfinished_execution_has_nothing_whole(client, out):
    started = client.start("python")
    for fetch in (started.whole_stdout, lambda: started.save_files(out)):
        with pytest.raises(ToolcellError, match="has not finished"):
            fetch()


def test_a_broken_download_is_resumed(finish, store):
    store.faults = [1_200_000, (503, {}), 5]
    assert finish(files=[store.keep(LARGE, name="f")]).file("f") == LARGE
    assert [start for _, start in store.requests] == [None, "bytes=1200000-", "bytes=1200000-", "bytes=1200005-"]


def test_a_stalled_download_is_repeated(finish, server, store, monkeypatch):
    monkeypatch.setattr(_store, "STALL_SECONDS", 0.2)
    store.faults = [server.hold]
    assert finish(files=[store.keep(LARGE, name="f")]).file("f") == LARGE


def test_an_answer_that_breaks_after_its_last_byte_is_not_resumed(finish, store):
    data = LARGE[: 1 << 20]
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n" % len(data)
    store.faults = [lambda handler: handler.wfile.write(head + data + b"\r\n")]
    assert (finish(files=[store.keep(data, name="f")]).file("f"), len(store.requests)) == (data, 1)


def redirect(handler):
    handler.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: " + handler.path.encode() + b"\r\n\r\n")


@pytest.mark.parametrize(
    ("stated", "faults", "kind", "message"),
    [
        ({"sha256": "0" * 64}, [], ToolcellError, "SHA-256"),
        ({"size": 7}, [], ToolcellError, "the 7 bytes"),
        ({}, [(200, LARGE, b"more")], ToolcellError, "the 2500000 bytes"),
        ({}, [(410, {})], FileGone, "as long as its execution"),
        ({}, [(403, {"message": "altered"})], Forbidden, "altered"),
        ({}, [(503, {"message": "no endpoints"})], StoreUnreachable, "toolcell-store.*no endpoints"),
        ({}, [redirect], StoreUnreachable, "302"),
        ({"url": "store/0"}, [], ToolcellError, "not a path on the API server"),
        ({"url": "//store/0"}, [], ToolcellError, "not a path on the API server"),
    ],
)
def test_a_failed_download_leaves_the_old_file(client, finish, store, out, stated, faults, kind, message):
    result = finish(files=[store.keep(LARGE, name="f") | stated])
    store.faults, client.retry_timeout = list(faults), 0
    (out / "f").write_bytes(b"old")
    with pytest.raises(kind, match=message):
        result.save_file("f", out / "f")
    assert tree(out) == {"f": b"old"}


def test_a_server_that_does_not_resume_is_not_believed(finish, store):
    store.faults = [1000, (200, LARGE)]
    with pytest.raises(ToolcellError, match="pass the Range header"):
        finish(files=[store.keep(LARGE, name="f")]).file("f")


def test_a_file_that_expired_at_once_names_the_ttl(finish, store):
    store.faults = [(410, {})]
    with pytest.raises(FileGone, match="ttl=0"):
        finish({"ttl": 0}, files=[store.keep(LARGE, name="f")]).file("f")


def test_all_files_or_one_folder_are_saved_with_their_executable_bit(finish, store, out):
    files = [inline("top", b""), store.keep(LARGE, name="dist/run", executable=True), inline("distant", b"d")]
    unlisted = store.keep(tar(("dist/a/b", b"b", {"mode": 0o4755}), ("other", b"o")), count=2)
    result = finish(files=files, filesOmitted=2, unlistedFiles=unlisted)
    assert result.save_files(out / "all") == ["dist/a/b", "dist/run", "distant", "other", "top"]
    assert [(out / "all" / name).stat().st_mode & 0o7100 for name in ("dist/a/b", "dist/run", "other", "top")] == [
        0o100,
        0o100,
        0,
        0,
    ]
    assert result.save_files(out / "part", below="dist/") == ["a/b", "run"]
    assert tree(out / "part") == {"a/b": b"b", "run": LARGE}
    with pytest.raises(ToolcellError, match="no file below 'missing'"):
        result.save_files(out, below="missing")


def test_saving_stays_in_the_folder_and_saves_what_it_can(finish, out, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_bytes(b"mine")
    (out / "folder").symlink_to(outside)
    (out / "link").symlink_to(outside / "file")
    os.link(outside / "file", out / "hard")
    bad = ["../outside/new", str(outside / "new"), "folder/new/deep", "link", "hard/below", "a\0"]
    files = [*(inline(name, b"x") for name in [*bad, "hard"]), {"name": "lost", "size": 9, "notStored": "Lost"}]
    with pytest.raises(NotSaved, match="5 more are not saved") as caught:
        finish(files=files, filesOmitted=3).save_files(out)
    assert (caught.value.saved, set(caught.value.failures)) == (["hard"], {*bad, "lost", ""})
    assert (os.listdir(outside), tree(outside)) == (["file"], {"file": b"mine"})


def test_a_local_error_is_told(finish, out):
    (out / "file").touch()
    result = finish(files=[inline("f", b"x")])
    for save in (lambda path: result.save_file("f", path), result.save_files, result.save_stdout):
        with pytest.raises(NotSaved, match="file"):
            save(out / "file/below")
        with pytest.raises(ToolcellError, match="no local path"):
            save("")


def test_not_every_file_waits_for_a_store_that_is_down(client, finish, store, out):
    result = finish(files=[*(store.keep(b"x", name=str(n)) for n in range(50)), inline("small", b"s")])
    store.faults, client.retry_timeout = [(503, {})] * 50, 0
    with pytest.raises(NotSaved, match="toolcell-store") as caught:
        result.save_files(out)
    assert (caught.value.saved, len(store.requests) <= _store.PARALLEL_TRANSFERS) == (["small"], True)


def test_deleting_after_reading_leaves_stored_output(client, finish, server, store):
    result = finish({"delete_after_reading": True}, files=[store.keep(LARGE, name="f")])
    [other] = client.map("python", [{}], delete_after_reading=True, reuse=True)
    assert list(server.objects) == [result.name, other.name]
    assert client.get(result.name).file("f") == client.wait(other.name).file("f") == LARGE


def test_a_result_is_still_a_plain_value(finish, store):
    result = finish(files=[store.keep(LARGE, name="f")])
    unpickled, deep = pickle.loads(pickle.dumps(result)), copy.deepcopy(result)
    assert result == unpickled == deep == Result(result.raw)
    assert (dataclasses.asdict(result), deep.raw is result.raw) == ({"raw": result.raw}, False)
    assert copy.copy(result).file("f") == deep.file("f") == LARGE
    with pytest.raises(ToolcellError, match=r"client.get\(result.name\)"):
        unpickled.file("f")


def test_saving_does_not_hold_the_file_in_memory(finish, store, out):
    data = bytes(32 << 20)
    result = finish(files=[store.keep(data, name="f")])
    tracemalloc.start()
    try:
        result.save_files(out)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (peak < 8 << 20, (out / "f").stat().st_size) == (True, len(data))


def test_an_interrupt_leaves_no_part_of_a_file(server, store, out, interrupt):
    together = threading.Barrier(2, interrupt)
    store.outcome = {"files": [store.keep(LARGE, name=name) for name in "ab"]}
    store.faults = [lambda handler: server.hold((store.get(handler, 1_500_000), together.wait(30)))] * 2
    with Client() as client, pytest.raises(KeyboardInterrupt):
        client.run("python").save_files(out)
    assert not os.listdir(out)


def test_the_loop_runs_during_a_download_and_can_cancel_it(server, store, out):
    store.outcome = {"files": [store.keep(LARGE, name="f")], "stdout": "1"}

    async def main():
        loop, begun = asyncio.get_running_loop(), asyncio.Event()
        store.faults = [
            lambda handler: server.hold((store.get(handler, 1_500_000), loop.call_soon_threadsafe(begun.set)))
        ]
        async with AsyncClient() as client:
            result = await client.run("python")
        task = asyncio.create_task(result.aio.save_files(out))
        await begun.wait()
        task.cancel()
        await asyncio.wait([task])
        assert (task.cancelled(), os.listdir(out)) == (True, [])
        await result.aio.save_file("f", out)
        await result.aio.save_stdout(out)
        await result.aio.save_stderr(out)
        return await asyncio.gather(
            result.aio.file("f"), result.aio.json(), result.aio.whole_stdout(), result.aio.whole_stderr()
        )

    assert asyncio.run(main()) == [LARGE, 1, b"1", b""]
    assert tree(out) == {"f": LARGE, "stdout": b"1", "stderr": b""}
