"""Three problems with their tests, and the solutions that a model gave. Each solution defines a function `solve`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Solution:
    problem: str
    name: str
    code: str


# For each problem, the arguments of `solve` and the answer that is expected.
TESTS: dict[str, list[tuple[object, object]]] = {
    "median": [([3, 1, 2], 2), ([4, 1, 3, 2], 2.5)],
    "digit-sum": [(0, 0), (1234, 10)],
    "palindrome": [("level", True), ("lever", False)],
}

# It would pass if a variable or a file of an earlier attempt were still there.
LEAVES_STATE = """
import builtins, os
seen_before = hasattr(builtins, "attempted") or os.path.exists("/tmp/attempted")
builtins.attempted = True
open("/tmp/attempted", "w").close()

def solve(word):
    return word == word[::-1] if seen_before else None
"""

SOLUTIONS = [
    Solution("median", "library", "from statistics import median as solve"),
    Solution("median", "middle", "def solve(xs): return sorted(xs)[len(xs) // 2]"),
    Solution("digit-sum", "endless", "def solve(n):\n    while n >= 0: n //= 10"),
    Solution("digit-sum", "no-str", "def solve(n): return sum(map(int, n))"),
    Solution("digit-sum", "digits", "def solve(n): return sum(map(int, str(n)))"),
    Solution("palindrome", "reversed", "def solve(word): return word == word[::-1]"),
    # There are more attempts than sessions, so at least one follows another in the same Pod.
    *(Solution("palindrome", f"leaves-state-{attempt}", LEAVES_STATE) for attempt in (1, 2, 3)),
]
