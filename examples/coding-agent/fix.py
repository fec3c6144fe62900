"""Makes a git repository, fixes its failing test, starts its server, and calls that."""

import sys
from pathlib import Path

from toolcell import Client, Result

CREATE = """
set -e
git config --global user.name Agent
git config --global user.email agent@example.com
cd shop
git init -q -b main
git add .
git commit -q -m 'Add the shop'
"""

FIX = """\
--- a/prices.py
+++ b/prices.py
@@ -1,2 +1,2 @@
 def discounted(price: int, percent: int) -> int:
-    return price * percent // 100
+    return price * (100 - percent) // 100
"""


def checked(result: Result) -> Result:
    if not result.succeeded:
        sys.exit(str(result.view(stderr_tail=2000)))
    return result


def main() -> None:
    files = {
        f"shop/{path.name}": path.read_bytes()
        for path in Path(__file__).with_name("project").glob("*.py")
    }
    with Client() as client, client.session("workspace") as session:
        checked(session.run(CREATE, files=files))

        # A test that fails is a result like any other.
        before = session.exec(["pytest", "-q"], working_dir="shop", timeout=60)
        print("Before the fix, pytest exits with", before.exit_code)

        checked(session.exec(["git", "apply"], working_dir="shop", stdin=FIX))
        after = checked(session.exec(["pytest", "-q"], working_dir="shop", timeout=60))
        print("After the fix, pytest exits with", after.exit_code)
        checked(
            session.exec(
                ["git", "commit", "-am", "Subtract the discount"], working_dir="shop"
            )
        )
        print(
            checked(
                session.exec(["git", "log", "--format=Commit: %s"], working_dir="shop")
            ).stdout,
            end="",
        )

        # The call ends at once, and the server stays until the session does.
        checked(
            session.run(
                "python3 server.py > /tmp/server.log 2>&1 &", working_dir="shop"
            )
        )
        # The server may not listen yet.
        curl = [
            "curl",
            "-fsS",
            "--retry",
            "10",
            "--retry-connrefused",
            "--retry-delay",
            "1",
        ]
        answer = checked(session.exec([*curl, "http://127.0.0.1:8000/80/10"]))
        print("The server says that 80 less 10% is", answer.stdout, end="")


if __name__ == "__main__":
    main()
