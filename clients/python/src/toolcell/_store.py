"""Requests to the store of large files, through the API server, and when to repeat them.

Transfers block. AsyncClient gives them a thread, which keeps their hashing and their disk off the event loop too.
"""

import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing

import urllib3

from ._api import API, delays
from ._blocks import Block
from ._errors import APIError, Forbidden, StoreUnreachable, ToolcellError, Unreachable
from ._progress import Advance, progress
from ._runtime import CONNECT_SECONDS
from ._runtime_threads import BlockingResponse, send
from ._threads import sleep

# Hides the round trips of many small files.
PARALLEL_TRANSFERS = 4
# Ends an attempt that moves nothing.
STALL_SECONDS = 60
_MAX_REFUSAL_BYTES = 16 << 10
# Another attempt would meet these too. 0 stands for a bad certificate.
_FINAL_STATUSES = (0, 400, 403, 410, 416, 507)


class Store:
    def __init__(self, api: API, show_progress: bool) -> None:
        self._api, self._show_progress = api, show_progress

    def request(
        self, method: str, url: str, headers: dict[str, str], body: Iterator[Block] | None = None
    ) -> BlockingResponse:
        """Make one attempt at a URL of a status, and return an answer that is a success."""
        # The request has the credentials, so it may go nowhere else.
        if not url.startswith("/") or url.startswith("//"):
            raise ToolcellError("its URL is not a path on the API server")
        cluster = self._api.runtime.cluster
        # urllib3 sends a body under the timeout for connecting.
        timeout = urllib3.Timeout(connect=STALL_SECONDS if body else CONNECT_SECONDS, read=STALL_SECONDS)
        response = send(cluster, method, cluster.host + url, headers | {"User-Agent": "toolcell-python"}, body, timeout)
        if response.status < 300:
            return response
        with closing(response):
            raise _refusal(response)

    def retries(self) -> "Retries":
        return Retries(self._api.retry_timeout)

    def progress(self, verb: str, total: int) -> AbstractContextManager[Advance]:
        return progress(verb, total, wanted=self._show_progress)


class Retries:
    """Paces the attempts of one transfer."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._furthest, self._deadline, self._pauses = seconds, -1, 0.0, delays()

    def wait(self, reached: int, failure: ToolcellError) -> None:
        """Follow an attempt that failed after so many bytes, and return if another is due.

        Only a byte that no earlier attempt reached is progress, so an upload that always breaks halfway is given up.
        """
        refused_for_now = isinstance(failure, APIError) and failure.status not in _FINAL_STATUSES
        if not (refused_for_now or isinstance(failure, Unreachable)):
            raise failure
        if reached > self._furthest:
            self._furthest, self._deadline, self._pauses = reached, time.monotonic() + self._seconds, delays()
        if time.monotonic() >= self._deadline:
            raise StoreUnreachable(
                "the store of large files did not answer; check that Deployment toolcell-store in toolcell-system "
                f"runs; the last attempt ended with: {failure}"
            ) from None
        sleep(next(self._pauses))


def _refusal(response: BlockingResponse) -> APIError:
    try:
        status = dict(json.loads(response.block(_MAX_REFUSAL_BYTES)))
    except (TypeError, ValueError, Unreachable):
        # A proxy's page leaves only the code.
        status = {}
    message = " ".join(str(status.get("message") or f"HTTP {response.status} {response.reason}").split())
    return (Forbidden if response.status == 403 else APIError)(message, response.status, status.get("reason", ""))
