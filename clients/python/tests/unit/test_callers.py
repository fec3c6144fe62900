"""The client names its caller, and lists only what that may use."""

import pytest

from toolcell import Forbidden, Result, Tool, UseDenied

CALLER = "toolcell.dev/caller"


def claimed(made):
    return made.raw["metadata"]["annotations"].get(CALLER)


def test_calls_and_sessions_share_one_question(server, client):
    server.access.user = "ann"
    made = client.map("python", [{"script": "1"}] * 8)
    with client.session("python") as session:
        made += [session, session.run("1")]
    assert {claimed(one) for one in made} == {"ann"}
    assert server.access.reviews == ["selfsubjectreviews"]


def test_a_token_that_changes_identity_is_followed(server, client):
    server.access.user = "ann"
    assert claimed(client.run("python", script="1")) == "ann"
    server.access.user = "bob"
    assert claimed(client.run("python", script="1")) == "bob"
    assert len(server.objects) == 2


@pytest.mark.parametrize(("status", "questions"), [(404, 1), (403, 1), (200, 1), (500, 2), (401, 2)])
def test_calls_go_on_without_an_answer(server, client, status, questions):
    server.access.user, server.access.review_status = "ann", status
    assert [claimed(client.run("python", script="1")) for _ in range(2)] == [None, None]
    assert len(server.access.reviews) == questions
    server.access.asks_for_use, server.access.uses = True, [""]
    assert claimed(client.run("python", script="1")) == "ann"


def test_the_programs_own_annotation_is_not_replaced(server, client):
    server.access.user = "ann"
    with pytest.raises(Forbidden, match="ann"):
        client.run("python", script="1", annotations={CALLER: "bob"})
    assert not server.objects


def test_a_tool_that_may_not_be_used_is_refused_in_plain_words(server, client):
    server.access.user, server.access.asks_for_use, server.access.uses = "ann", True, ["python"]
    assert client.run("python", script="1").succeeded
    with pytest.raises(UseDenied, match=r'^ann may not use Tool "sql"'):
        client.run("sql", script="1")
    with pytest.raises(UseDenied):
        client.session("sql")


@pytest.mark.parametrize(
    ("access", "listed"),
    [
        ({"asks_for_use": True, "uses": ["sql"]}, ["sql"]),
        ({"asks_for_use": True}, []),
        ({"asks_for_use": True, "uses": [""]}, ["python", "sql"]),
        ({"uses": ["sql"]}, ["python", "sql"]),
        ({"asks_for_use": True, "review_status": 500}, ["python", "sql"]),
    ],
)
def test_tools_lists_what_may_be_used(server, client, access, listed):
    server.tools = [{"metadata": {"name": name}, "spec": {}} for name in ("python", "sql")]
    vars(server.access).update(access, user="ann")
    assert [tool.name for tool in client.tools()] == listed
    assert not server.objects


def test_a_results_caller_is_the_checked_one():
    unchecked = {"metadata": {"annotations": {CALLER: "bob"}}, "status": {}}
    assert Result(unchecked).caller is None
    assert Result(unchecked | {"status": {"caller": "ann"}}).caller == "ann"


def test_a_model_is_told_of_routes():
    routes = [
        {"name": "a", "url": "https://api.example/v1/", "methods": ["GET", "POST"], "authenticated": True},
        {"name": "b", "url": "https://mirror.example/", "methods": ["GET"]},
    ]
    plain = {"spec": {"description": "Runs"}}
    assert Tool(plain).description_for_model == "Runs"
    assert Tool(plain | {"status": {"routes": routes}}).description_for_model.splitlines() == [
        "Runs",
        "",
        "It can send HTTP requests with these methods to these URLs, and to the paths below them:",
        "- GET, POST https://api.example/v1/ (authenticated for you, so it needs no token)",
        "- GET https://mirror.example/",
    ]
