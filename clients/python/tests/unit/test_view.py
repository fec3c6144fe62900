import json
from pathlib import Path

import pytest

from toolcell import Result

CASES = json.loads((Path(__file__).parents[4] / "pkg/client/testdata/view.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_view_is_the_go_clients(case):
    view = Result({"status": case["status"]}).view(stderr_tail=case.get("stderrTail", 0))
    assert json.loads(str(view)) == case["view"]


@pytest.mark.parametrize("unit", ["a", "a.", "a:", "toolcell-", "/"])
def test_a_very_long_word_passes_through(unit):
    word = unit * 100_000
    assert Result({"status": {"stderr": word}}).view(stderr_tail=len(word)).stderr == word
