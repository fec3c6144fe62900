"""Following a call's output."""

import base64

import pytest


def tail(offset, text):
    return {"offset": offset, "text": text}


def encoded(data):
    return base64.b64encode(data).decode()


def goes_through(*states):
    def manager(execution):
        for state in states:
            execution["status"] = {"phase": "Succeeded" if state is states[-1] else "Running"} | state
            yield None

    return manager


CASES = {
    "the beginning grows": ([{"stdout": "a"}, {"stdout": "a"}, {"stdout": "abc"}], [(0, "a"), (0, "bc")]),
    "tails that join on or overlap repeat nothing": (
        [
            {"stdout": "ab", "stdoutTail": tail(2, "cd")},
            {"stdout": "ab", "stdoutTail": tail(3, "de")},
            {"stdout": "abcdef"},
        ],
        [(0, "ab"), (0, "cd"), (0, "e"), (0, "f")],
    ),
    "a gap is counted and never filled in later": (
        [{"stdout": "ab", "stdoutTail": tail(5, "fg")}, {"stdout": "abcdefgh"}],
        [(0, "ab"), (3, "fg"), (0, "h")],
    ),
    "a cut result": (
        [{"stdout": "a"}, {"stdout": "abyz", "stdoutTruncated": True, "stdoutHeadBytes": 2, "stdoutBytes": 26}],
        [(0, "a"), (0, "b"), (22, "yz")],
    ),
    "a cut result whose end was partly seen": (
        [
            {"stdoutTail": tail(23, "xy")},
            {"stdout": "abyz", "stdoutTruncated": True, "stdoutHeadBytes": 2, "stdoutBytes": 26},
        ],
        [(23, "xy"), (0, "z")],
    ),
    "an end that was lost": (
        [{"stdout": "ab", "stdoutTruncated": True, "stdoutHeadBytes": 2, "stdoutBytes": 9}],
        [(0, "ab"), (7, "")],
    ),
    "offsets count bytes, and a character can be split": (
        [
            {"stdout": "é", "stdoutTail": tail(2, "\ufffd") | {"base64": encoded(b"\xc3")}},
            {"stdout": "éé\ufffd", "stdoutBase64": encoded("éé".encode() + b"\xc3")},
        ],
        [(0, "é"), (0, ""), (0, "é"), (0, "\ufffd")],
    ),
}


@pytest.mark.parametrize(("states", "want"), CASES.values(), ids=CASES)
def test_output_comes_once_in_order_with_what_was_missed(client, server, states, want):
    server.manager, pieces = goes_through(*states), []
    result = client.run("python", on_output=pieces.append)
    assert [(piece.missed, piece.text) for piece in pieces] == want
    total = result.status.get("stdoutBytes", len(result.exact_stdout))
    assert sum(piece.missed + len(piece.data) for piece in pieces) == total


def test_each_way_to_wait_follows_both_streams(client, server):
    server.manager = goes_through({"stderr": "a", "stderrTail": tail(1, "b")}, {"stdout": "c", "stderr": "ab"})
    session, pieces = client.session("python"), []
    session.run("1", on_output=pieces.append)
    finished = session.exec(["ls"], on_output=pieces.append)
    client.wait(finished.name, on_output=pieces.append)
    live = [("stderr", "a"), ("stderr", "b"), ("stdout", "c")]
    assert [(piece.stream, piece.text) for piece in pieces] == [*live, *live, ("stdout", "c"), ("stderr", "ab")]


def test_a_follower_that_fails_cancels_the_call(client, server):
    server.manager = goes_through({"stdout": "a"}, {"stdout": "a"})
    with pytest.raises(ZeroDivisionError):
        client.run("python", on_output=lambda _: 1 / 0)
    assert [call["spec"]["cancel"] for call in server.objects.values()] == [True]
