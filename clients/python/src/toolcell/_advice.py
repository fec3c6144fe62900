"""What to change when output or state was not kept. pkg/client/testdata keeps this equal to the Go client's."""

from typing import Any

from kubernetes.utils import parse_quantity

from ._cell import displays
from ._files import OutputFile, files_missing, output_files

MAX_OUTPUT_BYTES = 1 << 20
FOR_MISSING_FILES = "return fewer, or an archive"
_FOR_CREDENTIAL = (
    "only an administrator can mend this tool's credential, so tell the user; "
    "another call or a token of your own will not help"
)

# For a user, and for a model, by the causes that have little to do with a file's fitting inline.
_NOT_STORED = {
    "TooLarge": (
        "return fewer or smaller files, or raise spec.files in a ToolPolicy",
        "the files passed the limit on what a call returns, so write fewer or smaller files",
    ),
    "StoreFull": (
        "the store had no room, so delete executions whose files are no longer needed, or return less",
        "there was no room to keep every file, so write fewer or smaller files",
    ),
    "Changed": (
        "it changed while it was collected, so let whatever writes it finish before the call ends",
        "a file changed while it was collected, so let whatever writes it finish before the call ends",
    ),
    "Lost": (
        "its Pod went before it was collected, so make it again",
        "the sandbox went before every file was collected, so make the missing files again",
    ),
}


def for_streams(status: dict[str, Any]) -> str:
    if _higher_limit_holds(status, _stream_and_display_bytes(status)):
        return "raise limits.output, or print less"
    return "print less"


def for_file(status: dict[str, Any], file: OutputFile) -> str:
    if file.not_stored in _NOT_STORED:
        return _NOT_STORED[file.not_stored][0]
    if file.not_stored == "StoreUnavailable":
        return "check that toolcell-store is installed and runs; without it, " + _for_inline_file(status, file)
    return _for_inline_file(status, file)


def _for_inline_file(status: dict[str, Any], file: OutputFile) -> str:
    if file.size > MAX_OUTPUT_BYTES:
        return "no result holds more than 1Mi, so make the file smaller"
    kept = sum(len(other.content or b"") for other in output_files(status))
    if _higher_limit_holds(status, _stream_and_display_bytes(status) + kept + file.size):
        return "raise limits.output, or return less"
    return "print less, or return fewer or smaller files"


def for_state(status: dict[str, Any]) -> str:
    """Say what a session has lost, and what to do about it."""
    if status.get("receipt", {}).get("keep") == "Nothing":
        return ""
    if status.get("sessionEnded"):
        ended = "the session has ended, so its variables, files and processes are gone"
        if never_ran(status):
            return ended + "; this call did not run"
        if status.get("phase") != "Succeeded":
            return ended + "; this call may have run, in whole or in part"
        return ended
    if status.get("kernelRestarted"):
        return (
            "the kernel was restarted, so its variables and imports are gone and the files stay; "
            "define again what you need"
        )
    return ""


def never_ran(status: dict[str, Any]) -> bool:
    not_started = any(c["type"] == "Started" and c["status"] == "False" for c in status.get("conditions", ()))
    return not_started and status.get("phase") in ("Succeeded", "Failed")


def for_model(status: dict[str, Any], not_kept: list[OutputFile], expires_at_once: bool) -> str:
    """Never name limits.output, which a model cannot set."""
    advice = [lost] if (lost := for_state(status)) else []
    if status.get("reason") == "CredentialUnavailable":
        advice.insert(0, _FOR_CREDENTIAL)
    advice += dict.fromkeys(_for_models_file(status, file) for file in not_kept)
    if status.get("displaysOmitted") or any(shown.image_not_kept for shown in displays(status)):
        advice.append("not every display fitted, so show fewer or smaller values and figures, or print less")
    if status.get("filesOmitted"):
        if files_missing(status) or expires_at_once:
            advice.append("too many files to list, so write fewer, or one archive")
        else:
            advice.append("the files that are not listed were kept too")
    return "; ".join(advice)


def _for_models_file(status: dict[str, Any], file: OutputFile) -> str:
    if file.not_stored in _NOT_STORED:
        return _NOT_STORED[file.not_stored][1]
    less, limit = "print less, or write fewer or smaller files", _output_limit(status)
    return f"stdout, stderr and files may total {limit}; {less}" if limit else less


def _higher_limit_holds(status: dict[str, Any], needed: int) -> bool:
    """Say that limits.output was too low for so many bytes, and can be set high enough."""
    # Without a receipt, only the maximum is known.
    return int(parse_quantity(_output_limit(status) or 0)) < needed <= MAX_OUTPUT_BYTES


def _output_limit(status: dict[str, Any]) -> str:
    return str(status.get("receipt", {}).get("limits", {}).get("output", ""))


def _stream_and_display_bytes(status: dict[str, Any]) -> int:
    shown = sum(len(display.text.encode()) + display.size for display in displays(status))
    return int(status.get("stdoutBytes", 0) + status.get("stderrBytes", 0) + shown)
