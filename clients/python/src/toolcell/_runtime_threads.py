"""Client's runtime: urllib3, and threads."""

import threading
import time
import weakref
from asyncio import CancelledError
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import urllib3

from ._cluster import Cluster
from ._runtime import CONNECT_SECONDS, Response, Work, no_answer

T = TypeVar("T")

# Ctrl-C reaches only the main thread. In a worker's thread, this is done once the worker is to stop.
_stop: ContextVar[Future[Any] | None] = ContextVar("stop", default=None)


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
        with _explained(self.cluster.host):
            request = partial(
                self.cluster.connections.request,
                method,
                url,
                body=body,
                headers=self.cluster.credentials() | headers,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds),
                retries=False,
                preload_content=False,
            )
            return _Response(self.cluster.host, _interruptibly(request))

    async def sleep(self, seconds: float) -> None:
        if (stop := _stop.get()) is None:
            time.sleep(seconds)  # noqa: ASYNC251 - this runtime blocks.
        elif wait([stop], seconds).done:
            raise CancelledError

    async def uninterrupted(self, work: Work[T]) -> T:
        before = _stop.set(None)
        try:
            return await work
        finally:
            _stop.reset(before)

    async def together(self, workers: Sequence[Work[bool]]) -> None:
        stop: Future[None] = Future()
        # No worker begins before each is listed, or Ctrl-C could leave one that nobody waits for.
        listed = threading.Event()

        def run(worker: Work[bool]) -> bool:
            _stop.set(stop)
            listed.wait()
            return block(worker)

        running: set[Future[bool]] = set()
        try:
            running.update(_in_thread(partial(run, worker)) for worker in workers)
            listed.set()
            while running:
                # A wait without a timeout can miss a signal.
                ended, running = wait(running, 0.2, FIRST_COMPLETED)
                if any(worker.result() for worker in ended):
                    break
        finally:
            stop.set_result(None)
            listed.set()
            while running:
                running = wait(running, 0.2).not_done

    async def close(self) -> None:
        self.cluster.close()


class _Response:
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

    def close(self) -> None:
        # Closing would wait for the thread that still reads. The socket closes when that thread lets go of it.
        if not self._left_reading:
            self._response.close()
            self._response.release_conn()

    def _read(self, read: Callable[[], bytes]) -> bytes:
        try:
            with _explained(self._host):
                return _interruptibly(read)
        except CancelledError:
            self._left_reading = True
            raise


def _interruptibly(blocking: Callable[[], T]) -> T:
    """Nothing can interrupt a thread that reads a socket, so a worker has another thread read for it."""
    if (stop := _stop.get()) is None:
        return blocking()
    if not stop.done():
        outcome = _in_thread(blocking)
        if outcome in wait([outcome, stop], return_when=FIRST_COMPLETED).done:
            return outcome.result()
    raise CancelledError


def _in_thread(function: Callable[[], T]) -> Future[T]:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:  # noqa: BLE001 - whoever reads the outcome gets it.
            outcome.set_exception(error)

    # A daemon, because an executor's threads would keep an interrupted program alive until their watches end.
    threading.Thread(target=run, daemon=True).start()
    return outcome


@contextmanager
def _explained(host: str) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError) as error:
        sent = not isinstance(error, urllib3.exceptions.ConnectTimeoutError)
        bad_certificate = isinstance(error, urllib3.exceptions.SSLError) and "CERTIFICATE" in str(error)
        raise no_answer(host, error, sent=sent, bad_certificate=bad_certificate) from None
