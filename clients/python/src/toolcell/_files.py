"""The files that a call returned."""

import base64
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class OutputFile:
    """A file that the tool left in its working directory."""

    name: str
    size: int
    sha256: str
    media_type: str
    executable: bool | None
    """Whether its owner could execute it, or None if the manager did not record that."""
    content: bytes | None = field(repr=False)
    """None if the file did not fit in the result."""
    stored: bool = False
    """Whether the content is in the store, from where `Result.file` and `Result.save_file` fetch it."""
    not_stored: str = ""
    """Why content that did not fit is not there either: TooLarge, StoreUnavailable, StoreFull, Changed or Lost."""


def output_files(status: dict[str, Any]) -> list[OutputFile]:
    return [output_file(entry) for entry in status.get("files", ())]


def output_file(entry: dict[str, Any]) -> OutputFile:
    content = base64.b64decode(entry.get("base64", ""))
    return OutputFile(
        name=entry["name"],
        size=entry["size"],
        sha256=entry.get("sha256", ""),
        media_type=entry.get("mediaType", ""),
        executable=entry.get("executable"),
        content=content if len(content) == entry["size"] else None,
        stored=bool(entry.get("url")),
        not_stored=entry.get("notStored", ""),
    )


def files_missing(status: dict[str, Any]) -> int:
    """Count the output files that are neither listed nor in the archive of unlisted files."""
    return int(max(status.get("filesOmitted", 0) - status.get("unlistedFiles", {}).get("count", 0), 0))


def expires_at_once(execution: dict[str, Any]) -> bool:
    """Say that an execution, and its stored output, go about a second after it finishes."""
    return (execution.get("spec") or {}).get("ttlSecondsAfterFinished") == 0
