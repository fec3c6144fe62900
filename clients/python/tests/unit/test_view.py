import json
from pathlib import Path

import pytest

from toolcell import Result, Tool, ToolcellError


def shared(name):
    return json.loads((Path(__file__).parents[4] / "pkg/client/testdata" / name).read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", shared("view.json"), ids=lambda case: case["name"])
def test_the_view_is_the_go_clients(case):
    result = Result({"spec": case.get("spec"), "status": case["status"]})
    options = {"output_limit": case["outputLimit"]} if "outputLimit" in case else {}
    if "tool" in case:
        options["tool"] = Tool(case["tool"])
    assert json.loads(str(result.view(stderr_tail=case.get("stderrTail", 0), **options))) == case["view"]


@pytest.mark.parametrize("case", shared("advice.json"), ids=lambda case: case["name"])
def test_the_advice_is_the_go_clients(case):
    result = Result({"metadata": {"name": "call"}, "status": case["status"]})
    with pytest.raises(ToolcellError) as caught:
        result.file(case["file"]) if "file" in case else result.json()
    assert str(caught.value).endswith("; " + case["advice"])


@pytest.mark.parametrize("unit", ["a", "a.", "a:", "toolcell-", "/", "a://"])
def test_a_very_long_word_passes_through(unit):
    word = unit * 100_000
    assert Result({"status": {"stderr": word}}).view(stderr_tail=len(word)).stderr == word
