"""Scores each solution against its problem's tests, as one batch over sessions that keep nothing."""

import json
import sys

from solutions import SOLUTIONS, TESTS, Solution
from toolcell import Call, Client, Result, ToolcellError


def call_for(solution: Solution) -> Call:
    # Only the arguments go into the sandbox. A solution can neither read the expected answers nor skip the comparison.
    arguments = [argument for argument, _ in TESTS[solution.problem]]
    report = f"import json\nprint('\\n' + json.dumps([solve(argument) for argument in {arguments!r}]))"
    return {"script": f"{solution.code}\n{report}"}


def verdict(solution: Solution, result: Result | ToolcellError) -> str:
    # A call that never ran says nothing of its solution, so it must not count as a failure.
    if isinstance(result, ToolcellError):
        sys.exit(f"{solution.name} has no result: {result}")
    if result.safe_to_retry:
        sys.exit(f"{solution.name} did not run: {result.view()}")
    if not result.succeeded:
        return result.error.name if result.error else str(result.reason)
    try:
        answers = json.loads(result.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        return "no answer"
    return "passed" if answers == [expected for _, expected in TESTS[solution.problem]] else "wrong answer"


def main() -> None:
    with Client() as client:
        results = client.map("notebook", map(call_for, SOLUTIONS), concurrency=2, reuse=True, timeout=5)
    verdicts = [verdict(solution, result) for solution, result in zip(SOLUTIONS, results, strict=True)]
    for solution, said in zip(SOLUTIONS, verdicts, strict=True):
        print(f"{solution.problem:<12}{solution.name:<16}{said}")
    print(f"{verdicts.count('passed')} of {len(verdicts)} passed")


if __name__ == "__main__":
    main()
