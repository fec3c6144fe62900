"""Turns a call into a ToolExecution."""

import json
import math
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict

from ._errors import InvalidCall

# Marks an object with the start that made it, to tell a repeat of that from another caller's namesake.
ATTEMPT = "toolcell.dev/attempt"
MAX_CALL_BYTES = 192 << 10


class Call(TypedDict, total=False):
    """The keywords of a call. The package's README describes them."""

    sandbox: Mapping[str, Any]
    script: str | None
    command: Sequence[str]
    working_dir: str
    args: Sequence[str]
    input: Any
    stdin: str
    files: Mapping[str, bytes | str | os.PathLike[str]]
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


def execution(tool: str | None, call: Call, session: dict[str, Any] | None = None) -> dict[str, Any]:
    """Return the object to create, with its name already chosen, and without its files."""
    if unknown := call.keys() - Call.__annotations__.keys():
        raise InvalidCall(f"a call has no {min(unknown)!r}; it takes {', '.join(Call.__annotations__)}")
    if session and "sandbox" in call:
        raise InvalidCall("a call in a session runs in the session's sandbox, and cannot have its own")
    if not session and ("command" in call or call.get("working_dir")):
        raise InvalidCall("only a call in a session can have a command or a working_dir")
    if bool(tool) == ("sandbox" in call):
        raise InvalidCall("a call needs exactly one of a Tool's name and sandbox")
    with encoding("call"):
        spec: dict[str, Any] = {"toolRef": {"name": tool}} if tool else {"sandbox": dict(call["sandbox"])}
        spec["call"] = _spec(call)
        if (ttl := call.get("ttl")) is not None:
            spec["ttlSecondsAfterFinished"] = ttl_seconds(ttl)
    if session:
        # With the UID, a later session of the same name cannot take the call.
        spec["sessionRef"] = {"name": session["metadata"]["name"], "uid": session["metadata"]["uid"]}
    return {
        "apiVersion": "toolcell.dev/v1alpha1",
        "kind": "ToolExecution",
        "metadata": metadata(tool or "call", call),
        "spec": spec,
    }


def metadata(prefix: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    attempt = secrets.token_hex(12)
    annotations = {**keywords.get("annotations", {}), ATTEMPT: attempt}
    if keywords.get("traceparent"):
        annotations["toolcell.dev/traceparent"] = keywords["traceparent"]
    name = keywords.get("name") or f"{prefix[:40].strip('.-')}-{attempt[:12]}"
    return {"name": name, "labels": dict(keywords.get("labels", {})), "annotations": annotations}


@contextmanager
def encoding(what: str) -> Iterator[None]:
    """Report a keyword of the wrong type as an InvalidCall."""
    try:
        yield
    except InvalidCall:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidCall(f"the {what} cannot be encoded: {error}") from error


def environment(env: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": utf8("env", env[name]).decode()} for name in sorted(env)]


def whole_seconds(duration: float) -> int:
    return math.ceil(min(duration, 2**31 - 1))


def ttl_seconds(ttl: float) -> int:
    return -1 if ttl < 0 else whole_seconds(ttl)


def inline_room(spec: dict[str, Any]) -> int:
    """Return the bytes that a call's other parts leave for its files, counted as the manager does."""
    texts = [spec.get("script", ""), spec.get("stdin", ""), *spec.get("command", ()), *spec.get("args", ())]
    texts += [f"{variable['name']}={variable['value']}" for variable in spec.get("env", ())]
    return MAX_CALL_BYTES - sum(len(text.encode(errors="replace")) for text in texts)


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
    texts = {"script": [] if script is None else [script], "stdin": [stdin], "args": args, "env": list(env.values())}
    texts["command"] = command = _command(call)
    size = sum(len(utf8(field, text)) for field in texts for text in texts[field])
    if size > MAX_CALL_BYTES:
        raise InvalidCall(
            f"the call has {size} bytes, and its script, args, input and env may total 192 KiB; "
            "send large data as a file"
        )

    fields = {
        "command": command,
        "workingDir": os.fspath(call.get("working_dir") or ""),
        "stdin": stdin,
        "args": args,
        "env": environment(env),
        "filesFrom": [{"execution": name} for name in call.get("files_from", ())],
        "timeoutSeconds": whole_seconds(call.get("timeout", 0)),
        "startTimeoutSeconds": whole_seconds(call.get("start_timeout", 0)),
        "queueTimeoutSeconds": whole_seconds(call.get("queue_timeout", 0)),
    }
    spec: dict[str, Any] = {name: value for name, value in fields.items() if value}
    # An empty script is still one. Without it, an interpreter would run its stdin.
    if script is not None:
        spec["script"] = script
    if "outputs" in call:
        spec["outputs"] = list(call["outputs"])
    return spec


def _command(call: Call) -> list[str]:
    if "command" not in call:
        return []
    if isinstance(call["command"], str | bytes):
        raise InvalidCall("a command must be a list of strings, not one string; for a shell, use ['sh', '-c', line]")
    if call.get("script") is not None:
        raise InvalidCall("a call can have a script or a command, but not both")
    if not (command := list(call["command"])):
        raise InvalidCall("the command is empty; it needs at least a program")
    return command


def utf8(field: str, text: str) -> bytes:
    try:
        return text.encode()
    except (AttributeError, UnicodeEncodeError):
        raise InvalidCall(f"the {field} must be UTF-8 text; send other bytes as a file") from None
