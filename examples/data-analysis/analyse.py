"""Loads a table once, asks three questions of it, and saves a plot as revenue.png."""

import sys
from pathlib import Path

from toolcell import Client, Result

LOAD = """
import pandas as pd
sales = pd.read_csv("sales.csv")
sales["revenue"] = sales.units * sales.price
print(len(sales), "rows")
"""

# Each uses a variable that an earlier cell left.
QUESTIONS = {
    "Which region earns most?": "best = sales.groupby('region').revenue.sum().idxmax(); print(best)",
    "Which product earns most there?": (
        "there = sales[sales.region == best]; top = there.groupby('product').revenue.sum().idxmax(); print(top)"
    ),
    "How many of it were sold each month?": "print(there[there['product'] == top].units.tolist())",
}

PLOT = """
import matplotlib.pyplot as plt
sales.pivot_table("revenue", "month", "region", "sum").plot.bar(title=f"{best} earns most", rot=0)
plt.show()
"""


def checked(result: Result) -> Result:
    if not result.succeeded:
        sys.exit(str(result.view()))
    return result


def main() -> None:
    table = Path(__file__).with_name("sales.csv").read_bytes()
    with Client() as client, client.session("notebook") as session:
        print(checked(session.run(LOAD, files={"sales.csv": table})).stdout, end="")
        for question, cell in QUESTIONS.items():
            print(question, checked(session.run(cell)).stdout, end="")
        [figure] = checked(session.run(PLOT)).displays
    if figure.content is None:
        sys.exit("The plot did not fit in the result.")
    Path("revenue.png").write_bytes(figure.content)
    print("Saved revenue.png")


if __name__ == "__main__":
    main()
