"""The client that blocks."""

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
from ._runtime_threads import ThreadRuntime, block
from ._session import Session
from ._session_spec import SessionOptions


class Client(BaseClient):
    """Works in one namespace, by default kubectl's, or in a Pod its own. Threads can share it."""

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
        runtime = ThreadRuntime(Cluster(namespace, kubeconfig, context))
        super().__init__(runtime, manager_timeout, retry_timeout, progress)

    def close(self) -> None:
        """Close the idle connections. Sessions stay open."""
        block(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, tool: str | None = None, *, on_output: OnOutput | None = None, **call: Unpack[Call]) -> Result:
        """Run a call and return its result. If the wait fails or is interrupted, cancel the call."""
        return block(self._executions.run(tool, call, on_output=on_output))

    def map(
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
        return block(batch.run(self._api.runtime, concurrency, reuse))

    def start(self, tool: str | None = None, **call: Unpack[Call]) -> Result:
        """Create an execution, and wait only for its uploads. A request that is repeated cannot run the call twice."""
        return block(self._executions.start(tool, call))

    def get(self, name: str) -> Result:
        """Return an execution as it is, finished or not."""
        return block(self._executions.get(name))

    def wait(self, name: str, *, on_output: OnOutput | None = None) -> Result:
        """Return an execution once it has finished. Unlike `run`, leave it alone if interrupted."""
        return block(self._executions.wait(name, on_output))

    def cancel(self, name: str) -> None:
        """Stop an execution, which then finishes with the output it had."""
        block(self._executions.cancel(name))

    def delete(self, name: str) -> None:
        """Remove an execution, and stop it if it runs. One that is already gone is no error."""
        block(self._executions.delete(name))

    def tools(self) -> list[Tool]:
        """Return the namespace's Tools, in order of name. If it asks for the verb "use", only those that may be used."""
        return block(self._tools())

    def session(self, tool: str, **options: Unpack[SessionOptions]) -> Session:
        """Open a session, and return it once it is ready. If the wait fails or is interrupted, close it."""
        return Session(self._sessions, block(self._sessions.open(tool, options)), owned=True)

    def reopen(self, name: str) -> Session:
        """Return a session that exists, once it is ready. Leaving its `with` block does not close it."""
        return Session(self._sessions, block(self._sessions.reopen(name)), owned=False)

    def sessions(self, tool: str | None = None, *, ended: bool = False) -> list[Session]:
        """Return the sessions of the namespace or of one Tool, in order of name. With `ended`, include those too."""
        return [Session(self._sessions, raw, owned=False) for raw in block(self._sessions.find(tool, ended))]
