"""Fetches stored content, resumes after a break, and checks it."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from ._blocks import BLOCK_BYTES
from ._errors import APIError, FileGone, ToolcellError, Unreachable
from ._progress import Advance
from ._runtime_threads import BlockingResponse
from ._store import Store

Write = Callable[[bytes], object]


@dataclass(frozen=True)
class Stored:
    """Content in the store, as a status describes it. A stream has no hash."""

    url: str
    size: int
    sha256: str = ""


def download(store: Store, content: Stored, write: Write, advance: Advance) -> None:
    """Pass the content to `write`. What was written is right only if this returns."""
    offset, digest, retries = 0, hashlib.sha256(), store.retries()
    # An answer that breaks after its last byte is not resumed, since HTTP has no empty range.
    while offset < content.size:
        try:
            with closing(store.request("GET", content.url, {"Range": f"bytes={offset}-"} if offset else {})) as answer:
                _check_headers(answer, content, offset)
                while block := answer.block(BLOCK_BYTES):
                    if len(block) > content.size - offset:
                        raise _wrong_size(content)
                    write(block)
                    digest.update(block)
                    advance(len(block))
                    offset += len(block)
            if offset < content.size:
                raise Unreachable("the answer ended early")
        except (APIError, Unreachable) as error:
            if isinstance(error, APIError) and error.status == 410:
                raise FileGone("the file is gone from the store") from None
            if offset < content.size:
                retries.wait(offset, error)
    if content.sha256 and digest.hexdigest() != content.sha256:
        raise ToolcellError("what the store sent does not have the SHA-256 that the execution states")


def _check_headers(answer: BlockingResponse, content: Stored, offset: int) -> None:
    if offset and not answer.header("Content-Range").startswith(f"bytes {offset}-"):
        raise ToolcellError(f"the server did not resume at byte {offset}; let proxies on the way pass the Range header")
    if answer.header("Content-Length") not in ("", str(content.size - offset)):
        raise _wrong_size(content)


def _wrong_size(content: Stored) -> ToolcellError:
    return ToolcellError(f"what the store sent does not have the {content.size} bytes that the execution states")
