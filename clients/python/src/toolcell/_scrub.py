"""Removes the cluster's details from text, and leaves what the call itself holds."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

from ._calltext import ABSOLUTE_PATH, CallText, clean

# The groups are a URL's host and what follows it. A file URL has no host, and counts as a path.
_URL_AFTER_SCHEME = re.compile(r"""\b://([\w\[][^\t\n\f\r "'`<>/?#,;()]*)([^\t\n\f\r "'`<>]*)""", re.ASCII)
_SANDBOX_FOLDER = re.compile(r"/(work|tmp|dev/shm)(/|$)")

_IPV4 = re.compile(r"\b\d{1,3}(\.\d{1,3}){3}\b", re.ASCII)
_LOCAL_IPV4 = re.compile(r"127\.|0\.0\.0\.0$")
_PRIVATE_IPV4 = re.compile(r"(10|172\.(1[6-9]|2\d|3[01])|192\.168|169\.254|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.")
_MAYBE_IPV6 = re.compile(r"[\w:]+", re.ASCII)
_POINTER = re.compile(r"\b0x[0-9a-fA-F]{8,16}\b", re.ASCII)
# The group "other" takes a word that did not match in one step. Without it, a tool could print a long word on
# which backtracking takes quadratic time.
_SERVICE_NAME = re.compile(r"\b[\w.-]+\.svc(\.cluster\.local)?\b|\b(?P<other>[\w.-]+)", re.ASCII)
_POD_NAME = re.compile(r"\btoolcell-[a-z0-9-]+-[0-9a-f]{12}\b|\b(?P<other>toolcell-[a-z0-9-]+)", re.ASCII)


class Scrubber:
    def __init__(self, execution: dict[str, Any], tool: dict[str, Any] | None) -> None:
        scratch_paths = tool["spec"].get("sandbox", {}).get("scratchPaths", ()) if tool else ()
        self._scratch_folders = tuple(path + "/" for path in scratch_paths)
        self._call = CallText(execution.get("spec") or {})
        receipt = (execution.get("status") or {}).get("receipt", {})
        self._names = [
            (re.compile(rf"\b{re.escape(receipt[field])}\b", re.ASCII), mask)
            for field, mask in (("podName", "<pod>"), ("nodeName", "<node>"))
            if receipt.get(field)
        ]

    def message(self, text: str) -> str:
        """Leave paths alone, since the manager names only those of the sandbox."""
        return self._around_urls(text, self._addresses)

    def stderr(self, text: str) -> str:
        return self._around_urls(text, lambda part: self._addresses(ABSOLUTE_PATH.sub(self._path, part)))

    def _around_urls(self, text: str, scrub: Callable[[str], str]) -> str:
        """Scrub the text between URLs. A URL keeps its form, and loses only the cluster's names."""
        parts, done = [], 0
        for url in _URL_AFTER_SCHEME.finditer(text):
            # After the host, four numbers are more often a version than an address, and hex digits a hash.
            rest = self._mask(self._cluster_names(url[2]), _IPV4, "<address>", _PRIVATE_IPV4.match)
            parts += [scrub(text[done : url.start()]), "://", self._addresses(url[1]), rest]
            done = url.end()
        return "".join(parts) + scrub(text[done:])

    def _path(self, match: re.Match[str]) -> str:
        path = clean(match[2])
        if _SANDBOX_FOLDER.match(path) or (path + "/").startswith(self._scratch_folders) or self._call.has_path(path):
            return match[0]
        return "://<path>" if match[0].startswith(":///") else match[1] + "<path>"

    def _addresses(self, text: str) -> str:
        text = self._mask(self._cluster_names(text), _IPV4, "<address>", lambda found: not _LOCAL_IPV4.match(found))
        return self._mask(text, _POINTER, "<address>")

    def _cluster_names(self, text: str) -> str:
        for pattern, mask in ((_POD_NAME, "<pod>"), *self._names, (_SERVICE_NAME, "<address>")):
            text = self._mask(text, pattern, mask)
        return self._mask(text, _MAYBE_IPV6, "<address>", _is_ipv6)

    def _mask(self, text: str, pattern: re.Pattern[str], mask: str, is_detail: Callable[[str], object] = bool) -> str:
        """Replace the matches that are details of the cluster and are not in the call. Colons after one stay."""

        def replace(match: re.Match[str]) -> str:
            found = match[0].rstrip(":")
            if match.lastgroup == "other" or not is_detail(found) or self._call.has_match(pattern, found):
                return match[0]
            return mask + match[0][len(found) :]

        return pattern.sub(replace, text)


def _is_ipv6(text: str) -> bool:
    # A short one, such as ::1 or a::2, is more likely a slice than an address.
    if len(text) <= 5 or ":" not in text:
        return False
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
