"""Runs a batch of calls on a bounded number of threads."""

import threading
from collections import deque
from collections.abc import Callable

from ._call import Call
from ._errors import ToolcellError
from ._result import Result


def in_order(
    calls: list[Call],
    concurrency: int,
    start: Callable[[Call, threading.Event], Result],
    finish: Callable[[Result, Call], Result],
    abandon: Callable[[str, BaseException], None],
) -> list[Result | ToolcellError]:
    waiting, stop = deque(enumerate(calls)), threading.Event()
    outcomes: dict[int, Result | ToolcellError] = {}
    running: dict[int, str] = {}

    def work(creating: threading.Lock) -> None:
        while not stop.is_set():
            try:
                index, call = waiting.popleft()
            except IndexError:
                return
            try:
                with creating:
                    started = start(call, stop)
                    running[index] = started.name
                outcomes[index] = finish(started, call)
            except ToolcellError as error:
                outcomes[index] = error
            except Exception as error:  # noqa: BLE001 - whatever one call meets, the others keep their results.
                outcomes[index] = wrapped = ToolcellError(repr(error))
                wrapped.__cause__ = error
            running.pop(index, None)

    locks = [threading.Lock() for _ in range(min(concurrency, len(calls)))]
    # Daemons, because an executor's threads would keep an interrupted program alive until their watches end.
    threads = [threading.Thread(target=work, args=(lock,), daemon=True) for lock in locks]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            # A join without a timeout can miss a signal.
            while thread.is_alive():
                thread.join(0.2)
    except BaseException as error:
        stop.set()
        cancelled: set[str] = set()
        # A create that is under way holds its lock, and has to land before it can be cancelled.
        for lock in [threading.Lock(), *locks]:
            with lock:
                names = set(running.copy().values()) - cancelled
            for name in names:
                abandon(name, error)
            cancelled |= names
        raise
    return [outcomes[index] for index in range(len(calls))]
