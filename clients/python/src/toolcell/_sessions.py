"""What both clients do with sessions."""

from contextlib import suppress

from ._api import API, SESSION, Object
from ._call import Call, whole_seconds
from ._errors import Deleted, InvalidCall, NoManager, SessionEnded, ToolcellError
from ._executions import Executions
from ._follow import follow
from ._objects import abandon, change, create, stop
from ._output import OnOutput
from ._result import Result
from ._session_files import SessionFiles
from ._session_spec import SessionOptions, tool_session
from ._session_state import SessionState, raise_if_ended

_MAX_LIFETIME_SECONDS = 86400
# Is in the message of a ready session that was granted less than it asked for, and comes before the cause.
_LIFETIME_CUT = "not for all of its lifetimeSeconds: "


class Sessions:
    def __init__(self, api: API, executions: Executions) -> None:
        self._api, self._executions = api, executions
        self.files = SessionFiles(api, executions)

    async def open(self, tool: str | None, options: SessionOptions) -> Object:
        created = await create(self._api, SESSION, tool_session(tool, options))
        try:
            return await self._ready(created)
        except (Deleted, SessionEnded):
            raise
        except BaseException as error:
            await abandon(self._api, SESSION, created, error)
            raise

    async def reopen(self, name: str) -> Object:
        return await self._ready(await self._api.get(SESSION.resource, name))

    async def find(self, tool: str | None, ended: bool) -> list[Object]:
        found = map(SessionState, await self._api.items(SESSION.resource))
        return [session.raw for session in found if tool in (None, session.tool) and (ended or not session.ended)]

    async def start(self, session: SessionState, call: Call) -> Result:
        return await self._executions.start(session.tool, call, session.raw)

    async def run(self, session: SessionState, call: Call, on_output: OnOutput | None = None) -> Result:
        return await self._executions.run(session.tool, call, session.raw, on_output)

    async def refresh(self, session: SessionState) -> None:
        current = SessionState(await self._api.get(SESSION.resource, session.name))
        if current.uid != session.uid:
            raise Deleted(f"session {session.name} was deleted, and another has its name")
        session.raw = current.raw

    async def extend(self, session: SessionState, seconds: float) -> None:
        if not seconds > 0:
            raise InvalidCall("a session must be extended by more than 0 seconds")
        await self.refresh(session)
        session.raw = await self._ready(session.raw)
        wanted = (session.lifetime or 0) + whole_seconds(seconds)
        asked = min(wanted, _MAX_LIFETIME_SECONDS)
        spec = {"lifetimeSeconds": asked}
        changed = await change(self._api, SESSION, session.name, session.uid, spec, self._api.retry_timeout)

        def answered(current: Object) -> bool:
            state = SessionState(current)
            return state.ended or (state.lifetime or 0) >= asked or _LIFETIME_CUT in state.message

        session.raw = await follow(self._api, SESSION, changed, answered, taken_up=answered)
        raise_if_ended(session)
        if (session.lifetime or 0) < wanted:
            why = session.message.partition(_LIFETIME_CUT)[2] or "no session lasts more than a day"
            raise ToolcellError(f"session {session.name} lasts {session.lifetime} seconds, and not {wanted}: {why}")

    async def close(self, session: SessionState, *, wait: bool = True) -> None:
        self.release(session)
        if session.ended or (closing := await stop(self._api, SESSION, session.raw, self._api.retry_timeout)) is None:
            return
        session.raw = closing
        if wait:
            # The close is on record, so the next manager carries it out.
            with suppress(Deleted, NoManager):
                session.raw = await follow(self._api, SESSION, closing, _ended, taken_up=_ended)

    async def abandon(self, session: SessionState, why: BaseException) -> None:
        """Close a session because of an error, without delaying or hiding that."""
        self.release(session)
        await abandon(self._api, SESSION, session.raw, why)

    def release(self, session: SessionState) -> None:
        """Let go of a session, and leave it open."""
        self._executions.close_watch(session.uid)

    async def _ready(self, session: Object) -> Object:
        session = await follow(self._api, SESSION, session, _ready_or_ended)
        raise_if_ended(SessionState(session))
        return session


def _ended(session: Object) -> bool:
    return SessionState(session).ended


def _ready_or_ended(session: Object) -> bool:
    return SessionState(session).phase in ("Ready", "Ended")
