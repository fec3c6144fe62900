"""Requests to the API server, and what their failures mean."""

import json
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from ._errors import APIError, Forbidden, NotInstalled, ToolcellError, Unreachable, UseDenied, transient
from ._runtime import CONNECT_SECONDS, Response, Runtime

T = TypeVar("T")
Object = dict[str, Any]

# Bounds a question about the client itself. It goes on without the answer.
REVIEW_SECONDS = 5


@dataclass(frozen=True)
class Kind:
    """A kind of object that the client creates and follows."""

    resource: str
    noun: str
    stop: str
    """The field of the spec that stops one."""
    stopped: str


EXECUTION = Kind("toolexecutions", "execution", "cancel", "cancelled")
SESSION = Kind("toolsessions", "session", "close", "closed")


def delays() -> Iterator[float]:
    delay = 0.02
    while True:
        yield delay
        delay = min(2 * delay, 1)


class API:
    """Toolcell's resources in one namespace."""

    def __init__(self, runtime: Runtime, manager_timeout: float, retry_timeout: float) -> None:
        self.runtime, self.manager_timeout, self.retry_timeout = runtime, manager_timeout, retry_timeout
        self.caller: str | None = None
        """The name that the API server knows the client by. None until it has answered, and empty if it does not tell."""
        self.asking_for_caller = threading.Lock()

    async def retry(self, request: Callable[[], Awaitable[T]], seconds: float | None = None) -> T:
        """Repeat a request that is safe to repeat."""
        deadline, pauses = time.monotonic() + (self.retry_timeout if seconds is None else seconds), delays()
        while True:
            try:
                return await request()
            except ToolcellError as error:
                if not transient(error) or time.monotonic() > deadline:
                    raise
            await self.runtime.sleep(next(pauses))

    async def get(self, resource: str, name: str) -> Object:
        return await self.retry(lambda: self.request("GET", resource, name))

    async def items(self, resource: str) -> list[Object]:
        return list((await self.retry(lambda: self.request("GET", resource)))["items"])

    async def request(
        self, method: str, resource: str, name: str | None = None, body: Object | None = None, seconds: float = 30
    ) -> Object:
        """Make one attempt."""
        if name == "":
            # The path would name the whole collection.
            raise ToolcellError("the name is empty")
        path = resource if name is None else f"{resource}/{quote(name, safe='')}"
        query = {"fieldValidation": "Strict"} if method == "POST" else {}
        response = await self._send(method, path, query, body, seconds)
        return self.decode(await response.read())

    async def dry_run(self, resource: str, body: Object) -> None:
        """Raise what a create would."""
        await (await self._send("POST", resource, {"dryRun": "All"}, body, REVIEW_SECONDS)).read()

    async def review(self, version: str, kind: str, spec: Object | None = None) -> Object:
        """Ask the API server about the client itself, once, and return the status of its answer."""
        body = {"apiVersion": version, "kind": kind} | ({"spec": spec} if spec else {})
        response = await self._send("POST", f"/apis/{version}/{kind.lower()}s", {}, body, REVIEW_SECONDS)
        try:
            return dict(json.loads(await response.read())["status"])
        except (KeyError, TypeError, ValueError):
            return {}

    async def watch(self, resource: str, selector: str, version: str, seconds: int) -> Response:
        query = {"watch": "true", "fieldSelector": selector, "resourceVersion": version, "timeoutSeconds": str(seconds)}
        return await self._send("GET", resource, query, None, seconds + CONNECT_SECONDS)

    def decode(self, data: bytes) -> Object:
        try:
            return dict(json.loads(data))
        except ValueError as error:
            raise Unreachable(f"no answer from {self.runtime.cluster.host}: {error}") from None

    async def _send(
        self, method: str, path: str, query: dict[str, str], body: Object | None, seconds: float
    ) -> Response:
        await self.runtime.load()
        cluster = self.runtime.cluster
        own = f"/apis/toolcell.dev/v1alpha1/namespaces/{quote(cluster.namespace, safe='')}/"
        url = cluster.host + (path if path.startswith("/") else own + path)
        headers = {
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            "Accept": "application/json",
            "User-Agent": "toolcell-python",
        }
        data = None if body is None else json.dumps(body).encode()
        response = await self.runtime.send(
            method, f"{url}?{urlencode(query)}" if query else url, headers, data, seconds
        )
        if not 200 <= response.status < 300:
            raise self._refusal(path, response, await response.read())
        return response

    def _refusal(self, path: str, response: Response, data: bytes) -> ToolcellError:
        try:
            status = dict(json.loads(data))
        except (TypeError, ValueError):
            status = {}
        code, details = response.status, status.get("details") or {}
        message = " ".join((status.get("message") or response.reason or f"HTTP {code}").split())
        # An unknown path is answered with no word of an object.
        if code == 404 and not details.get("name"):
            if path.startswith(SESSION.resource):
                return NotInstalled(
                    "the cluster has no ToolSession CRD; install or upgrade Toolcell, or check kubectl's context"
                )
            return NotInstalled("the cluster has no Toolcell CRDs; install Toolcell, or check kubectl's context")
        if code == 404 and details.get("kind") == "namespaces":
            message += "; create it, or choose another"
        if code == 403 and "'toolcell-tool-access'" in message and 'the verb "use"' in message:
            return UseDenied(message.rpartition(" denied request: ")[2], code, status.get("reason", ""))
        # A quota and an admission policy are Forbidden too.
        if code == 403 and " cannot " in message and " resource " in message:
            message += f"; bind the ClusterRole toolcell-agent to it in namespace {self.runtime.cluster.namespace}"
        return (Forbidden if code == 403 else APIError)(message, code, status.get("reason", ""))
