"""Blocking work that can be interrupted. Ctrl-C reaches only the main thread, so any other is told to stop."""

import threading
import time
from asyncio import CancelledError
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

# In a worker's thread, this is done once the worker is to stop.
_stop: ContextVar[Future[Any] | None] = ContextVar("stop", default=None)


def in_thread(function: Callable[[], T], stop: Future[Any] | None = None) -> Future[T]:
    """Start a function. Once `stop` is done, this module's functions raise CancelledError in it."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        _stop.set(stop)
        try:
            outcome.set_result(function())
        except BaseException as error:  # noqa: BLE001 - whoever reads the outcome gets it.
            outcome.set_exception(error)

    # A daemon, because an executor's threads would keep an interrupted program alive until their watches end.
    threading.Thread(target=run, daemon=True).start()
    return outcome


def raise_if_stopped() -> None:
    if (stop := _stop.get()) and stop.done():
        raise CancelledError


def sleep(seconds: float) -> None:
    if (stop := _stop.get()) is None:
        time.sleep(seconds)
    elif wait([stop], seconds).done:
        raise CancelledError


def interruptibly(blocking: Callable[[], T]) -> T:
    """Nothing can interrupt a thread that reads a socket, so a worker has another thread read for it."""
    if (stop := _stop.get()) is None:
        return blocking()
    if not stop.done():
        outcome = in_thread(blocking)
        if outcome in wait([outcome, stop], return_when=FIRST_COMPLETED).done:
            return outcome.result()
    raise CancelledError


@contextmanager
def unstoppable() -> Iterator[None]:
    before = _stop.set(None)
    try:
        yield
    finally:
        _stop.reset(before)


def together(workers: Sequence[Callable[[], bool]]) -> None:
    """Run workers until all have returned, or one returns True. Then stop the rest, and wait for them."""
    stop: Future[None] = Future()
    # The caller can be a worker itself, as when a call of a batch uploads.
    callers_stop = {outer} if (outer := _stop.get()) else set()
    # No worker begins before each is listed, or Ctrl-C could leave one that nobody waits for.
    listed = threading.Event()

    def run(worker: Callable[[], bool]) -> bool:
        listed.wait()
        return worker()

    running: set[Future[bool]] = set()
    try:
        running.update(in_thread(partial(run, worker), stop) for worker in workers)
        listed.set()
        while running:
            # A wait without a timeout can miss a signal.
            ended = wait(running | callers_stop, 0.2, FIRST_COMPLETED).done
            raise_if_stopped()
            running -= ended
            if any(worker.result() for worker in ended):
                break
    finally:
        stop.set_result(None)
        listed.set()
        while running:
            running = wait(running, 0.2).not_done


def for_each(items: Sequence[T], action: Callable[[T], None], at_once: int) -> None:
    """Act on each item. The first error stops the others."""
    waiting = deque(items)

    def work() -> bool:
        while True:
            raise_if_stopped()
            try:
                item = waiting.popleft()
            except IndexError:
                return False
            action(item)

    if len(items) == 1:
        work()
    else:
        together([work] * min(at_once, len(items)))
