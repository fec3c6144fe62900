"""What a model wrote into a call, indexed so that a long stderr does not search it again for each line."""

import base64
import bisect
import json
import posixpath
import re
from functools import cached_property
from typing import Any

_ENDS_PATH = r"""\t\n\f\r "'`:,;()<>\[\]"""
# The first group keeps a division, a relative path and a closing tag from passing for a path.
ABSOLUTE_PATH = re.compile(rf"(^|[^\w./~)\]<])(/+[^/={_ENDS_PATH}][^{_ENDS_PATH}]*)", re.ASCII)
# A word ends where a path in stderr does. In code it can also end at an operator or an escape: cd /a&&ls, "/a\n".
_WORDS = (re.compile(rf"[^{_ENDS_PATH}]+"), re.compile(rf"[^{_ENDS_PATH}\\|&={{}}$*?#]+"))


def clean(path: str) -> str:
    """Return an absolute path in its normal form, without the full stop of a sentence that it ends."""
    return posixpath.normpath("/" + path.lstrip("/").rstrip("."))


class CallText:
    """It leaves out the call's variables, which usually come from the program around the model."""

    def __init__(self, spec: dict[str, Any]) -> None:
        call = spec.get("call", {})
        parts = [call.get("script", ""), call.get("stdin", ""), call.get("workingDir", "")]
        parts += [*call.get("args", ()), *call.get("command", ())]
        parts += spec.get("sandbox", {}).get("command", ())
        if "input" in call:
            parts.append(json.dumps(call["input"], ensure_ascii=False))
        for file in call.get("files", ()):
            parts += [file["name"], file.get("text", ""), _decoded(file.get("base64", ""))]
        self._text = "\n".join(parts)
        self._matches: dict[re.Pattern[str], set[str]] = {}

    def has_match(self, pattern: re.Pattern[str], found: str) -> bool:
        """Compare whole matches, so that 10.0.0.12 in the call does not reveal 10.0.0.1."""
        if pattern not in self._matches:
            self._matches[pattern] = {match[0].rstrip(":") for match in pattern.finditer(self._text)}
        return found in self._matches[pattern]

    def has_path(self, path: str) -> bool:
        """Say that the call holds a clean path, a path below it, or its folder and its last part apart."""
        folder, name = posixpath.split(path)
        return self._has_path_at_or_below(path) or (name in self._words and self._has_path_at_or_below(folder))

    def _has_path_at_or_below(self, path: str) -> bool:
        index = bisect.bisect_left(self._paths, path + "/")
        return index < len(self._paths) and self._paths[index].startswith(path + "/")

    @cached_property
    def _words(self) -> set[str]:
        return {word for pattern in _WORDS for word in pattern.findall(self._text)}

    @cached_property
    def _paths(self) -> list[str]:
        # The second form is a URL's path, which HTTP clients print without its host.
        forms = {form for word in self._words for form in (word, word.removeprefix("//"))}
        paths = [form.partition("/")[2] for form in forms if "/" in form]
        # The scrubber can see a path begin within a word, as after the é of data/café/a.txt.
        paths += [match[2] for match in ABSOLUTE_PATH.finditer(self._text)]
        return sorted(clean(path) + "/" for path in paths)


def _decoded(content: str) -> str:
    try:
        return base64.b64decode(content).decode(errors="replace")
    except ValueError:
        # The manager refuses a call with bad base64, and such a file adds nothing.
        return ""
