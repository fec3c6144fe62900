"""Follows an execution to its end, across dropped watches."""

import math
import time
from contextlib import closing

from ._api import API, delays
from ._errors import Deleted, Forbidden, NoManager, ToolcellError, gone, transient
from ._result import Result

_DELETED = "the execution was deleted before it finished"
_NO_MANAGER = (
    "no Toolcell manager took the execution up; "
    "check that Deployment toolcell-manager in toolcell-system runs, and serves this namespace"
)


def follow(api: API, current: Result, manager_timeout: float) -> Result:
    uid, pauses = current.raw["metadata"]["uid"], delays()
    deadline = time.monotonic() + manager_timeout
    while not current.finished:
        seconds = 300 if current.phase else max(1, math.ceil(deadline - time.monotonic()))
        try:
            with closing(api.watch(current.name, current.raw["metadata"]["resourceVersion"], seconds)) as events:
                for event in events:
                    if event["type"] == "ERROR":
                        break
                    current = Result(event["object"])
                    if current.raw["metadata"]["uid"] != uid or (event["type"] == "DELETED" and not current.finished):
                        raise Deleted(_DELETED)
                    if current.finished:
                        return current
        except (Deleted, Forbidden):
            raise
        except ToolcellError:
            pass  # The read below meets any error that lasts.

        # After a dropped watch the version may be too old to go on from, so read the execution afresh.
        time.sleep(next(pauses))
        try:
            current = Result(api.request("GET", "toolexecutions", current.name))
        except ToolcellError as error:
            if transient(error):
                continue
            if gone(error):
                raise Deleted(_DELETED) from None
            raise
        if current.raw["metadata"]["uid"] != uid:
            raise Deleted(_DELETED)
        if not current.phase and time.monotonic() >= deadline:
            raise NoManager(_NO_MANAGER)
    return current
