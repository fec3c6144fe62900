import pytest
from fake_store import inline

from toolcell import InvalidCall, SessionEnded, ToolcellError

TOOL = (200, {"spec": {"sandbox": {"scratchPaths": ["/data"]}}})


@pytest.fixture
def calls(server, store, tmp_path, monkeypatch):
    """The calls that the manager has seen, in a folder that has repo/file."""
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/file").write_bytes(bytes(300_000))
    monkeypatch.chdir(tmp_path)
    seen = []
    server.manager = lambda execution: (seen.append(execution["spec"]["call"]), store.manager(execution))[1]
    return seen


@pytest.mark.parametrize(
    ("local", "remote", "folder", "name"),
    [
        ("repo/file", None, None, "file"),
        ("repo/file", "in/new", None, "in/new"),
        ("repo/file", "in/", None, "in/file"),
        ("repo/file", "/tmp", "/tmp", "file"),
        ("repo/file", "//work/a/../b", "/work", "b"),
        ("repo/", None, None, "repo"),
        ("repo", "/data/app/", "/data", "app"),
        ("repo", ".", None, "file"),
    ],
)
def test_an_upload_is_a_call_that_does_nothing_else(client, server, calls, local, remote, folder, name):
    session = client.session("python")
    server.faults["GET"] = [TOOL] if folder == "/data" else []
    session.upload(local, remote)
    assert (calls[0].get("workingDir"), [file["name"] for file in calls[0]["files"]]) == (folder, [name])
    assert (calls[0]["command"], calls[0]["outputs"], server.objects) == (["/.toolcell/runner", "true"], [], {})


@pytest.mark.parametrize(
    ("remote", "local", "path"),
    [
        ("d/f", None, "f"),
        ("d/f", "new", "new"),
        ("d/f", "repo", "repo/f"),
        ("d/f", "new/", "new/f"),
        ("d", None, "d/f"),
        ("/work", "all", "all/d/f"),
    ],
)
def test_a_download_saves_and_frees_the_store(client, server, store, calls, tmp_path, remote, local, path):
    store.outcome = {"files": [store.keep(b"content", name="d/f")]}
    client.session("python").download(remote, local)
    assert ((tmp_path / path).read_bytes(), server.objects) == (b"content", {})


@pytest.mark.parametrize(
    ("name", "pattern"), [("a*[1]{?}\\", r"a\*\[1\]\{\?\}\\"), ("{{{", "[^\x01-z|-\U0010ffff]" * 3)]
)
def test_a_downloads_name_is_no_pattern(client, store, calls, name, pattern):
    store.outcome = {"files": [inline(name, b"")]}
    client.session("python").download(name)
    assert calls[0]["outputs"] == [pattern, pattern + "/**"]


@pytest.mark.parametrize(
    ("keep", "mistake", "message"),
    [
        ("Nothing", lambda session: session.upload("repo"), "keeps nothing"),
        ("Everything", lambda session: session.upload("missing"), "No such file"),
        ("Everything", lambda session: session.upload("", "a"), "local path is empty"),
        ("Everything", lambda session: session.upload(b"content", "a"), "not bytes"),
        ("Everything", lambda session: session.upload("repo", "a/../../b"), "leads out of /work"),
        ("Everything", lambda session: session.download("/workshop"), "scratch folders: .*/data"),
        ("Everything", lambda session: session.download(""), "session is empty"),
    ],
)
def test_a_bad_copy_is_not_sent(client, server, calls, keep, mistake, message):
    session = client.session("python", keep=keep)
    server.faults["GET"] = [TOOL] if "scratch" in message else []
    with pytest.raises(InvalidCall, match=message):
        mistake(session)
    assert not calls


@pytest.mark.parametrize(
    ("outcome", "kind", "message"),
    [
        ({}, ToolcellError, "no regular file at or below f"),
        ({"phase": "Failed", "reason": "Timeout"}, ToolcellError, "not copied: Timeout"),
        ({"phase": "Failed", "reason": "SessionEnded", "sessionEnded": True}, SessionEnded, "not copied"),
    ],
)
def test_a_failed_copy_is_an_error(client, store, calls, outcome, kind, message):
    store.outcome = outcome
    with pytest.raises(kind, match=message):
        client.session("python").download("f")
