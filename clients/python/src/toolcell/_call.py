"""Turns a call into a ToolExecution."""

import base64
import json
import math
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ._errors import InvalidCall

# Marks an execution with the start that made it, to tell a repeat of that from another caller's namesake.
ATTEMPT = "toolcell.dev/attempt"
MAX_CALL_BYTES = 192 << 10


class Call(TypedDict, total=False):
    """The keywords of a call. The package's README describes them."""

    sandbox: Mapping[str, Any]
    script: str | None
    args: Sequence[str]
    input: Any
    stdin: str
    files: Mapping[str, bytes | str]
    files_from: Sequence[str]
    outputs: Sequence[str]
    env: Mapping[str, str]
    timeout: float
    start_timeout: float
    queue_timeout: float
    ttl: float | None
    delete_after_reading: bool
    name: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    traceparent: str


def merged(shared: Call, own: Call) -> Call:
    """Return a call of a batch. Its own keywords win, key by key in those that are mappings of names."""
    call = shared | own
    for field in ("files", "env", "labels", "annotations"):
        if field in shared and field in own:
            call[field] = {**shared[field], **own[field]}
    return call


def execution(tool: str | None, call: Call) -> dict[str, Any]:
    """Return the object to create, with its name already chosen."""
    if unknown := call.keys() - Call.__annotations__.keys():
        raise InvalidCall(f"a call has no {min(unknown)!r}; it takes {', '.join(Call.__annotations__)}")
    if bool(tool) == ("sandbox" in call):
        raise InvalidCall("a call needs exactly one of a Tool's name and sandbox")
    try:
        spec: dict[str, Any] = {"toolRef": {"name": tool}} if tool else {"sandbox": dict(call["sandbox"])}
        spec["call"] = _spec(call)
        if (ttl := call.get("ttl")) is not None:
            spec["ttlSecondsAfterFinished"] = -1 if ttl < 0 else _seconds(ttl)
    except InvalidCall:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidCall(f"the call cannot be encoded: {error}") from error

    attempt = secrets.token_hex(12)
    annotations = {**call.get("annotations", {}), ATTEMPT: attempt}
    if call.get("traceparent"):
        annotations["toolcell.dev/traceparent"] = call["traceparent"]
    name = call.get("name") or f"{(tool or 'call')[:40].strip('.-')}-{attempt[:12]}"
    return {
        "apiVersion": "toolcell.dev/v1alpha1",
        "kind": "ToolExecution",
        "metadata": {"name": name, "labels": dict(call.get("labels", {})), "annotations": annotations},
        "spec": spec,
    }


def _spec(call: Call) -> dict[str, Any]:
    for field in ("args", "outputs", "files_from"):
        if isinstance(call.get(field), str):
            raise InvalidCall(f"the call's {field} must be a list of strings, not one string")
    stdin = call.get("stdin", "")
    if "input" in call:
        if stdin:
            raise InvalidCall("a call can have input or stdin, but not both")
        # As stdin, Kubernetes cannot rewrite its numbers.
        stdin = json.dumps(call["input"], ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    script, args, env = call.get("script"), list(call.get("args", ())), call.get("env", {})
    files = {
        _utf8("file names", name).decode(): _utf8("text files", content) if isinstance(content, str) else content
        for name, content in call.get("files", {}).items()
    }
    texts = {"script": [] if script is None else [script], "stdin": [stdin], "args": args, "env": list(env.values())}
    size = sum(len(_utf8(field, text)) for field in texts for text in texts[field]) + sum(map(len, files.values()))
    if size > MAX_CALL_BYTES:
        raise InvalidCall(f"the call has {size} bytes, and its script, args, input, env and files may total 192 KiB")

    fields = {
        "stdin": stdin,
        "args": args,
        "env": [{"name": name, "value": env[name]} for name in sorted(env)],
        "files": [{"name": name, "base64": base64.b64encode(files[name]).decode()} for name in sorted(files)],
        "filesFrom": [{"execution": name} for name in call.get("files_from", ())],
        "timeoutSeconds": _seconds(call.get("timeout", 0)),
        "startTimeoutSeconds": _seconds(call.get("start_timeout", 0)),
        "queueTimeoutSeconds": _seconds(call.get("queue_timeout", 0)),
    }
    spec: dict[str, Any] = {name: value for name, value in fields.items() if value}
    # An empty script is still one. Without it, an interpreter would run its stdin.
    if script is not None:
        spec["script"] = script
    if "outputs" in call:
        spec["outputs"] = list(call["outputs"])
    return spec


def _utf8(field: str, text: str) -> bytes:
    try:
        return text.encode()
    except (AttributeError, UnicodeEncodeError):
        raise InvalidCall(f"the call's {field} must be UTF-8 text; send other bytes as a file") from None


def _seconds(duration: float) -> int:
    return math.ceil(min(duration, 2**31 - 1))
