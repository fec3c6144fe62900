"""The client."""

import logging
import os
import threading
from collections.abc import Iterable
from typing import Self, Unpack

from ._api import API, Object, retry
from ._batch import in_order
from ._call import ATTEMPT, Call, execution, merged
from ._errors import APIError, Deleted, ToolcellError, append, gone, may_have_arrived
from ._follow import follow
from ._result import Result, Tool

_log = logging.getLogger("toolcell")

_EXECUTIONS = "toolexecutions"
# Bounds what is done for a call that nobody waits for any more.
_CLEANUP_SECONDS = 5


class Client:
    """Works in one namespace, by default kubectl's, or in a Pod its own. Threads can share it."""

    def __init__(
        self,
        namespace: str | None = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        manager_timeout: float = 20,
        retry_timeout: float = 30,
    ) -> None:
        self._api = API(namespace, os.fspath(kubeconfig) if kubeconfig else None, context)
        self.manager_timeout, self.retry_timeout = manager_timeout, retry_timeout

    @property
    def namespace(self) -> str:
        return self._api.namespace

    def close(self) -> None:
        """Close the idle connections."""
        self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, tool: str | None = None, **call: Unpack[Call]) -> Result:
        """Run a call and return its result. If the wait fails or is interrupted, cancel the call."""
        return self._finish(self.start(tool, **call), call)

    def map(
        self, tool: str | None, calls: Iterable[Call], *, concurrency: int = 8, **shared: Unpack[Call]
    ) -> list[Result | ToolcellError]:
        """Run calls, `concurrency` at a time. Return in order each one's result, or the error that it met."""
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        return in_order(
            [merged(shared, call) for call in calls],
            concurrency,
            start=lambda call, stop: self._create(execution(tool, call), stop),
            finish=self._finish,
            abandon=self._abandon,
        )

    def start(self, tool: str | None = None, **call: Unpack[Call]) -> Result:
        """Create an execution, without waiting. A request that is repeated cannot run the call twice."""
        return self._create(execution(tool, call), threading.Event())

    def get(self, name: str) -> Result:
        """Return an execution as it is, finished or not."""
        return Result(retry(lambda: self._api.request("GET", _EXECUTIONS, name), self.retry_timeout))

    def wait(self, name: str) -> Result:
        """Return an execution once it has finished. Unlike `run`, leave it alone if interrupted."""
        return follow(self._api, self.get(name), self.manager_timeout)

    def cancel(self, name: str) -> None:
        """Stop an execution, which then finishes with the output it had."""
        self._cancel(name, self.retry_timeout)

    def delete(self, name: str) -> None:
        """Remove an execution, and stop it if it runs. One that is already gone is no error."""
        try:
            retry(lambda: self._api.request("DELETE", _EXECUTIONS, name), self.retry_timeout)
        except APIError as error:
            if not gone(error):
                raise

    def tools(self) -> list[Tool]:
        """Return the namespace's Tools, in order of name."""
        return [Tool(item) for item in retry(lambda: self._api.request("GET", "tools"), self.retry_timeout)["items"]]

    def _create(self, body: Object, stop: threading.Event) -> Result:
        name, in_doubt = body["metadata"]["name"], False

        def ours(seconds: float) -> Object | None:
            existing = self._api.request("GET", _EXECUTIONS, name, seconds=seconds)
            mark = existing["metadata"].get("annotations", {}).get(ATTEMPT)
            return existing if mark == body["metadata"]["annotations"][ATTEMPT] else None

        def attempt() -> Object:
            nonlocal in_doubt
            if stop.is_set():
                raise ToolcellError("the batch was interrupted")
            try:
                return self._api.request("POST", _EXECUTIONS, body=body)
            except BaseException as error:
                taken = isinstance(error, APIError) and error.reason == "AlreadyExists"
                if in_doubt and taken and (existing := ours(30)):
                    return existing
                in_doubt = in_doubt or may_have_arrived(error)
                raise

        try:
            return Result(retry(attempt, self.retry_timeout))
        except BaseException as error:
            try:
                if in_doubt and ours(_CLEANUP_SECONDS):
                    self._abandon(name, error)
            except ToolcellError as unread:
                if not gone(unread):
                    append(error, f"execution {name} may have been created")
            raise

    def _finish(self, started: Result, call: Call) -> Result:
        try:
            result = follow(self._api, started, self.manager_timeout)
        except Deleted:
            raise
        except BaseException as error:
            self._abandon(started.name, error)
            raise
        if call.get("delete_after_reading"):
            try:
                self.delete(result.name)
            except ToolcellError as error:
                # An exception would lose the result.
                _log.warning("execution %s could not be deleted: %s", result.name, error)
        return result

    def _cancel(self, name: str, seconds: float) -> None:
        # A patch, because writing the whole object back could respell the call, which may not change.
        patch = {"spec": {"cancel": True}}
        retry(lambda: self._api.request("PATCH", _EXECUTIONS, name, patch, max(seconds, _CLEANUP_SECONDS)), seconds)

    def _abandon(self, name: str, why: BaseException) -> None:
        try:
            self._cancel(name, _CLEANUP_SECONDS)
        except ToolcellError as error:
            if not gone(error):
                append(why, f"execution {name} could not be cancelled, and may still run: {error}")
