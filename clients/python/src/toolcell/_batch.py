"""Runs a batch of calls on a bounded number of workers, in fresh Pods or in sessions."""

import logging
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from ._call import Call, merged
from ._errors import InvalidCall, SessionEnded, ToolcellError
from ._executions import Executions
from ._result import Result
from ._runtime import Runtime
from ._session_spec import SessionOptions
from ._session_state import SessionState
from ._sessions import Sessions

_log = logging.getLogger("toolcell")

# The ends of a starting session after which another may well start.
_BAD_LUCK = ("Evicted", "Killed", "Lost")
# A worker gives up once so many of its sessions in a row have ended without running a call.
_MAX_FRUITLESS_SESSIONS = 3


class Batch:
    """Its workers may be threads, so each change to what they share is one operation."""

    def __init__(
        self, executions: Executions, sessions: Sessions, tool: str | None, calls: Iterable[Call], shared: Call
    ) -> None:
        self._executions, self._sessions, self._tool, self._shared = executions, sessions, tool, shared
        self._calls = [merged(shared, call) for call in calls]
        self._waiting = deque(range(len(self._calls)))
        self._outcomes: dict[int, Result | ToolcellError] = {}
        self._gave_up: list[ToolcellError] = []
        # What interrupted workers could not stop.
        self._notes: list[str] = []

    async def run(self, runtime: Runtime, concurrency: int, reuse: bool) -> list[Result | ToolcellError]:
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        if reuse and not self._tool:
            raise InvalidCall("reuse needs a Tool's name, since only a Tool has sessions")
        work = self._work_in_sessions if reuse else self._work_in_fresh_pods
        try:
            await runtime.together([self._worker(work) for _ in range(min(concurrency, len(self._calls)))])
        except BaseException as error:
            for note in self._notes:
                error.add_note(note)
            raise
        for note in self._notes:
            _log.warning("%s", note)
        return [self._outcomes.get(index) or self._gave_up[-1] for index in range(len(self._calls))]

    async def _worker(self, work: Callable[[], Awaitable[None]]) -> bool:
        """Return whether the batch is done. If so, workers that still wait for a session are not needed."""
        try:
            await work()
        except Exception as error:  # noqa: BLE001 - the other workers go on, and results are kept.
            self._gave_up.append(_as_outcome(error))
        except BaseException as error:
            self._notes.extend(getattr(error, "__notes__", ()))
            raise
        return len(self._outcomes) == len(self._calls)

    async def _work_in_fresh_pods(self) -> None:
        while (index := self._take()) is not None:
            self._outcomes[index] = await _outcome(self._executions.run(self._tool, self._calls[index]))

    async def _work_in_sessions(self) -> None:
        options, fruitless = _session_options(self._shared), 0
        while self._waiting:
            try:
                # A call is taken only once there is a session for it: under maxSessions this one may never start.
                session = SessionState(await self._sessions.open(self._tool, options))
            except SessionEnded as error:
                fruitless += 1
                if error.reason not in _BAD_LUCK or fruitless >= _MAX_FRUITLESS_SESSIONS:
                    raise
                continue
            try:
                refused = await self._use(session)
            except BaseException as error:
                await self._sessions.abandon(session, error)
                raise
            try:
                await self._sessions.close(session, wait=False)
            except ToolcellError as error:
                _log.warning("session %s could not be closed, and will end when idle: %s", session.name, error)
            fruitless = fruitless + 1 if refused else 0
            if refused and fruitless >= _MAX_FRUITLESS_SESSIONS:
                message = f"{fruitless} sessions in a row ended before they ran a call: {refused.message}"
                raise SessionEnded(message, refused.reason)

    async def _use(self, session: SessionState) -> Result | None:
        """Run calls in a session while it is of use. If it ends before the first, return the result that says so."""
        # The end of its lifetime would cut a call short, so a session is replaced well before that.
        first, replace_at = True, time.monotonic() + (session.lifetime or math.inf) / 2
        while (index := self._take()) is not None:
            outcome = await _outcome(self._sessions.run(session, self._calls[index]))
            ended = isinstance(outcome, Result) and outcome.session_ended
            if isinstance(outcome, Result) and ended and await self._put_back(index, outcome):
                return outcome if first else None
            self._outcomes[index], first = outcome, False
            if ended or time.monotonic() >= replace_at:
                break
        return None

    async def _put_back(self, index: int, result: Result) -> bool:
        """Have a call sent again, if it is certain that it never ran."""
        if not result.safe_to_retry:
            return False
        if self._calls[index].get("name"):
            try:
                await self._executions.delete(result.name)
            except ToolcellError:
                # The name stays taken, and the result says that the call did not run.
                return False
        self._waiting.appendleft(index)
        return True

    def _take(self) -> int | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None


def _session_options(shared: Call) -> SessionOptions:
    return {
        "keep": "Nothing",
        "start_timeout": shared.get("start_timeout") or None,
        "queue_timeout": shared.get("queue_timeout") or None,
        "ttl": shared.get("ttl"),
        "labels": shared.get("labels", {}),
        "annotations": shared.get("annotations", {}),
        "traceparent": shared.get("traceparent", ""),
    }


async def _outcome(call: Awaitable[Result]) -> Result | ToolcellError:
    try:
        return await call
    except Exception as error:  # noqa: BLE001 - whatever one call meets, the others keep their results.
        return _as_outcome(error)


def _as_outcome(error: Exception) -> ToolcellError:
    if isinstance(error, ToolcellError):
        return error
    wrapped = ToolcellError(repr(error))
    wrapped.__cause__ = error
    return wrapped
