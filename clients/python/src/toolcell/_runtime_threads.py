"""Client's runtime: urllib3, and threads."""

import weakref
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import urllib3

from . import _threads
from ._blocks import Block
from ._cluster import Cluster
from ._runtime import CONNECT_SECONDS, Response, Work, no_answer

T = TypeVar("T")


def block(work: Work[T]) -> T:
    """Run a coroutine that awaits only a ThreadRuntime."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    work.close()
    raise RuntimeError("Client has no event loop to wait on; use AsyncClient")


class ThreadRuntime:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    async def load(self) -> None:
        """The cluster was loaded when the client was made."""

    async def send(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float
    ) -> Response:
        return send(self.cluster, method, url, headers, body, urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds))

    async def sleep(self, seconds: float) -> None:
        _threads.sleep(seconds)

    async def offload(self, blocking: Callable[[], T]) -> T:
        return blocking()

    async def uninterrupted(self, work: Work[T]) -> T:
        with _threads.unstoppable():
            return await work

    async def together(self, workers: Sequence[Work[bool]]) -> None:
        _threads.together([partial(block, worker) for worker in workers])

    async def close(self) -> None:
        self.cluster.close()


def send(
    cluster: Cluster,
    method: str,
    url: str,
    headers: dict[str, str],
    body: bytes | Iterator[Block] | None,
    timeout: urllib3.Timeout,
) -> "BlockingResponse":
    """Send a request with the credentials, once, and follow no redirect."""
    with _explained(cluster.host):
        request = partial(
            cluster.connections.request,
            method,
            url,
            body=body,  # type: ignore[arg-type]  # It takes a memoryview for bytes.
            headers=cluster.credentials() | headers,
            timeout=timeout,
            retries=False,
            preload_content=False,
        )
        return BlockingResponse(cluster.host, _threads.interruptibly(request))


class BlockingResponse:
    def __init__(self, host: str, response: urllib3.BaseHTTPResponse) -> None:
        self.status, self.reason = response.status, response.reason or ""
        self._host, self._response, self._lines = host, response, iter(response)
        self._left_reading = False
        # Left to the garbage collector, its parts would close in any order, and Python 3.14 prints an error for that.
        weakref.finalize(self, response.close).atexit = False  # type: ignore[misc]  # The stub lacks the setter.

    async def read(self) -> bytes:
        return self._read(lambda: self._response.data)

    async def line(self) -> bytes:
        return self._read(lambda: next(self._lines, b""))

    def header(self, name: str) -> str:
        return self._response.headers.get(name, "")

    def block(self, size: int) -> bytes:
        """Return up to so many bytes of the body, or nothing at its end."""
        return self._read(lambda: self._response.read(size, decode_content=False))

    def close(self) -> None:
        # Closing would wait for the thread that still reads. The socket closes when that thread lets go of it.
        if not self._left_reading:
            self._response.close()
            self._response.release_conn()

    def _read(self, read: Callable[[], bytes]) -> bytes:
        try:
            with _explained(self._host):
                return _threads.interruptibly(read)
        except CancelledError:
            self._left_reading = True
            raise


@contextmanager
def _explained(host: str) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError) as error:
        sent = not isinstance(error, urllib3.exceptions.ConnectTimeoutError)
        bad_certificate = isinstance(error, urllib3.exceptions.SSLError) and "CERTIFICATE" in str(error)
        raise no_answer(host, error, sent=sent, bad_certificate=bad_certificate) from None
