"""The sessions that Client and AsyncClient hand out."""

from collections.abc import Awaitable, Callable, Generator, Sequence
from typing import Any, Self, Unpack

from ._api import Object
from ._blocks import LocalPath
from ._call import Call
from ._errors import InvalidCall
from ._output import OnOutput
from ._result import Result
from ._runtime_threads import block
from ._session_state import SessionState
from ._sessions import Sessions


class _Handle(SessionState):
    def __init__(self, sessions: Sessions, raw: Object, *, owned: bool) -> None:
        super().__init__(raw)
        self._sessions, self._owned = sessions, owned

    async def _leave(self, error: BaseException | None) -> None:
        if not self._owned:
            self._sessions.release(self)
        elif error is None:
            await self._sessions.close(self)
        else:
            await self._sessions.abandon(self, error)


class Session(_Handle):
    """One Pod for many calls. Threads can share it.

    Leaving a `with` block closes a session that `Client.session` opened, and leaves any other open.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        block(self._leave(error))

    def run(self, script: str | None = None, /, *, on_output: OnOutput | None = None, **call: Unpack[Call]) -> Result:
        """Run a script and return its result. If the wait fails or is interrupted, cancel the call."""
        return block(self._sessions.run(self, _with_script(script, call), on_output))

    def exec(self, command: Sequence[str], /, *, on_output: OnOutput | None = None, **call: Unpack[Call]) -> Result:
        """Run a program with its arguments, as `run` does a script. No shell reads them."""
        return block(self._sessions.run(self, _with_command(command, call), on_output))

    def start(self, script: str | None = None, /, **call: Unpack[Call]) -> Result:
        """Create the execution of a script, or of a `command`, and wait only for its uploads."""
        return block(self._sessions.start(self, _with_script(script, call)))

    def upload(self, local: LocalPath, remote: LocalPath | None = None) -> None:
        """Copy a local file or folder to a path in the session, by default its own name in /work."""
        block(self._sessions.files.upload(self, local, remote))

    def download(self, remote: LocalPath, local: LocalPath | None = None) -> None:
        """Copy a file or folder of the session to a local path, by default its own name in the current folder."""
        block(self._sessions.files.download(self, remote, local))

    def refresh(self) -> None:
        """Read the session's state again."""
        block(self._sessions.refresh(self))

    def extend(self, seconds: float) -> None:
        """Add to the session's lifetime. If its Tool or a policy allows less, take that and raise an error."""
        block(self._sessions.extend(self, seconds))

    def close(self) -> None:
        """End the session, and any call that runs in it. One that has ended or is gone is no error."""
        block(self._sessions.close(self))


class AsyncSession(_Handle):
    """Session, for asyncio. Tasks can share it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        await self._leave(error)

    async def run(
        self, script: str | None = None, /, *, on_output: OnOutput | None = None, **call: Unpack[Call]
    ) -> Result:
        """Run a script and return its result. If the wait fails or is cancelled, cancel the call."""
        return await self._sessions.run(self, _with_script(script, call), on_output)

    async def exec(
        self, command: Sequence[str], /, *, on_output: OnOutput | None = None, **call: Unpack[Call]
    ) -> Result:
        """Run a program with its arguments, as `run` does a script. No shell reads them."""
        return await self._sessions.run(self, _with_command(command, call), on_output)

    async def start(self, script: str | None = None, /, **call: Unpack[Call]) -> Result:
        """Create the execution of a script, or of a `command`, and wait only for its uploads."""
        return await self._sessions.start(self, _with_script(script, call))

    async def upload(self, local: LocalPath, remote: LocalPath | None = None) -> None:
        """Copy a local file or folder to a path in the session, by default its own name in /work."""
        await self._sessions.files.upload(self, local, remote)

    async def download(self, remote: LocalPath, local: LocalPath | None = None) -> None:
        """Copy a file or folder of the session to a local path, by default its own name in the current folder."""
        await self._sessions.files.download(self, remote, local)

    async def refresh(self) -> None:
        """Read the session's state again."""
        await self._sessions.refresh(self)

    async def extend(self, seconds: float) -> None:
        """Add to the session's lifetime. If its Tool or a policy allows less, take that and raise an error."""
        await self._sessions.extend(self, seconds)

    async def close(self) -> None:
        """End the session, and any call that runs in it. One that has ended or is gone is no error."""
        await self._sessions.close(self)


class OpeningSession:
    """A session to come. Await it, or use it in `async with`."""

    def __init__(self, sessions: Sessions, opening: Callable[[], Awaitable[Object]], *, owned: bool) -> None:
        self._sessions, self._opening, self._owned = sessions, opening, owned

    def __await__(self) -> Generator[Any, None, AsyncSession]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncSession:
        self._session = AsyncSession(self._sessions, await self._opening(), owned=self._owned)
        return self._session

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._session.__aexit__(kind, error, traceback)


def _with_script(script: str | None, call: Call) -> Call:
    if script is None:
        return call
    if not isinstance(script, str):
        raise InvalidCall("a script must be one string; to run a program with a list of arguments, use exec")
    if "script" in call:
        raise InvalidCall("the call has two scripts")
    return call | {"script": script}


def _with_command(command: Sequence[str], call: Call) -> Call:
    if "command" in call:
        raise InvalidCall("the call has two commands")
    return call | {"command": command}
