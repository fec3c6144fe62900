import json
import threading

import pytest

from toolcell import APIError, Deleted, Forbidden, InvalidCall, NoManager, NotInstalled, Result, ToolcellError


def cancelled(server):
    return [execution["spec"].get("cancel", False) for execution in server.objects.values()]


def test_run_returns_the_result_from_the_contexts_namespace(client, server):
    assert client.run("python", script="42", delete_after_reading=True).stdout == "42"
    assert server.requests[0] == ("POST", "/apis/toolcell.dev/v1alpha1/namespaces/team/toolexecutions")
    assert not server.objects
    assert [(tool.name, tool.description) for tool in client.tools()] == [("python", "Runs")]


def test_a_call_is_sent_exactly(client):
    sent = client.start(
        sandbox={"image": "i"}, input=[1.0, 2**70, None], files={"a": b"\xff"}, outputs=[], timeout=0.5, traceparent="t"
    ).raw
    assert sent["metadata"]["annotations"]["toolcell.dev/traceparent"] == "t"
    assert sent["spec"]["sandbox"] == {"image": "i"}
    assert sent["spec"]["call"] == {
        "stdin": f"[1.0,{2**70},null]",
        "files": [{"name": "a", "base64": "/w=="}],
        "outputs": [],
        "timeoutSeconds": 1,
    }


@pytest.mark.parametrize(
    "call",
    [
        {"sandbox": {}},
        {"input": 1, "stdin": "1"},
        {"input": float("nan")},
        {"script": "\udcff"},
        {"args": "-v"},
        {"scrip": ""},
        {"command": ["ls"]},
        {"working_dir": "repo"},
        {"stdin": "x" * 200_000},
    ],
)
def test_a_bad_call_is_not_sent(client, server, call):
    with pytest.raises(InvalidCall):
        client.run("python", **call)
    assert not server.requests


def test_a_create_whose_answer_is_lost_runs_once(client, server):
    server.faults["POST"] = [(429, {}), "lose the answer", (503, {})]
    assert client.run("python").succeeded
    assert len(server.objects) == 1


def test_a_namesake_is_neither_adopted_nor_cancelled(client, server):
    client.start("python", name="taken")
    server.faults["POST"] = ["drop"]
    with pytest.raises(APIError, match="already exists"):
        client.run("python", name="taken")
    assert cancelled(server) == [False]


def test_a_create_that_is_given_up_is_cancelled(client, server):
    server.faults["POST"], client.retry_timeout = ["lose the answer"], 0
    with pytest.raises(ToolcellError, match="no answer"):
        client.run("python")
    assert cancelled(server) == [True]


def test_a_wait_outlives_dropped_watches(client, server):
    server.faults["WATCH"] = ["drop", (200, b'{"type":"MOD'), (200, {"type": "ERROR", "object": {}}), (410, {})]
    server.faults["GET"] = ["drop", (500, {})]
    assert client.run("python", script="42").stdout == "42"


def test_deletion_ends_a_wait(client, server):
    server.manager = lambda _: "DELETED"
    with pytest.raises(Deleted):
        client.run("python")


@pytest.mark.parametrize(
    ("answer", "kind", "remedy"),
    [
        ((404, b"404 page not found"), NotInstalled, "install Toolcell"),
        ((403, {"message": "User a cannot create resource b"}), Forbidden, "toolcell-agent to it in namespace team"),
        ((403, {"message": "exceeded\nquota"}), Forbidden, "^exceeded quota$"),
        ((404, {"details": {"kind": "namespaces", "name": "team"}}), APIError, "create it"),
    ],
)
def test_an_error_is_one_line_with_the_remedy(client, server, answer, kind, remedy):
    server.faults["POST"] = [answer]
    with pytest.raises(kind, match=remedy) as caught:
        client.run("python")
    assert "\n" not in str(caught.value)


def test_without_a_manager_the_call_is_cancelled(client, server):
    server.manager, client.manager_timeout = lambda _: None, 0
    with pytest.raises(NoManager, match="toolcell-manager"):
        client.run("python")
    assert cancelled(server) == [True]


def test_a_missing_kubeconfig_names_the_remedy(new_client, tmp_path):
    with pytest.raises(ToolcellError, match="set KUBECONFIG"):
        new_client(kubeconfig=tmp_path / "missing").tools()


def test_a_named_context_needs_no_current_one_and_sends_its_token(new_client, server, tmp_path):
    config = {
        "contexts": [{"name": "named", "context": {"cluster": "fake", "user": "agent", "namespace": "other"}}],
        "clusters": [{"name": "fake", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "users": [{"name": "agent", "user": {"token": "secret"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    with new_client(kubeconfig=tmp_path / "kubeconfig", context="named") as client:
        assert client.namespace == "other"
        assert client.tools()
    assert server.authorization == "Bearer secret"


def test_an_empty_script_is_sent(client):
    assert client.start("python", script="", stdin="data").raw["spec"]["call"] == {"script": "", "stdin": "data"}


def test_none_is_no_script_and_the_default_ttl(client):
    shared, own = client.map("python", [{}, {"script": None, "ttl": None}], script="", ttl=0)
    assert shared.raw["spec"] == {"toolRef": {"name": "python"}, "call": {"script": ""}, "ttlSecondsAfterFinished": 0}
    assert own.raw["spec"] == {"toolRef": {"name": "python"}, "call": {}}


def test_map_adds_a_calls_own_files_and_variables_to_the_shared(client):
    own = {"files": {"solution.py": ""}, "env": {"B": "own"}}
    [result] = client.map("python", [own], files={"tests.py": ""}, env={"A": "shared", "B": "shared"})
    sent = result.raw["spec"]["call"]
    assert [file["name"] for file in sent["files"]] == ["solution.py", "tests.py"]
    assert [variable["value"] for variable in sent["env"]] == ["shared", "own"]


def test_an_empty_name_does_not_delete_the_collection(client, server):
    with pytest.raises(ToolcellError):
        client.delete("")
    assert not server.requests


def test_map_is_bounded_and_keeps_order_around_a_failure(client, server):
    echo, together, unfinished = server.manager, threading.Barrier(3, timeout=30), []

    def manager(execution):
        unfinished.append(sum("status" not in other for other in list(server.objects.values())))
        together.wait()
        echo(execution)

    server.manager = manager
    results = client.map("python", [{"args": "bad"}, *({"script": str(n)} for n in range(9))], concurrency=3)
    assert isinstance(results[0], InvalidCall)
    assert [result.stdout for result in results[1:]] == list("012345678")
    assert max(unfinished) == 3


@pytest.mark.parametrize("running", [1, 3])
def test_an_interrupt_cancels_what_runs_and_starts_no_more(client, server, interrupt, running):
    together = threading.Barrier(running, interrupt)
    server.manager = lambda execution: server.hold(together.wait(30))
    with pytest.raises(KeyboardInterrupt):
        client.run("python") if running == 1 else client.map("python", [{}] * 9, concurrency=running)
    assert cancelled(server) == [True] * running


def test_a_result_can_be_as_large_as_the_api_allows(client, server):
    server.manager = lambda execution: execution.update(status={"phase": "Succeeded", "stdout": "x" * 1_400_000})
    assert len(client.run("python").stdout) == 1_400_000
    assert [verb for verb, _ in server.requests] == ["POST", "WATCH"]


def test_a_file_that_was_not_kept_is_not_an_empty_one():
    result = Result({"status": {"files": [{"name": "empty", "size": 0}, {"name": "big", "size": 9}]}})
    assert result.file("empty") == b""
    with pytest.raises(ToolcellError, match="limits.output"):
        result.file("big")


def test_output_files_have_their_executable_bit_and_content():
    listed = [
        {"name": "run", "size": 1, "base64": "eA==", "executable": True},
        {"name": "big", "size": 9, "executable": False},
        {"name": "unrecorded", "size": 0},
    ]
    result = Result({"status": {"files": listed, "filesOmitted": 39}})
    assert [(f.executable, f.content) for f in result.output_files] == [(True, b"x"), (False, None), (None, b"")]
    assert result.files_omitted == 39
