"""Follows an execution or a session, across dropped watches."""

import math
import time
from collections.abc import Awaitable, Callable
from functools import partial

from ._api import API, EXECUTION, Kind, Object, delays
from ._errors import Deleted, Forbidden, NoManager, ToolcellError, gone, transient
from ._runtime import Response


class Watch:
    """The changes after a version, for so many seconds. It connects when it is first read."""

    def __init__(self, api: API, kind: Kind, selector: str, version: str, seconds: int) -> None:
        self._api, self._connect = api, partial(api.watch, kind.resource, selector, version, seconds)
        self._response: Response | None = None
        self._end = time.monotonic() + seconds

    @property
    def ended(self) -> bool:
        return time.monotonic() >= self._end

    async def next(self) -> Object | None:
        """Return an event, or None once the watch has ended or dropped."""
        try:
            self._response = self._response or await self._connect()
            line = await self._response.line()
            if line and (event := self._api.decode(line))["type"] != "ERROR":
                return event
        except Forbidden:
            raise
        except ToolcellError:
            pass  # The read that follows a watch meets any error that lasts.
        return None

    def close(self) -> None:
        self._end = -math.inf
        if self._response:
            self._response.close()


def _has_phase(current: Object) -> bool:
    return bool((current.get("status") or {}).get("phase"))


async def follow(
    api: API,
    kind: Kind,
    current: Object,
    arrived: Callable[[Object], bool],
    *,
    taken_up: Callable[[Object], bool] = _has_phase,
    seen: Callable[[Object], Awaitable[None]] | None = None,
    shared: Watch | None = None,
) -> Object:
    """Return an object once it has `arrived`, and pass each state of it to `seen`.

    A manager must have `taken_up` the object within the manager timeout. A `shared` watch is read before any other. It
    may show other objects too, and it stays open unless it drops.
    """
    name, uid, pauses = current["metadata"]["name"], current["metadata"]["uid"], delays()
    deadline = time.monotonic() + api.manager_timeout
    if seen:
        await seen(current)
    while not arrived(current):
        seconds = 300 if taken_up(current) else max(1, math.ceil(deadline - time.monotonic()))
        watch = shared or Watch(api, kind, f"metadata.name={name}", current["metadata"]["resourceVersion"], seconds)
        try:
            while event := await watch.next():
                if event["object"]["metadata"]["uid"] != uid:
                    continue
                current = event["object"]
                if seen:
                    await seen(current)
                if arrived(current):
                    return current
                if event["type"] == "DELETED":
                    raise _deleted(kind)
            shared = None
        finally:
            if watch is not shared:
                watch.close()

        # After a dropped watch the version may be too old to go on from, so read the object afresh.
        await api.runtime.sleep(next(pauses))
        try:
            current = await api.request("GET", kind.resource, name)
        except ToolcellError as error:
            if transient(error):
                continue
            if gone(error):
                raise _deleted(kind) from None
            raise
        if current["metadata"]["uid"] != uid:
            raise _deleted(kind)
        if seen:
            await seen(current)
        if not (taken_up(current) or arrived(current)) and time.monotonic() >= deadline:
            raise NoManager(
                f"no Toolcell manager took the {kind.noun} up; "
                "check that Deployment toolcell-manager in toolcell-system runs, and serves this namespace"
            )
    return current


def _deleted(kind: Kind) -> Deleted:
    return Deleted("the execution was deleted before it finished" if kind is EXECUTION else "the session was deleted")
