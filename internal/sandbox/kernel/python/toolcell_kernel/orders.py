"""Reads the runner's orders, which are Order in ../../driver.go."""

from __future__ import annotations

import os
from typing import Any


def variables(order: dict[str, Any]) -> dict[bytes, bytes]:
    parts = (variable.encode().partition(b"=") for variable in order.get("env", ()))
    return {name: value for name, _, value in parts}


def argv(order: dict[str, Any]) -> list[str]:
    return [os.fsdecode(argument.encode()) for argument in order["argv"]]
