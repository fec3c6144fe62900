"""AsyncClient's runtime: aiohttp, and tasks."""

import asyncio
import ssl
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import aiohttp

from ._cluster import Cluster
from ._runtime import CONNECT_SECONDS, Response, Work, no_answer
from ._threads import in_thread

T = TypeVar("T")

# How long a cancellation waits for work that should not be interrupted.
_GRACE_SECONDS = 10


class AsyncioRuntime:
    def __init__(self, load: Callable[[], Cluster]) -> None:
        self._load = load
        self._tls: ssl.SSLContext | None = None
        # For reading files and running a credential plugin, and never for a request. The loop's own pool may be busy.
        self._thread = ThreadPoolExecutor(1, "toolcell-credentials")
        # A connection belongs to one loop, and a program can call asyncio.run many times.
        self._connections: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}

    @cached_property
    def cluster(self) -> Cluster:
        return self._load()

    async def load(self) -> None:
        def load() -> None:
            self._tls = self._tls or self.cluster.tls()

        if self._tls is None:
            await asyncio.wrap_future(self._thread.submit(load))

    async def send(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float
    ) -> Response:
        with _explained(self.cluster.host):
            credentials = await asyncio.wrap_future(self._thread.submit(self.cluster.credentials))
            connections = await self._connections_of_this_loop()
            response = await connections.request(
                method,
                url,
                data=body,
                headers=credentials | headers,
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=seconds),
                allow_redirects=False,
                proxy=self.cluster.proxy,
                ssl=self._tls or True,
                server_hostname=self.cluster.server_name if url.startswith("https:") else None,
            )
        return _Response(self.cluster.host, response)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload(self, blocking: Callable[[], T]) -> T:
        return await offload(blocking)

    async def uninterrupted(self, work: Work[T]) -> T:
        task = asyncio.create_task(work)
        await _outlast([task])
        return task.result()

    async def together(self, workers: Sequence[Work[bool]]) -> None:
        running = {asyncio.create_task(worker) for worker in workers}
        try:
            while running:
                ended, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                if any(worker.result() for worker in ended):
                    break
        finally:
            for worker in running:
                worker.cancel()
            await _outlast(running)

    async def close(self) -> None:
        if connections := self._connections.pop(asyncio.get_running_loop(), None):
            await connections.close()
        if self._tls:
            # Transfers have used its connections.
            self.cluster.close()

    async def _connections_of_this_loop(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            for other in list(self._connections):
                if other.is_closed() and (stale := self._connections.pop(other, None)):
                    await stale.close()
        if loop not in self._connections:
            # No limit, since each call that runs holds a connection for its watch.
            connector = aiohttp.TCPConnector(limit=0)
            self._connections[loop] = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        return self._connections[loop]


async def offload(blocking: Callable[[], T]) -> T:
    """Run a function in a thread of its own, since a long transfer would hold up the loop's pool."""
    stop: Future[None] = Future()
    outcome = asyncio.wrap_future(in_thread(blocking, stop))
    try:
        await asyncio.wait([outcome])
    except asyncio.CancelledError:
        stop.set_result(None)
        await _outlast([outcome])
        outcome.exception()  # Or asyncio would log that nobody read it.
        raise
    return outcome.result()


async def _outlast(tasks: Collection[asyncio.Future[Any]]) -> None:
    """Wait for tasks, and only then pass a cancellation on. It can come many times: anyio cancels at every await."""
    cancellation, timers = None, []
    while not all(task.done() for task in tasks):
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError as error:
            if cancellation is None:
                timers = [asyncio.get_running_loop().call_later(_GRACE_SECONDS, task.cancel) for task in tasks]
            cancellation = error
    for timer in timers:
        timer.cancel()
    if cancellation:
        for task in tasks:
            if not task.cancelled():
                task.exception()  # Or asyncio would log that nobody read it.
        raise cancellation


class _Response:
    def __init__(self, host: str, response: aiohttp.ClientResponse) -> None:
        self.status, self.reason = response.status, response.reason or ""
        self._host, self._response, self._loop = host, response, asyncio.get_running_loop()
        self._unread = bytearray()

    async def read(self) -> bytes:
        with _explained(self._host):
            return await self._response.read()

    async def line(self) -> bytes:
        # A watch that was kept for a session's next call ends with its loop.
        if self._loop is not asyncio.get_running_loop():
            return b""
        # Not aiohttp's readline, which refuses a line as long as a large result.
        with _explained(self._host):
            while b"\n" not in self._unread and (data := await self._response.content.readany()):
                self._unread += data
        line, end, self._unread = self._unread.partition(b"\n")
        return bytes(line + end)

    def close(self) -> None:
        self._response.close()


@contextmanager
def _explained(host: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        sent = not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        bad_certificate = isinstance(error, aiohttp.ClientConnectorCertificateError)
        raise no_answer(host, error, sent=sent, bad_certificate=bad_certificate) from None
