"""What both clients do with executions."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ._api import API, EXECUTION, Object
from ._call import Call, execution
from ._errors import APIError, Deleted, ToolcellError, gone
from ._follow import Watch, follow
from ._inputs import Inputs
from ._objects import CLEANUP_SECONDS, abandon, change, create
from ._output import OnOutput, reporter
from ._result import Result, fetching_result
from ._store import Store
from ._upload import deliver

T = TypeVar("T")

_log = logging.getLogger("toolcell")

# A connection that is idle for longer may have been dropped on the way, without a word.
_MAX_SESSION_WATCH_SECONDS = 30


class Executions:
    def __init__(self, api: API, store: Store) -> None:
        self._api, self._store = api, store
        # A session's watch serves its next call too, which saves that call a request and a TLS handshake.
        # One that is in use is not here. The key is the session's UID.
        self._idle_watches: dict[str, Watch] = {}

    async def start(self, tool: str | None, call: Call, session: Object | None = None) -> Result:
        body = execution(tool, call, session)
        inputs = Inputs(call, body["spec"]["call"])
        # A small call is spared the threads.
        run = self._api.runtime.offload if inputs.blocking else _directly
        created = None
        try:
            try:
                uploads = await run(inputs.attach)
                created = await create(self._api, EXECUTION, body)
                current = await deliver(self._api, self._store, created, uploads) if uploads else created
            finally:
                await run(inputs.close)
        except BaseException as error:
            if created:
                await abandon(self._api, EXECUTION, created, error)
            raise
        return fetching_result(current, self._store)

    async def run(
        self, tool: str | None, call: Call, session: Object | None = None, on_output: OnOutput | None = None
    ) -> Result:
        if session is None:
            return await self._finish(await self.start(tool, call), call, on_output, None)
        # Taken before the create, so that no other call can have read past this one's events.
        watch = self._idle_watches.pop(session["metadata"]["uid"], None)
        try:
            started = await self.start(tool, call, session)
            if watch and watch.ended:
                watch.close()
            if not watch or watch.ended:
                watch = self._watch_session(started)
            result = await self._finish(started, call, on_output, watch)
        except BaseException:
            if watch:
                watch.close()
            raise
        self._keep(session, watch)
        return result

    async def get(self, name: str) -> Result:
        return fetching_result(await self._api.get(EXECUTION.resource, name), self._store)

    async def wait(self, name: str, on_output: OnOutput | None) -> Result:
        return await self._follow(await self.get(name), on_output, None)

    async def cancel(self, name: str) -> None:
        await change(self._api, EXECUTION, name, None, {"cancel": True}, self._api.retry_timeout)

    async def delete(self, name: str) -> None:
        try:
            await self._api.retry(lambda: self._api.request("DELETE", EXECUTION.resource, name))
        except APIError as error:
            if not gone(error):
                raise

    async def discard(self, name: str) -> None:
        """Delete an execution if that can be done soon. Otherwise its TTL does the same later."""
        delete = partial(self._api.request, "DELETE", EXECUTION.resource, name, seconds=CLEANUP_SECONDS)
        with suppress(ToolcellError):
            await self._api.runtime.uninterrupted(self._api.retry(delete, CLEANUP_SECONDS))

    def close_watch(self, session_uid: str) -> None:
        if watch := self._idle_watches.pop(session_uid, None):
            watch.close()

    def close_watches(self) -> None:
        for uid in self._idle_watches.copy():
            self.close_watch(uid)

    async def _finish(self, started: Result, call: Call, on_output: OnOutput | None, watch: Watch | None) -> Result:
        try:
            result = await self._follow(started, on_output, watch)
        except Deleted:
            raise
        except BaseException as error:
            await abandon(self._api, EXECUTION, started.raw, error)
            raise
        # Stored output would go with the execution, before anyone has read it.
        if call.get("delete_after_reading") and not result.has_stored_output:
            try:
                await self.delete(result.name)
            except ToolcellError as error:
                # An exception would lose the result.
                _log.warning("execution %s could not be deleted: %s", result.name, error)
        return result

    async def _follow(self, current: Result, on_output: OnOutput | None, watch: Watch | None) -> Result:
        seen = reporter(on_output) if on_output else None
        last = await follow(self._api, EXECUTION, current.raw, _finished, seen=seen, shared=watch)
        return fetching_result(last, self._store)

    def _watch_session(self, first: Result) -> Watch:
        selector = "spec.sessionRef.name=" + first.raw["spec"]["sessionRef"]["name"]
        seconds = max(1, math.ceil(min(self._api.manager_timeout, _MAX_SESSION_WATCH_SECONDS)))
        return Watch(self._api, EXECUTION, selector, first.raw["metadata"]["resourceVersion"], seconds)

    def _keep(self, session: Object, watch: Watch) -> None:
        if self._idle_watches.setdefault(session["metadata"]["uid"], watch) is not watch:
            watch.close()
        for uid, idle in self._idle_watches.copy().items():
            if idle.ended:
                self.close_watch(uid)


async def _directly(function: Callable[[], T]) -> T:
    return function()


def _finished(current: Object) -> bool:
    return Result(current).finished
