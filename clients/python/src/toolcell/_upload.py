"""Sends the uploads of a new execution."""

from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import closing

from ._api import API, EXECUTION, Object
from ._blocks import Block
from ._errors import APIError, InvalidCall, ToolcellError, Unreachable, prepend
from ._follow import follow
from ._inputs import Input
from ._pack import CHANGED
from ._progress import Advance
from ._store import PARALLEL_TRANSFERS, Store
from ._threads import for_each

# How long the manager gets to end an execution whose upload found no room. That result says what to do.
STORE_FULL_GRACE_SECONDS = 10


async def deliver(api: API, store: Store, created: Object, uploads: list[Input]) -> Object:
    """Return the execution once the store has its uploads, or it no longer waits for them."""
    current = await follow(api, EXECUTION, created, lambda state: bool(_urls(state)) or _past_waiting(state))
    if _past_waiting(current):
        return current
    urls, failures = _urls(current), []

    async def send() -> bool:
        try:
            await api.runtime.offload(lambda: _put_all(store, urls, uploads))
        except ToolcellError as error:
            failures.append(error)
            if isinstance(error, APIError) and error.status == 507:
                await api.runtime.sleep(STORE_FULL_GRACE_SECONDS)
        return True

    async def watch() -> bool:
        nonlocal current
        current = await follow(api, EXECUTION, current, _past_waiting)
        return True

    await api.runtime.together([send(), watch()])
    if failures and not _past_waiting(current):
        raise failures[0]
    return current


def _urls(execution: Object) -> dict[str, str]:
    return {upload["name"]: upload["url"] for upload in (execution.get("status") or {}).get("uploads", ())}


def _past_waiting(execution: Object) -> bool:
    return (execution.get("status") or {}).get("phase", "") not in ("", "Pending")


def _put_all(store: Store, urls: dict[str, str], uploads: list[Input]) -> None:
    def put(upload: Input) -> None:
        try:
            _put(store, urls.get(upload.name, ""), upload, advance)
        except ToolcellError as error:
            prepend(error, f"uploading {upload.name!r}")
            raise

    with store.progress("uploading", sum(upload.size for upload in uploads)) as advance:
        for_each(uploads, put, PARALLEL_TRANSFERS)


def _put(store: Store, url: str, upload: Input, advance: Advance) -> None:
    """Repeat an upload from its start, until the store has it."""
    headers = {"Content-Type": "application/octet-stream", "Content-Length": str(upload.size)}
    retries = store.retries()
    while True:
        body = _Body(upload, advance)
        try:
            with closing(body), closing(store.request("PUT", url, headers, body.blocks())) as response:
                if response.status != 204:
                    raise Unreachable(f"something other than the store answered HTTP {response.status}")
                # Reading to the end keeps the connection for the next upload.
                response.block(1)
        except ToolcellError as error:
            if isinstance(error, APIError) and error.status == 400:
                raise InvalidCall(f"{CHANGED}: {error}") from None
            retries.wait(body.sent, error)
            advance(-body.sent)
        else:
            advance(upload.size - body.sent)
            return


class _Body:
    """The content of one attempt. The thread of an interrupted request goes on reading it, until it is closed."""

    def __init__(self, upload: Input, advance: Advance) -> None:
        self._upload, self._advance, self._closed = upload, advance, False
        self.sent = 0

    def blocks(self) -> Iterator[Block]:
        try:
            for whole in self._upload.blocks():
                if self._closed:
                    raise CancelledError
                # A file that has grown, such as a log, is sent as it was when it was hashed.
                block = whole[: self._upload.size - self.sent]
                self.sent += len(block)
                self._advance(len(block))
                yield block
                if self.sent == self._upload.size:
                    return
        except OSError as error:
            # urllib3 would take it for a broken connection.
            raise InvalidCall(str(error)) from error
        if self.sent < self._upload.size:
            raise InvalidCall(CHANGED)

    def close(self) -> None:
        self._closed = True
