"""Run by test/e2e/python_test.go, which provides the Tools, a neighbour, and a kubeconfig with the agent role."""

import os
import re
from pathlib import Path

import pytest

from toolcell import Client, Forbidden, UseDenied


@pytest.fixture
def client():
    with Client() as opened:
        yield opened


def sandbox(**more):
    return {"image": os.environ["PYTHON_IMAGE"], "command": ["python3"], "scriptName": "main.py", **more}


def test_becoming_root_ends_in_an_error(client):
    result = client.run("python", script=os.environ["PRIVILEGE_SCRIPT"])
    assert (result.reason, result.stdout) == ("NonZeroExit", "")
    assert "PermissionError" in result.view(stderr_tail=500).stderr


def test_reaching_a_neighbour_ends_in_an_error(client):
    result = client.run("python", script=os.environ["NETWORK_SCRIPT"], args=["/sandbox"])
    assert (result.reason, result.stdout) == ("NonZeroExit", "")
    assert "Permission denied" in result.stderr
    assert "/usr/local" in result.stderr
    assert "/usr/local" not in str(result.view(stderr_tail=10_000))


def test_taking_too_much_memory_ends_in_an_error(client):
    calls = [{"sandbox": sandbox(limits={"memory": memory})} for memory in ("64Mi", "256Mi")]
    small, large = client.map(None, calls, script="print(len(b'x' * (128 << 20)))")
    assert (small.reason, large.reason) == ("OutOfMemory", "Completed")


def test_map_grades_50_samples_in_order(client):
    calls = [{"files": {"sample.py": f"answer = {n} * {n}" if n % 7 else "1 / 0"}} for n in range(50)]
    results = client.map("python", calls, script="import sample; print(sample.answer)", delete_after_reading=True)
    assert [result.json() if result.succeeded else result.reason for result in results] == [
        n * n if n % 7 else "NonZeroExit" for n in range(50)
    ]


def test_input_and_files_arrive_exactly(client):
    script = "import shutil; shutil.copy('in', 'out'); print(input())"
    result = client.run("python", script=script, input=[1.0, 2**70], files={"in": bytes(range(256))})
    assert (result.stdout, result.file("out")) == (f"[1.0,{2**70}]\n", bytes(range(256)))


def test_a_cell_returns_its_table_its_plot_and_its_exception(client):
    cell = "import pandas as pd, matplotlib.pyplot as plt\ndf = pd.DataFrame({'a': [1, 2]})\ndf.plot(); plt.show()\n"
    result = client.run("notebook", script=cell + "df.head()")
    plot, table = result.displays
    assert (plot.media_type, plot.content[:4]) == ("image/png", b"\x89PNG")
    assert (table, table.text, table.media_type) == (result.value, "   a\n0  1\n1  2", "text/html")
    failed = client.run("notebook", script=cell + "df['b']")
    assert (failed.error.name, failed.error.value, failed.value, len(failed.displays)) == ("KeyError", "'b'", None, 1)


def test_a_started_call_can_be_cancelled_and_deleted(client):
    name = client.start("python", script="import signal; signal.pause()").name
    client.cancel(name)
    assert client.wait(name).reason == "Cancelled"
    client.delete(name)
    client.delete(name)


def test_a_missing_tool_and_a_missing_role_are_explained(client):
    assert [tool.name for tool in client.tools()] == ["notebook", "python"]
    missing = client.run("missing")
    assert (missing.reason, missing.safe_to_retry) == ("ToolNotFound", True)
    with pytest.raises(Forbidden, match="bind the ClusterRole toolcell-agent"):
        Client(kubeconfig=os.environ["ROLELESS_KUBECONFIG"]).run("python")


def test_the_manuals_examples_run(capsys):
    manual = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})  # noqa: S102
    assert capsys.readouterr().out == "42\n\n0\n1\n2\n42\nkept\n[True, False]\n[0, 1, 4, 9]\n['11', '12']\n"


def test_a_namespace_that_asks_for_use_serves_an_agent_and_not_a_bare_caller():
    with Client(kubeconfig=os.environ["GUARDED_AGENT_KUBECONFIG"]) as agent:
        [tool] = agent.tools()
        result = agent.run("absent", script="true")
        assert result.reason == "ToolNotFound"
        assert result.caller.startswith(f"system:serviceaccount:{agent.namespace}:")
    with Client(kubeconfig=os.environ["GUARDED_CALLER_KUBECONFIG"]) as caller:
        assert caller.tools() == []
        with pytest.raises(UseDenied, match=f'may not use Tool "{tool.name}"'):
            caller.run(tool.name, script="true")
