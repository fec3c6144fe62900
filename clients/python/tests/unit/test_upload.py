import array
import io
import os
import random
import sys
import tarfile
import threading
from pathlib import Path

import pytest
from fake_store import sha256

from toolcell import APIError, Forbidden, InvalidCall, StoreUnreachable, _pack, _store, _upload

LARGE = random.Random(1).randbytes(2_500_000)
ROOM = 192 << 10


def cancelled(server):
    return [execution["spec"].get("cancel", False) for execution in server.objects.values()]


def unpacked(data):
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
        return {entry.name: (entry.mode, entry.isfile() and archive.extractfile(entry).read()) for entry in archive}


def test_the_largest_files_are_uploaded_until_the_rest_fits(client, store):
    files = {"large": LARGE, "a": b"a" * 100_000, "b": "b" * 100_001, "empty": bytearray()}
    sent = client.run("python", files=files).raw
    assert [(file["name"], file.get("size")) for file in sent["spec"]["call"]["files"]] == [
        ("a", None),
        ("b", 100_001),
        ("empty", None),
        ("large", len(LARGE)),
    ]
    assert store.received(sent) == files | {"b": b"b" * 100_001}


@pytest.mark.parametrize(("size", "uploads"), [(ROOM - 5, 0), (ROOM - 4, 1)])
def test_the_room_is_counted_as_the_manager_does(client, store, size, uploads):
    assert client.run("python", script="é", env={"A": "b"}, files={"f": bytes(size)}).succeeded
    assert len(store.requests) == uploads


def test_text_is_never_a_path_and_any_buffer_is_bytes(client, store):
    sent = client.run("python", files={"text": __file__, "numbers": array.array("H", [257])}).raw
    assert store.received(sent) == {"text": __file__.encode(), "numbers": b"\1\1"}


def test_a_path_keeps_its_executable_bit(client, store, tmp_path):
    (tmp_path / "data").write_bytes(LARGE)
    (tmp_path / "run").touch(0o755)
    sent = client.run("python", files={"data": tmp_path / "data", "run": tmp_path / "run"}).raw
    assert sent["spec"]["call"]["files"] == [
        {"name": "data", "size": len(LARGE), "sha256": sha256(LARGE), "executable": False},
        {"name": "run", "base64": ""},
    ]
    assert store.received(sent)["data"] == LARGE


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "repo"
    (root / "src/empty").mkdir(parents=True)
    (root / "data").write_bytes(LARGE + bytes(3 << 20))
    (root / "src" / ("é" * 100)).touch(0o700)
    (root / "src/link").symlink_to("../note")
    (root / "note").write_text("note")
    return root


def test_a_folder_is_one_archive(client, store, folder):
    sent = client.run("python", files={"repo": folder}).raw
    [entry] = sent["spec"]["call"]["files"]
    assert (entry["archive"], entry["size"] < 4 << 20) == ("tar.gz", True)
    assert unpacked(store.received(sent)["repo"]) == {
        "data": (0o644, LARGE + bytes(3 << 20)),
        "note": (0o644, b"note"),
        "src": (0o755, False),
        "src/empty": (0o755, False),
        "src/link": (0o644, b"note"),
        "src/" + "é" * 100: (0o755, b""),
    }


def test_a_folder_named_dot_gives_its_entries(client, store, folder):
    received = store.received(client.run("python", files={".": folder}).raw)
    assert (list(received), unpacked(received["src"])["link"]) == (["data", "note", "src"], (0o644, b"note"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "bad").symlink_to("../kubeconfig"), "not to a regular file inside"),
        (lambda root: (root / "bad").symlink_to("src"), "not to a regular file inside"),
        (lambda root: (root / "bad").symlink_to("bad"), "not to a regular file inside"),
        (lambda root: os.mkfifo(root / "src/bad"), "move it out of the folder"),
        (lambda root: (root / "\udcff").touch(), "not UTF-8"),
        (lambda root: [(root / "src" / str(n)).touch() for n in range(8)], "more than 10 files and folders"),
    ],
)
@pytest.mark.parametrize("name", ["repo", "."])
def test_a_folder_that_cannot_be_packed_is_not_sent(client, server, folder, monkeypatch, name, spoil, message):
    monkeypatch.setattr(_pack, "MAX_ARCHIVE_ENTRIES", 10)
    spoil(folder)
    with pytest.raises(InvalidCall, match=message):
        client.run("python", files={name: folder})
    assert not server.requests


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (lambda root: {"a": root / "missing"}, "No such file.*missing"),
        (lambda root: {"a": root / "\0"}, "is no path"),
        (lambda root: {".": root / "note"}, "only a folder"),
        (lambda root: {".": root, "note": ""}, "two of the call's files are named 'note'"),
        (lambda root: {"a": os.mkfifo(root / "pipe") or root / "pipe"}, "write its content to a file"),
        (lambda root: [root], "must be a dict"),
        (lambda _: {"a": io.BytesIO()}, "text, bytes or a pathlib.Path, not BytesIO"),
        (lambda _: {Path("a"): ""}, "file names must be UTF-8 text"),
        (lambda _: {str(n): "" for n in range(1001)}, "may have 1000"),
    ],
)
def test_bad_files_are_not_sent(client, server, folder, files, message):
    with pytest.raises(InvalidCall, match=message):
        client.run("python", files=files(folder))
    assert not server.requests


def test_an_upload_is_repeated_and_the_call_is_not(client, server, store):
    store.faults = [(408, {}), (429, {}), 1000, (502, b"<html>"), (200, b"a proxy's page")]
    assert store.received(client.run("python", files={"f": LARGE}).raw) == {"f": LARGE}
    assert (len(store.requests), len(server.objects)) == (6, 1)


def test_a_stalled_upload_is_repeated(client, server, store, monkeypatch):
    monkeypatch.setattr(_store, "STALL_SECONDS", 0.2)
    store.faults = [server.hold]
    assert store.received(client.run("python", files={"f": LARGE}).raw) == {"f": LARGE}


@pytest.mark.parametrize(("code", "kind"), [(400, InvalidCall), (403, Forbidden), (410, APIError), (507, APIError)])
def test_a_refused_upload_cancels_the_call(client, server, store, monkeypatch, code, kind):
    monkeypatch.setattr(_upload, "STORE_FULL_GRACE_SECONDS", 0)
    store.faults = [(code, {"message": "the cause"})]
    with pytest.raises(kind, match="^uploading 'f': .*the cause$"):
        client.start("python", files={"f": LARGE})
    assert (len(store.requests), cancelled(server)) == (1, [True])


def test_a_store_that_stays_away_cancels_the_call(client, server, store):
    store.faults, client.retry_timeout = [0], 0
    with pytest.raises(StoreUnreachable, match="toolcell-store") as caught:
        client.run("python", files={"f": LARGE})
    assert ("secret" in str(caught.value), cancelled(server)) == (False, [True])


def test_a_full_store_is_the_managers_result(client, server, store):
    store.faults = [lambda handler: (handler.answer(507, {}), store.fail("StoreFull"))]
    assert (client.run("python", files={"f": LARGE}).reason, cancelled(server)) == ("StoreFull", [False])


def test_an_upload_stops_when_the_execution_ends(client, server, store):
    store.faults = [lambda _: server.hold(store.fail("QueueTimeout"))]
    assert (client.run("python", files={"f": LARGE}).reason, cancelled(server)) == ("QueueTimeout", [False])


@pytest.mark.parametrize(
    "change", [lambda path: path.write_bytes(LARGE[::-1]), lambda path: path.write_bytes(b"short"), Path.unlink]
)
def test_a_file_that_changes_cancels_the_call(client, server, store, tmp_path, change):
    (tmp_path / "f").write_bytes(LARGE)
    server.faults["POST"] = [lambda: change(tmp_path / "f")]
    with pytest.raises(InvalidCall, match="uploading 'f': (it changed|.*No such file)"):
        client.run("python", files={"f": tmp_path / "f"})
    assert cancelled(server) == [True]


def test_a_file_that_grows_is_sent_as_it_was(client, server, store, tmp_path):
    (tmp_path / "log").write_bytes(LARGE)
    server.faults["POST"] = [lambda: (tmp_path / "log").write_bytes(LARGE * 2)]
    assert store.received(client.run("python", files={"log": tmp_path / "log"}).raw) == {"log": LARGE}


@pytest.mark.parametrize("running", [1, 2])
def test_an_interrupt_during_uploads_cancels_their_calls(client, server, store, interrupt, running):
    together = threading.Barrier(2 * running, interrupt)
    store.faults = [lambda _: server.hold(together.wait(30))] * 2 * running
    files = {"a": LARGE, "b": LARGE}
    with pytest.raises(KeyboardInterrupt):
        client.run("python", files=files) if running == 1 else client.map(
            "python", [{}] * 5, concurrency=2, files=files
        )
    assert cancelled(server) == [True] * running


@pytest.mark.parametrize("reuse", [False, True])
def test_each_call_of_a_batch_uploads(client, store, tmp_path, reuse):
    calls = [{"files": {"own": tmp_path / "missing"}}, {}]
    missing, sent = client.map("python", calls, files={"shared": LARGE}, reuse=reuse)
    assert (type(missing), store.received(sent.raw)) == (InvalidCall, {"shared": LARGE})


@pytest.mark.parametrize(
    ("terminal", "wanted", "size", "shown"),
    [
        (True, True, 8 << 20, True),
        (False, True, 8 << 20, False),
        (True, False, 8 << 20, False),
        (True, True, 1 << 20, False),
    ],
)
def test_progress_is_for_a_large_transfer_on_a_terminal(new_client, store, monkeypatch, terminal, wanted, size, shown):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    with new_client(progress=wanted) as client:
        client.run("python", files={"f": bytes(size)})
    text = stderr.getvalue()
    assert (text.startswith("\ruploading 0 of 8 MiB (0%)\r") and text.endswith(" \r")) if shown else not text
