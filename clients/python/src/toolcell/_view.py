"""A result as a model should see it. pkg/client/testdata/view.json keeps this equal to the Go client's."""

import base64
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from . import _advice
from ._cell import CellError, Display, cell_error, displays
from ._files import expires_at_once, output_files
from ._scrub import Scrubber

# Begins the message of a call that succeeded and has something to explain.
_EXPLAINED_SUCCESS = "the tool exited with code 0; "
# Is in the messages of executions that version 0.1 finished.
_SEE_STDERR = "; see stderr"
_MAX_ERROR_VALUE_BYTES, _MAX_TRACEBACK_BYTES = 1000, 3000


@dataclass(frozen=True)
class DisplayView:
    """A display as text. The image itself is in the result's displays, at the same index."""

    text: str
    result: bool
    image: str
    """The media type of its image, if it has one."""
    image_not_kept: bool


@dataclass(frozen=True)
class View:
    """Enough to act on, and nothing of the cluster. `str` gives it as JSON."""

    output: str
    reason: str
    exit_code: int | None
    message: str
    denied_hosts: list[str]
    files: list[str]
    """The names of the output files whose content was kept, in the result or in the store."""
    stderr: str
    files_not_kept: dict[str, int] = field(default_factory=dict)
    """The size of each output file whose content is in neither, by its name."""
    files_omitted: int = 0
    """How many output files are in neither of those."""
    advice: str = ""
    """What a model can do about a missing credential, lost state, and files and displays that were left out."""
    displays: list[DisplayView] = field(default_factory=list)
    """What a kernel's cell showed."""
    displays_omitted: int = 0
    error: CellError | None = None
    """The exception that ended a kernel's cell, scrubbed as stderr is."""
    kernel_restarted: bool = False
    """Whether a session's variables are gone."""
    session_ended: bool = False
    """Whether all of a session's state is gone."""
    denied_requests: list[str] = field(default_factory=list)
    """Those to a host that has a route, with a path or a method that none opens. `denied_hosts` are closed entirely."""
    requests_cut: int = 0
    """How many requests the proxy allowed and ended later, so that what they brought may be incomplete."""

    def __str__(self) -> str:
        cell = {
            "displays": [
                {"text": shown.text}
                | _present({"result": shown.result, "image": shown.image, "imageNotKept": shown.image_not_kept})
                for shown in self.displays
            ],
            "displaysOmitted": self.displays_omitted,
            "error": self.error and {"name": self.error.name} | _present(asdict(self.error)),
        }
        optional = {
            "exitCode": self.exit_code,
            "message": self.message,
            "deniedHosts": self.denied_hosts,
            "deniedRequests": self.denied_requests,
            "requestsCut": self.requests_cut or None,
            "kernelRestarted": self.kernel_restarted or None,
            "sessionEnded": self.session_ended or None,
            "files": self.files,
            "filesNotKept": [{"name": name, "size": size} for name, size in self.files_not_kept.items()],
            "filesOmitted": self.files_omitted or None,
            "advice": self.advice,
            "stderr": self.stderr,
        }
        present = {name: value for name, value in optional.items() if value not in (None, "", [])}
        fields = {"output": self.output, **_present(cell), "reason": self.reason, **present}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def exact(status: dict[str, Any], stream: str) -> bytes:
    return base64.b64decode(status.get(stream + "Base64", "")) or str(status.get(stream, "")).encode()


def view(execution: dict[str, Any], stderr_tail: int, output_limit: int | None, tool: dict[str, Any] | None) -> View:
    status, scrubber = execution.get("status") or {}, Scrubber(execution, tool)
    stderr, error = "", cell_error(status)
    if stderr_tail > 0 and not _hides_stderr(status, tool):
        # The view has the traceback already.
        rest = status.get("stderr", "").replace(error.traceback if error else "", "", 1)
        stderr = _tail(scrubber, rest, stderr_tail)
    egress, message = status.get("egress", ()), status.get("message", "")
    kernel_restarted, session_ended = bool(status.get("kernelRestarted")), bool(status.get("sessionEnded"))
    troubled = (
        status.get("phase") != "Succeeded"
        or kernel_restarted
        or session_ended
        or message.startswith(_EXPLAINED_SUCCESS)
        or any(entry["decision"] != "Allowed" or entry.get("cut") for entry in egress)
    )
    if not stderr:
        message = message.replace(_SEE_STDERR, "", 1)
    files, expires = output_files(status), expires_at_once(execution)
    # What expires at once is gone by the time that a model asks for it.
    kept = {file.name for file in files if file.content is not None or (file.stored and not expires)}
    not_kept = [file for file in files if file.name not in kept]
    return View(
        output=_output(status, output_limit),
        reason=status.get("reason", ""),
        exit_code=status.get("exitCode"),
        message=scrubber.message(message) if troubled else "",
        denied_hosts=_denied(egress, on_routed_host=False),
        denied_requests=_denied(egress, on_routed_host=True),
        requests_cut=sum(entry.get("cut", 0) for entry in egress),
        files=[file.name for file in files if file.name in kept],
        stderr=stderr,
        files_not_kept={file.name: file.size for file in not_kept},
        files_omitted=status.get("filesOmitted", 0),
        advice=_advice.for_model(status, not_kept, expires),
        displays=[_view_display(display, output_limit) for display in displays(status)],
        displays_omitted=status.get("displaysOmitted", 0),
        error=error and _view_error(error, scrubber),
        kernel_restarted=kernel_restarted,
        session_ended=session_ended,
    )


def _tail(scrubber: Scrubber, stderr: str, most: int) -> str:
    """Return the last bytes of scrubbed stderr. It is cut afterwards, so that no half of a path survives."""
    return scrubber.stderr(stderr).encode()[-most:].decode(errors="ignore")


def _view_display(display: Display, limit: int | None) -> DisplayView:
    image = display.media_type if display.is_image else ""
    return DisplayView(_output({"stdout": display.readable_text}, limit), display.result, image, display.image_not_kept)


def _view_error(error: CellError, scrubber: Scrubber) -> CellError:
    value = _output({"stdout": scrubber.stderr(error.value)}, _MAX_ERROR_VALUE_BYTES)
    return CellError(error.name, value, _tail(scrubber, error.traceback, _MAX_TRACEBACK_BYTES))


def _hides_stderr(status: dict[str, Any], tool: dict[str, Any] | None) -> bool:
    """Decide, in this one place, whether a model may see stderr."""
    # An Interpreter's stderr comes from the model's own code. A Function's is its author's log, and is shown only to
    # explain a failure.
    if tool is not None and tool["spec"].get("type") != "Interpreter" and status.get("phase") == "Succeeded":
        return True
    receipt = status.get("receipt")
    if receipt is not None and receipt.get("hadSecret") is not None:
        return bool(receipt["hadSecret"])
    if tool is None:
        return False
    if any(variable.get("valueFrom") is not None for variable in tool["spec"].get("env", ())):
        return True
    # Another generation of the Tool may have had a Secret that this one lacks.
    return receipt is not None and receipt.get("toolGeneration") != tool["metadata"].get("generation")


def _output(status: dict[str, Any], limit: int | None) -> str:
    """Return stdout as text, with one line in place of all that the manager or the limit left out."""
    text, kept = str(status.get("stdout", "")), exact(status, "stdout")
    limit = len(kept) if limit is None else max(limit, 0)
    head, tail, total = kept, kept, len(kept)
    if status.get("stdoutTruncated") and "stdoutBytes" in status and kept:
        cut = max(status.get("stdoutHeadBytes", 0), 0)
        head, tail, total = kept[:cut], kept[cut:], status["stdoutBytes"]
    elif len(kept) <= limit:
        return text
    if len(kept) > limit:
        end, start = min(len(head), limit // 2), max(len(tail) - limit // 2, 0)
        for _ in range(3):
            if end > 0 and _inside_character(head, end):
                end -= 1
            if _inside_character(tail, start):
                start += 1
        head, tail = head[:end], tail[start:]
    # Each character, or byte that is none, of the exact bytes became one character of the text.
    before = len(head.decode(errors="surrogateescape"))
    after = max(len(text) - len(tail.decode(errors="surrogateescape")), before)
    return f"{text[:before]}\n[{total - len(head) - len(tail)} bytes left out]\n{text[after:]}"


def _inside_character(data: bytes, index: int) -> bool:
    return index < len(data) and data[index] & 0xC0 == 0x80


def _denied(egress: list[dict[str, Any]], *, on_routed_host: bool) -> list[str]:
    denied = (entry for entry in egress if entry["decision"] == "Denied")
    chosen = (entry for entry in denied if bool(entry.get("method") or entry.get("route")) == on_routed_host)
    return list(dict.fromkeys(map(_target, chosen)))


def _target(entry: dict[str, Any]) -> str:
    host = f"[{entry['host']}]" if ":" in entry["host"] else entry["host"]
    route = f"(route {entry['route']})" if entry.get("route") else ""
    return f"{entry.get('method', '')} {host}:{entry['port']} {route}".strip()
