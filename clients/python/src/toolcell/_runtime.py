"""All that differs between Client and AsyncClient: how to send a request, to wait, and to do several things at once.

The rest of the package is written once, as coroutines that await only a Runtime. AsyncClient's suspends them on the
event loop. Client's blocks and never suspends, so they run to their end like plain functions, with no event loop.
Work on files is written as plain functions that block, and the coroutines `offload` it.
"""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Protocol, TypeVar

from ._cluster import Cluster
from ._errors import APIError, ToolcellError, Unreachable

T = TypeVar("T")
Work = Coroutine[Any, Any, T]

CONNECT_SECONDS = 5


class Response(Protocol):
    """An answer whose body has yet to be read."""

    status: int
    reason: str

    async def read(self) -> bytes:
        """Return the whole body, and give the connection back."""

    async def line(self) -> bytes:
        """Return the next line, or nothing at the end."""

    def close(self) -> None: ...


class Runtime(Protocol):
    """An interruption is KeyboardInterrupt or CancelledError. It can come from any await outside `uninterrupted`."""

    @property
    def cluster(self) -> Cluster: ...

    async def load(self) -> None:
        """Make `cluster` ready to be read without blocking."""

    async def send(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float
    ) -> Response:
        """Send a request with the credentials, once: a repeat would hide that a create may have arrived."""

    async def sleep(self, seconds: float) -> None: ...

    async def offload(self, blocking: Callable[[], T]) -> T:
        """Run a function off the event loop. An interruption reaches it through `_threads`, and waits for its end."""

    async def uninterrupted(self, work: Work[T]) -> T:
        """Let short work end before a cancellation takes effect."""

    async def together(self, workers: Sequence[Work[bool]]) -> None:
        """Run workers until all have returned, or one returns True. Then interrupt the rest, and wait for them."""

    async def close(self) -> None: ...


def no_answer(host: str, error: Exception, *, sent: bool, bad_certificate: bool) -> ToolcellError:
    message = " ".join(f"no answer from {host}: {str(error) or type(error).__name__}".split())
    # Of the errors of TLS, only a bad certificate will not pass.
    return APIError(message) if bad_certificate else Unreachable(message, sent)
