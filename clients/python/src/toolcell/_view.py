"""A result as a model should see it. pkg/client/testdata/view.json keeps this equal to the Go client's."""

import base64
import ipaddress
import json
import posixpath
import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class View:
    """Enough to act on, and nothing of the cluster. `str` gives it as JSON."""

    output: str
    reason: str
    exit_code: int | None
    message: str
    denied_hosts: list[str]
    files: list[str]
    stderr: str

    def __str__(self) -> str:
        optional = {
            "exitCode": self.exit_code,
            "message": self.message,
            "deniedHosts": self.denied_hosts,
            "files": self.files,
            "stderr": self.stderr,
        }
        present = {name: value for name, value in optional.items() if value not in (None, "", [])}
        fields = {"output": self.output, "reason": self.reason, **present}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def exact(status: dict[str, Any], stream: str) -> bytes:
    return base64.b64decode(status.get(stream + "Base64", "")) or str(status.get(stream, "")).encode()


def view(status: dict[str, Any], stderr_tail: int) -> View:
    output, kept = status.get("stdout", ""), exact(status, "stdout")
    if status.get("stdoutTruncated") and "stdoutBytes" in status and kept:
        # Each character, or byte that is none, of the exact head became one character of the text.
        head = len(kept[: max(status.get("stdoutHeadBytes", 0), 0)].decode(errors="surrogateescape"))
        output = f"{output[:head]}\n[{status['stdoutBytes'] - len(kept)} bytes left out]\n{output[head:]}"
    stderr = ""
    if stderr_tail > 0:
        # Scrubbed before it is cut, so that no half of a path survives.
        scrubbed = _scrub(_ABSOLUTE_PATH.sub(_path, status.get("stderr", "")), status)
        stderr = scrubbed.encode()[-stderr_tail:].decode(errors="ignore")
    egress = status.get("egress", ())
    troubled = status.get("phase") != "Succeeded" or any(entry["decision"] != "Allowed" for entry in egress)
    return View(
        output=output,
        reason=status.get("reason", ""),
        exit_code=status.get("exitCode"),
        message=_scrub(status.get("message", ""), status) if troubled else "",
        denied_hosts=[_host_port(entry["host"], entry["port"]) for entry in egress if entry["decision"] == "Denied"],
        files=[file["name"] for file in status.get("files", ())],
        stderr=stderr,
    )


def _host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


# The first group keeps a division, a relative path and a closing tag from passing for a path.
_ENDS_PATH = r"""\t\n\f\r "'`:,;()<>\[\]"""
_ABSOLUTE_PATH = re.compile(rf"(^|[^\w./~)\]<])(/+[^/={_ENDS_PATH}][^{_ENDS_PATH}]*)", re.ASCII)
_IPV4 = re.compile(r"\b\d{1,3}(\.\d{1,3}){3}\b", re.ASCII)
_MAYBE_IPV6 = re.compile(r"[\w:]+", re.ASCII)
_POINTER = re.compile(r"\b0x[0-9a-fA-F]{8,16}\b", re.ASCII)
# The group "other" takes a word that did not match in one step. Without it, a tool could print a long word on
# which backtracking takes quadratic time.
_ADDRESS = re.compile(rf"{_POINTER.pattern}|\b[\w.-]+\.svc(\.cluster\.local)?\b|\b(?P<other>[\w.-]+)", re.ASCII)
_POD_NAME = re.compile(r"\btoolcell-[a-z0-9-]+-[0-9a-f]{12}\b|\b(?P<other>toolcell-[a-z0-9-]+)", re.ASCII)


def _path(match: re.Match[str]) -> str:
    inside = (posixpath.normpath("/" + match[2].lstrip("/")) + "/").startswith("/work/")
    return match[0] if inside else match[1] + "<path>"


def _ipv6(match: re.Match[str]) -> str:
    # A short one, such as ::1 or a::2, is more likely a slice than an address.
    trimmed = match[0].rstrip(":")
    if len(trimmed) <= 5 or ":" not in trimmed:
        return match[0]
    try:
        ipaddress.IPv6Address(trimmed)
    except ValueError:
        return match[0]
    return "<address>" + match[0][len(trimmed) :]


def _scrub(text: str, status: dict[str, Any]) -> str:
    text = _POD_NAME.sub(lambda match: match["other"] or "<pod>", text)
    for field, mask in (("podName", "<pod>"), ("nodeName", "<node>")):
        if name := status.get("receipt", {}).get(field):
            text = re.sub(rf"\b{re.escape(name)}\b", mask, text, flags=re.ASCII)
    text = _IPV4.sub("<address>", text)
    text = _ADDRESS.sub(lambda match: _POINTER.sub("<address>", match[0]) if match["other"] else "<address>", text)
    return _MAYBE_IPV6.sub(_ipv6, text)
