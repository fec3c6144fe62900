import pytest
from fake_server import serve_session

from toolcell import APIError, Deleted, InvalidCall, NoManager, NotInstalled, SessionEnded, ToolcellError


def closed(server):
    return [session["spec"].get("close", False) for session in server.sessions.values()]


def test_a_session_is_sent_exactly_and_closed_after_its_block(client, server):
    options = {"keep": "Nothing", "env": {"A": "b"}, "idle": 0.5, "lifetime": 60, "queue_timeout": 9, "ttl": -5}
    with client.session("python", name="chat", labels={"user": "7"}, **options) as session:
        assert (session.name, session.tool, session.phase, session.lifetime) == ("chat", "python", "Ready", 60)
        assert session.raw["metadata"]["labels"] == {"user": "7"}
        assert session.raw["spec"] == {
            "toolRef": {"name": "python"},
            "keep": "Nothing",
            "env": [{"name": "A", "value": "b"}],
            "idleSeconds": 1,
            "lifetimeSeconds": 60,
            "queueTimeoutSeconds": 9,
            "ttlSecondsAfterFinished": -1,
        }
    assert (session.ended, session.reason, closed(server)) == (True, "Closed", [True])


def test_a_call_names_its_session_by_uid(client):
    session = client.session("python")
    assert session.run("42").stdout == session.run(script="42").stdout == "42"
    assert session.exec(("make", "test"), working_dir="repo", timeout=5).raw["spec"] == {
        "toolRef": {"name": "python"},
        "sessionRef": {"name": session.name, "uid": session.uid},
        "call": {"command": ["make", "test"], "workingDir": "repo", "timeoutSeconds": 5},
    }
    assert client.wait(session.start("later").name).stdout == "later"


def test_a_further_call_costs_one_request(client, server):
    session = client.session("python")
    session.run("first")
    session.start("another's events are passed over")
    server.requests.clear()
    assert [session.run(str(n)).stdout for n in range(3)] == ["0", "1", "2"]
    assert [verb for verb, _ in server.requests] == ["POST"] * 3


def test_calls_outlive_the_sessions_dropped_watch(client, server):
    session = client.session("python")
    server.faults["WATCH"] = [(200, {"type": "ERROR", "object": {}})]
    assert [session.run(str(n)).stdout for n in range(2)] == ["0", "1"]


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda session: session.exec("make test"), r"list of strings, not one string.*'sh', '-c'"),
        (lambda session: session.exec([]), "at least a program"),
        (lambda session: session.exec(["sleep", 1]), "command must be UTF-8 text"),
        (lambda session: session.exec(["ls"], script=""), "not both"),
        (lambda session: session.exec(["x" * 200_000]), "192 KiB"),
        (lambda session: session.run(["ls"]), "use exec"),
        (lambda session: session.run("1", script="2"), "two scripts"),
        (lambda session: session.run("1", sandbox={}), "session's sandbox"),
        (lambda session: session.run("1", cwd="a"), "working_dir"),
        (lambda session: session.extend(0), "more than 0"),
    ],
)
def test_a_bad_call_is_not_sent(client, server, mistake, remedy):
    session = client.session("python")
    server.requests.clear()
    with pytest.raises(InvalidCall, match=remedy):
        mistake(session)
    assert not server.requests


@pytest.mark.parametrize("options", [{"keep": False}, {"idle": 0}, {"lifetime": "1h"}, {"env": {"A": 1}}, {"tll": 1}])
def test_a_bad_session_is_not_sent(client, server, options):
    with pytest.raises(InvalidCall):
        client.session("python", **options)
    assert not server.requests


def test_a_session_that_cannot_start_raises_its_reason(client, server):
    status = {"phase": "Ended", "reason": "ToolNotFound", "message": "no such Tool"}
    server.session_manager = lambda session: session.update(status=status)
    with pytest.raises(SessionEnded, match="could not start: ToolNotFound: no such Tool") as caught:
        client.session("python")
    assert caught.value.reason == "ToolNotFound"


def test_an_older_toolcell_is_explained(client, server):
    server.faults["POST"] = [(404, b"404 page not found")]
    with pytest.raises(NotInstalled, match="upgrade Toolcell"):
        client.session("python")


def test_an_interrupted_opening_closes_the_session(client, server, interrupt):
    server.session_manager = lambda _: server.hold(interrupt())
    with pytest.raises(KeyboardInterrupt):
        client.session("python")
    assert closed(server) == [True]


def test_without_a_manager_the_session_is_closed(client, server):
    server.session_manager, client.manager_timeout = lambda _: None, 0
    with pytest.raises(NoManager, match="took the session up"):
        client.session("python")
    assert closed(server) == [True]


def test_a_create_whose_answer_is_lost_opens_one_session(client, server):
    server.faults["POST"] = ["lose the answer"]
    assert client.session("python").phase == "Ready"
    assert closed(server) == [False]


def test_an_interrupted_call_is_cancelled_and_its_session_stays(client, server, interrupt):
    session = client.session("python")
    server.manager = lambda _: server.hold(interrupt())
    with pytest.raises(KeyboardInterrupt):
        session.run("1")
    assert ([call["spec"]["cancel"] for call in server.objects.values()], closed(server)) == ([True], [False])


def test_an_error_in_the_block_closes_the_session_and_is_not_hidden(client, server):
    with pytest.raises(ZeroDivisionError), client.session("python"):
        raise ZeroDivisionError
    assert closed(server) == [True]
    with pytest.raises(ZeroDivisionError) as caught, client.session("python"):
        server.faults["PATCH"] = [(403, {"message": "no"})]
        raise ZeroDivisionError
    assert "could not be closed" in caught.value.__notes__[0]


def test_a_reopened_session_stays_open_until_it_is_closed(client, server):
    client.session("python", name="chat")
    with client.reopen("chat") as session:
        assert session.run("1").succeeded
    assert closed(server) == [False]
    session.close()
    session.close()
    with pytest.raises(SessionEnded, match="has ended: Closed"):
        client.reopen("chat")
    with pytest.raises(APIError, match="not found"):
        client.reopen("absent")


def test_a_namesake_is_neither_adopted_nor_changed(client, server):
    old = client.session("python", name="chat")
    with pytest.raises(APIError, match="already exists"):
        client.session("python", name="chat")
    del server.sessions["chat"]
    client.session("python", name="chat")
    with pytest.raises(Deleted):
        old.extend(60)
    old.close()
    assert server.sessions["chat"]["metadata"]["generation"] == 1


def test_sessions_are_listed_by_tool_and_without_the_ended(client):
    client.session("python", name="a")
    client.session("bash", name="b")
    client.session("python", name="c").close()
    assert [session.name for session in client.sessions()] == ["a", "b"]
    assert [session.name for session in client.sessions("python", ended=True)] == ["a", "c"]


def test_extend_adds_to_the_lifetime_and_says_when_it_cannot(client):
    session = client.session("python")
    session.extend(60)
    assert (session.lifetime, session.expiry_time.isoformat()) == (660, "2026-01-01T00:11:00+00:00")
    with pytest.raises(ToolcellError, match="lasts 3000 seconds, and not 5660: the Tool allows at most 3000"):
        session.extend(5000)


def test_closing_needs_no_manager(client, server):
    session = client.session("python")
    server.session_manager, client.manager_timeout = lambda _: None, 0
    session.close()
    serve_session(server.sessions[session.name])
    session.refresh()
    assert session.reason == "Closed"


def test_a_result_says_what_was_lost(client, server):
    session = client.session("python")
    for field, lost in (("kernelRestarted", (True, False)), ("sessionEnded", (False, True))):
        server.manager = lambda call, field=field: call.update(status={"phase": "Failed", field: True})
        result = session.run("1")
        assert (result.kernel_restarted, result.session_ended) == lost
