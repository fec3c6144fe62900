"""Turns a session's options into a ToolSession."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from ._call import encoding, environment, metadata, ttl_seconds, whole_seconds
from ._errors import InvalidCall

_DURATIONS = {
    "idle": "idleSeconds",
    "lifetime": "lifetimeSeconds",
    "start_timeout": "startTimeoutSeconds",
    "queue_timeout": "queueTimeoutSeconds",
}


class SessionOptions(TypedDict, total=False):
    """The keywords of a session. The package's README describes them."""

    keep: Literal["Everything", "Nothing"]
    env: Mapping[str, str]
    idle: float | None
    lifetime: float | None
    start_timeout: float | None
    queue_timeout: float | None
    ttl: float | None
    name: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    traceparent: str


def tool_session(tool: str | None, options: SessionOptions) -> dict[str, Any]:
    """Return the object to create, with its name already chosen."""
    if unknown := options.keys() - SessionOptions.__annotations__.keys():
        raise InvalidCall(f"a session has no {min(unknown)!r}; it takes {', '.join(SessionOptions.__annotations__)}")
    if not tool:
        raise InvalidCall("a session needs a Tool's name")
    keep = options.get("keep", "Everything")
    if keep not in ("Everything", "Nothing"):
        raise InvalidCall(f"keep must be 'Everything' or 'Nothing', not {keep!r}")
    spec: dict[str, Any] = {"toolRef": {"name": tool}, "keep": keep}
    given: Mapping[str, Any] = options
    with encoding("session"):
        if env := options.get("env"):
            spec["env"] = environment(env)
        for option, field in _DURATIONS.items():
            if (duration := given.get(option)) is None:
                continue
            if duration <= 0:
                raise InvalidCall(f"the session's {option} must be more than 0 seconds, or None for the default")
            spec[field] = whole_seconds(duration)
        if (ttl := options.get("ttl")) is not None:
            spec["ttlSecondsAfterFinished"] = ttl_seconds(ttl)
    return {
        "apiVersion": "toolcell.dev/v1alpha1",
        "kind": "ToolSession",
        "metadata": metadata(tool, options),
        "spec": spec,
    }
