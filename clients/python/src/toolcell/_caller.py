"""Puts the client's own name on what it creates."""

import re
import time
from collections.abc import Awaitable, Callable

from ._api import API, REVIEW_SECONDS, Object, delays
from ._errors import APIError, Forbidden, NotInstalled, ToolcellError, Unreachable, transient

CALLER = "toolcell.dev/caller"

# In the refusal of an annotation that is wrong or missing. See config/admission.
_NAME_TO_WRITE = re.compile(r'write toolcell\.dev/caller: "(.+)"$')

Post = Callable[[], Awaitable[Object]]


def with_caller(api: API, body: Object, post: Post) -> Post:
    """Return a post that first names the caller. An annotation of the program's own is left as it is."""
    annotations = body["metadata"]["annotations"]

    async def named() -> Object:
        if name := await _name(api):
            annotations[CALLER] = name
        try:
            return await post()
        except Forbidden as refusal:
            # Admission may know the client by another name, as after its token has changed.
            told = _NAME_TO_WRITE.search(str(refusal))
            if not told or told[1] == name:
                raise
        api.caller = annotations[CALLER] = told[1]
        return await post()

    return post if CALLER in annotations else named


async def _name(api: API) -> str:
    """The first calls of a batch share one question. They poll for it, since no lock serves threads and tasks alike."""
    deadline, pauses = time.monotonic() + REVIEW_SECONDS, delays()
    while api.caller is None and time.monotonic() < deadline:
        if api.asking_for_caller.acquire(blocking=False):
            try:
                if api.caller is None:
                    api.caller = await _ask(api)
            finally:
                api.asking_for_caller.release()
            break
        await api.runtime.sleep(next(pauses))
    return api.caller or ""


async def _ask(api: API) -> str | None:
    """Return None if the next call should ask again."""
    try:
        status = await api.review("authentication.k8s.io/v1", "SelfSubjectReview")
    except ToolcellError as error:
        if isinstance(error, Unreachable) and not error.sent:
            raise
        never = isinstance(error, APIError) and error.status not in (0, 401) and not transient(error)
        return "" if never or isinstance(error, NotInstalled) else None
    return str(status.get("userInfo", {}).get("username", ""))
