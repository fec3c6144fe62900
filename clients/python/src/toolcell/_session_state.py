"""A typed reading of a ToolSession."""

from datetime import datetime
from typing import Any

from ._errors import SessionEnded
from ._status import HasStatus


class SessionState(HasStatus):
    """A session as it was last read. `raw` is the whole object. A call does not read it again.

    Its `phase` is Pending, Ready or Ended.
    """

    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, tool={self.tool!r}, phase={self.phase!r})"

    @property
    def uid(self) -> str:
        return str(self.raw["metadata"]["uid"])

    @property
    def tool(self) -> str:
        return str(self.raw["spec"]["toolRef"]["name"])

    @property
    def keep(self) -> str:
        return str(self.raw["spec"].get("keep", "Everything"))

    @property
    def ended(self) -> bool:
        return self.phase == "Ended"

    @property
    def calls(self) -> int:
        return int(self.status.get("calls", 0))

    @property
    def expiry_time(self) -> datetime | None:
        """When its lifetime ends, or None until it has a Pod."""
        return datetime.fromisoformat(self.status["expiryTime"]) if "expiryTime" in self.status else None

    @property
    def lifetime(self) -> int | None:
        """The seconds from its start to `expiry_time`."""
        if self.expiry_time is None or "startTime" not in self.status:
            return None
        return round((self.expiry_time - datetime.fromisoformat(self.status["startTime"])).total_seconds())


def raise_if_ended(session: SessionState) -> None:
    if session.ended:
        what = "has ended" if "startTime" in session.status else "could not start"
        raise SessionEnded(f"session {session.name} {what}: {session.reason}: {session.message}", session.reason)
