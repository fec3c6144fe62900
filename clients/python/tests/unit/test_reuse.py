"""map(reuse=True)."""

import itertools
import threading

import pytest
from fake_server import echo, serve_session

from toolcell import InvalidCall, SessionEnded

CALLS = [{"script": str(n)} for n in range(6)]
OUTPUTS = list("012345")


@pytest.fixture(autouse=True)
def every_session_is_closed(server):
    yield
    for session in server.sessions.values():
        assert session["spec"].get("close") or session["status"]["phase"] == "Ended"


def end_with_session(call, started):
    conditions = [{"type": "Started", "status": started}]
    call["status"] = {"phase": "Failed", "reason": "SessionEnded", "sessionEnded": True, "conditions": conditions}


def session_of(result):
    return result.raw["spec"]["sessionRef"]["uid"]


def test_calls_are_spread_over_sessions_that_keep_nothing(client, server):
    together = threading.Barrier(3, timeout=30)
    server.manager = lambda call: (together.wait(), echo(call))[1]
    bad, *results = client.map("python", [{"args": "x"}, *CALLS], concurrency=3, reuse=True, labels={"run": "1"})
    assert isinstance(bad, InvalidCall)
    assert [result.stdout for result in results] == OUTPUTS
    assert len({session_of(result) for result in results}) == 3
    sent = [(session["spec"]["keep"], session["metadata"]["labels"]) for session in server.sessions.values()]
    assert sent == [("Nothing", {"run": "1"})] * 3


def test_no_session_is_opened_without_a_call_or_a_tool(client, server):
    assert client.map("python", [], reuse=True) == []
    with pytest.raises(InvalidCall, match="needs a Tool's name"):
        client.map(None, CALLS, reuse=True, sandbox={})
    assert not server.requests


@pytest.mark.parametrize("started", ["False", "True", "Unknown"])
@pytest.mark.parametrize("named", [False, True])
def test_a_dead_session_is_replaced_and_only_a_call_that_never_ran_is_sent_again(client, server, started, named):
    sent = []

    def manager(call):
        sent.append(call["spec"]["call"]["script"])
        end_with_session(call, started) if len(sent) == 3 else echo(call)

    server.manager = manager
    calls = [call | {"name": "call-" + call["script"]} for call in CALLS] if named else CALLS
    results = client.map("python", calls, concurrency=1, reuse=True)
    assert "".join(sent) == ("0122345" if started == "False" else "012345")
    assert [result.stdout for result in results] == ["0", "1", "2" if started == "False" else "", "3", "4", "5"]
    assert session_of(results[1]) != session_of(results[3])


def test_a_call_that_is_refused_is_not_sent_again(client, server):
    refused = {"phase": "Failed", "reason": "InvalidInput", "conditions": [{"type": "Started", "status": "False"}]}
    server.manager = lambda call: call.update(status=refused)
    assert [result.reason for result in client.map("python", CALLS, concurrency=1, reuse=True)] == ["InvalidInput"] * 6
    assert (len(server.objects), len(server.sessions)) == (6, 1)


@pytest.mark.parametrize(("reason", "attempts"), [("ToolNotFound", 1), ("Evicted", 3)])
def test_when_no_session_starts_each_call_has_the_reason(client, server, reason, attempts):
    server.session_manager = lambda session: session.update(status={"phase": "Ended", "reason": reason})
    errors = client.map("python", CALLS, concurrency=2, reuse=True)
    assert [(type(error), error.reason) for error in errors] == [(SessionEnded, reason)] * 6
    assert (len(server.sessions), len(server.objects)) == (2 * attempts, 0)


def test_sessions_that_die_before_any_call_are_not_replaced_for_ever(client, server):
    server.manager = lambda call: (
        echo(call) if call["spec"]["call"]["script"] == "0" else end_with_session(call, "False")
    )
    first, *rest = client.map("python", CALLS, concurrency=1, reuse=True)
    assert (first.stdout, len(server.sessions)) == ("0", 4)
    assert ["3 sessions in a row" in str(error) for error in rest] == [True] * 5


def test_sessions_that_stay_queued_hold_up_nothing(client, server):
    arrivals, together = itertools.count(), threading.Barrier(4, timeout=30)

    def admit_one(session):
        together.wait()
        serve_session(session) if next(arrivals) == 0 else server.hold(session)

    server.session_manager = admit_one
    assert [result.stdout for result in client.map("python", CALLS, concurrency=4, reuse=True)] == OUTPUTS
    assert len(server.sessions) == 4


def test_a_session_is_replaced_before_it_expires(client, server, monkeypatch):
    monkeypatch.setattr("toolcell._session_state.SessionState.lifetime", 1e-9)
    results = client.map("python", CALLS, concurrency=1, reuse=True)
    assert len({session_of(result) for result in results}) == 6


def test_an_interrupt_cancels_the_calls_and_closes_ready_and_queued_sessions(client, server, interrupt):
    arrivals, together = itertools.count(), threading.Barrier(3, interrupt)
    server.manager = hold = lambda _: server.hold(together.wait(30))
    server.session_manager = lambda session: serve_session(session) if next(arrivals) < 2 else hold(session)
    with pytest.raises(KeyboardInterrupt):
        client.map("python", CALLS, concurrency=3, reuse=True)
    assert ([call["spec"]["cancel"] for call in server.objects.values()], len(server.sessions)) == ([True, True], 3)


def test_a_session_that_cannot_be_closed_costs_no_result(client, server, caplog):
    server.faults["PATCH"] = [(403, {"message": "no"})]
    assert [result.stdout for result in client.map("python", CALLS, concurrency=1, reuse=True)] == OUTPUTS
    assert "could not be closed" in caplog.text
    server.sessions.clear()
