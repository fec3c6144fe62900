"""What is read in the same way from an execution and from a session."""

from typing import Any


class HasStatus:
    raw: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.raw["metadata"]["name"])

    @property
    def status(self) -> dict[str, Any]:
        return self.raw.get("status") or {}

    @property
    def phase(self) -> str:
        """It is empty until a manager has seen the object."""
        return str(self.status.get("phase", ""))

    @property
    def reason(self) -> str:
        return str(self.status.get("reason", ""))

    @property
    def message(self) -> str:
        return str(self.status.get("message", ""))

    @property
    def caller(self) -> str | None:
        """The user who created it, or None unless admission has checked that name."""
        return self.status.get("caller")
