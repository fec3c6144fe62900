"""The client for asyncio."""

import os
from collections.abc import Iterable
from typing import Self, Unpack

from ._base_client import BaseClient
from ._batch import Batch
from ._call import Call
from ._cluster import Cluster
from ._errors import ToolcellError
from ._output import OnOutput
from ._result import Result, Tool
from ._runtime_asyncio import AsyncioRuntime
from ._session import AsyncSession, OpeningSession
from ._session_spec import SessionOptions


class AsyncClient(BaseClient):
    """Client, for asyncio. It reads the kubeconfig when it is first used, off the event loop. Tasks can share it."""

    def __init__(
        self,
        namespace: str | None = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        manager_timeout: float = 20,
        retry_timeout: float = 30,
        progress: bool = True,
    ) -> None:
        runtime = AsyncioRuntime(lambda: Cluster(namespace, kubeconfig, context))
        super().__init__(runtime, manager_timeout, retry_timeout, progress)

    async def close(self) -> None:
        """Close the connections. Sessions stay open."""
        await self._close()

    async def __aenter__(self) -> Self:
        await self._api.runtime.load()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def run(self, tool: str | None = None, *, on_output: OnOutput | None = None, **call: Unpack[Call]) -> Result:
        """Run a call and return its result. If the wait fails or is cancelled, cancel the call."""
        return await self._executions.run(tool, call, on_output=on_output)

    async def map(
        self,
        tool: str | None,
        calls: Iterable[Call],
        *,
        concurrency: int = 8,
        reuse: bool = False,
        **shared: Unpack[Call],
    ) -> list[Result | ToolcellError]:
        """Run calls, `concurrency` at a time. Return in order each one's result, or the error that it met.

        With `reuse`, they run in sessions that keep nothing, and not each in a Pod of its own.
        """
        batch = Batch(self._executions, self._sessions, tool, calls, shared)
        return await batch.run(self._api.runtime, concurrency, reuse)

    async def start(self, tool: str | None = None, **call: Unpack[Call]) -> Result:
        """Create an execution, and wait only for its uploads. A request that is repeated cannot run the call twice."""
        return await self._executions.start(tool, call)

    async def get(self, name: str) -> Result:
        """Return an execution as it is, finished or not."""
        return await self._executions.get(name)

    async def wait(self, name: str, *, on_output: OnOutput | None = None) -> Result:
        """Return an execution once it has finished. Unlike `run`, leave it alone if cancelled."""
        return await self._executions.wait(name, on_output)

    async def cancel(self, name: str) -> None:
        """Stop an execution, which then finishes with the output it had."""
        await self._executions.cancel(name)

    async def delete(self, name: str) -> None:
        """Remove an execution, and stop it if it runs. One that is already gone is no error."""
        await self._executions.delete(name)

    async def tools(self) -> list[Tool]:
        """Return the namespace's Tools, in order of name. If it asks for the verb "use", only those that may be used."""
        return await self._tools()

    def session(self, tool: str, **options: Unpack[SessionOptions]) -> OpeningSession:
        """Open a session, and return it once it is ready. If the wait fails or is cancelled, close it."""
        return OpeningSession(self._sessions, lambda: self._sessions.open(tool, options), owned=True)

    def reopen(self, name: str) -> OpeningSession:
        """Return a session that exists, once it is ready. Leaving its `async with` block does not close it."""
        return OpeningSession(self._sessions, lambda: self._sessions.reopen(name), owned=False)

    async def sessions(self, tool: str | None = None, *, ended: bool = False) -> list[AsyncSession]:
        """Return the sessions of the namespace or of one Tool, in order of name. With `ended`, include those too."""
        return [AsyncSession(self._sessions, raw, owned=False) for raw in await self._sessions.find(tool, ended)]
