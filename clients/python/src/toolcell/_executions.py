"""What both clients do with executions."""

import logging
import math

from ._api import API, EXECUTION, Object
from ._call import Call, execution
from ._errors import APIError, Deleted, ToolcellError, gone
from ._follow import Watch, follow
from ._objects import abandon, change, create
from ._output import OnOutput, reporter
from ._result import Result

_log = logging.getLogger("toolcell")

# A connection that is idle for longer may have been dropped on the way, without a word.
_MAX_SESSION_WATCH_SECONDS = 30


class Executions:
    def __init__(self, api: API) -> None:
        self._api = api
        # A session's watch serves its next call too, which saves that call a request and a TLS handshake.
        # One that is in use is not here. The key is the session's UID.
        self._idle_watches: dict[str, Watch] = {}

    async def start(self, tool: str | None, call: Call, session: Object | None = None) -> Result:
        return Result(await create(self._api, EXECUTION, execution(tool, call, session)))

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
        return Result(await self._api.get(EXECUTION.resource, name))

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
        if call.get("delete_after_reading"):
            try:
                await self.delete(result.name)
            except ToolcellError as error:
                # An exception would lose the result.
                _log.warning("execution %s could not be deleted: %s", result.name, error)
        return result

    async def _follow(self, current: Result, on_output: OnOutput | None, watch: Watch | None) -> Result:
        seen = reporter(on_output) if on_output else None
        return Result(await follow(self._api, EXECUTION, current.raw, _finished, seen=seen, shared=watch))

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


def _finished(current: Object) -> bool:
    return Result(current).finished
