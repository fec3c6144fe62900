"""Creates an execution or a session at most once, and stops one that nobody waits for."""

from ._api import API, Kind, Object
from ._call import ATTEMPT
from ._caller import with_caller
from ._errors import APIError, ToolcellError, append, gone, may_have_arrived

# Bounds what is done for an object that nobody waits for any more.
CLEANUP_SECONDS = 5


async def create(api: API, kind: Kind, body: Object) -> Object:
    """Create an object. If that fails or is interrupted, leave none running."""
    name, in_doubt = body["metadata"]["name"], False

    async def ours(seconds: float) -> Object | None:
        existing = await api.request("GET", kind.resource, name, seconds=seconds)
        mark = existing["metadata"].get("annotations", {}).get(ATTEMPT)
        return existing if mark == body["metadata"]["annotations"][ATTEMPT] else None

    async def post() -> Object:
        nonlocal in_doubt
        # An interruption that is due comes here, before anything is sent.
        await api.runtime.sleep(0)
        try:
            # A create has to land before it can be undone.
            return await api.runtime.uninterrupted(api.request("POST", kind.resource, body=body))
        except BaseException as error:
            taken = isinstance(error, APIError) and error.reason == "AlreadyExists"
            if in_doubt and taken and (existing := await ours(30)):
                return existing
            in_doubt = in_doubt or may_have_arrived(error)
            raise

    async def undo(why: BaseException) -> None:
        try:
            if existing := await ours(CLEANUP_SECONDS):
                await abandon(api, kind, existing, why)
        except ToolcellError as unread:
            if not gone(unread):
                append(why, f"{kind.noun} {name} may have been created")

    try:
        return await api.retry(with_caller(api, body, post))
    except BaseException as error:
        if in_doubt:
            await api.runtime.uninterrupted(undo(error))
        raise


async def change(api: API, kind: Kind, name: str, uid: str | None, spec: Object, seconds: float) -> Object:
    """Set fields of a spec. Given a UID, leave a namesake alone."""
    # A patch, because writing the whole object back could respell a call, which may not change.
    patch = {"spec": spec} | ({"metadata": {"uid": uid}} if uid else {})
    try:
        return await api.retry(
            lambda: api.request("PATCH", kind.resource, name, patch, max(seconds, CLEANUP_SECONDS)), seconds
        )
    except APIError as error:
        if uid and error.reason == "Invalid" and "metadata.uid" in str(error):
            raise APIError(f"{kind.noun} {name} was deleted, and another has its name", 404, "NotFound") from None
        raise


async def stop(api: API, kind: Kind, target: Object, seconds: float = CLEANUP_SECONDS) -> Object | None:
    """Cancel an execution or close a session, and return it unless it is gone."""
    name, uid = target["metadata"]["name"], target["metadata"]["uid"]
    try:
        return await api.runtime.uninterrupted(change(api, kind, name, uid, {kind.stop: True}, seconds))
    except APIError as error:
        if not gone(error):
            raise
    return None


async def abandon(api: API, kind: Kind, target: Object, why: BaseException) -> None:
    """Stop an object because of an error, which is told if that fails."""
    try:
        await stop(api, kind, target)
    except ToolcellError as error:
        name = target["metadata"]["name"]
        append(why, f"{kind.noun} {name} could not be {kind.stopped}, and may still run: {error}")
