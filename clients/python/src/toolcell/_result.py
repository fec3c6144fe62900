"""Typed readings of the API's objects."""

import json
from dataclasses import dataclass
from typing import Any

from . import _advice
from ._cell import CellError, Display, cell_error, displays
from ._errors import ToolcellError
from ._files import OutputFile, output_file, output_files
from ._status import HasStatus
from ._view import View, exact, view


@dataclass(frozen=True, repr=False)
class Result(HasStatus):
    """An execution. `raw` is the whole object, as the API server sent it."""

    raw: dict[str, Any]

    def __repr__(self) -> str:
        return f"Result(name={self.name!r}, reason={self.reason!r}, exit_code={self.exit_code})"

    @property
    def exit_code(self) -> int | None:
        return self.status.get("exitCode")

    @property
    def stdout(self) -> str:
        return str(self.status.get("stdout", ""))

    @property
    def stderr(self) -> str:
        return str(self.status.get("stderr", ""))

    @property
    def exact_stdout(self) -> bytes:
        return exact(self.status, "stdout")

    @property
    def exact_stderr(self) -> bytes:
        return exact(self.status, "stderr")

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def succeeded(self) -> bool:
        """Whether the tool exited with 0, and kept to its output schema."""
        return self.phase == "Succeeded"

    @property
    def safe_to_retry(self) -> bool:
        """Whether the execution has finished and its code never ran."""
        return _advice.never_ran(self.status)

    @property
    def kernel_restarted(self) -> bool:
        """Whether the session's variables were lost, during this call or since the cell before. Its files stay."""
        return bool(self.status.get("kernelRestarted"))

    @property
    def session_ended(self) -> bool:
        """Whether the session was absent, had ended, or ended during this call. All of its state is gone."""
        return bool(self.status.get("sessionEnded"))

    @property
    def displays(self) -> list[Display]:
        """What a kernel's cell showed, in order."""
        return displays(self.status)

    @property
    def displays_omitted(self) -> int:
        """How many displays are not listed."""
        return int(self.status.get("displaysOmitted", 0))

    @property
    def value(self) -> Display | None:
        """The value of the cell's last expression, if it has one."""
        return next((display for display in self.displays if display.result), None)

    @property
    def error(self) -> CellError | None:
        """The exception that ended a kernel's cell."""
        return cell_error(self.status)

    @property
    def files(self) -> list[str]:
        """The names of the output files, kept or not."""
        return [file["name"] for file in self.status.get("files", ())]

    @property
    def output_files(self) -> list[OutputFile]:
        """The output files, each with its size, its executable bit and, if it was kept, its content."""
        return output_files(self.status)

    @property
    def files_omitted(self) -> int:
        """How many output files are not listed."""
        return int(self.status.get("filesOmitted", 0))

    def file(self, name: str) -> bytes:
        """Return the content of an output file."""
        for entry in self.status.get("files", ()):
            if entry["name"] == name:
                file = output_file(entry)
                if file.content is None:
                    advice = _advice.for_file(self.status, file)
                    raise ToolcellError(f"{name!r} has {file.size} bytes, and was not kept; {advice}")
                return file.content
        if self.files_omitted:
            raise ToolcellError(
                f"execution {self.name} lists no file {name!r}, and {self.files_omitted} files are not listed; "
                "return fewer, or an archive"
            )
        raise ToolcellError(f"execution {self.name} has no file {name!r}")

    def json(self) -> Any:
        """Read the stdout of a tool that succeeded as JSON."""
        if not self.succeeded:
            raise ToolcellError(f"execution {self.name} has no answer: {self.reason}: {self.message}")
        if self.status.get("stdoutTruncated"):
            raise ToolcellError(f"the stdout of execution {self.name} was cut; {_advice.for_streams(self.status)}")
        return json.loads(self.exact_stdout)

    def view(self, *, stderr_tail: int = 0, output_limit: int | None = None, tool: "Tool | None" = None) -> View:
        """Return the result for a model, with at most so many bytes of scrubbed stderr, and of stdout and each display.

        It has no stderr if the receipt says that the run had a Secret. Given the `tool` that was called, it also has
        none from a Function that succeeded. If the receipt is an older manager's and does not say, it then has stderr
        only if that Tool has no Secret and is of the generation that ran. Paths in its scratchPaths are not scrubbed.
        """
        return view(self.raw, stderr_tail, output_limit, tool.raw if tool else None)


@dataclass(frozen=True)
class Tool:
    """A registered Tool. `raw` is the whole object."""

    raw: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.raw["metadata"]["name"])

    @property
    def description(self) -> str:
        return str(self.raw["spec"].get("description", ""))

    @property
    def has_sessions(self) -> bool:
        return self.raw["spec"].get("sessions") is not None

    @property
    def input_schema(self) -> Any:
        return self.raw["spec"].get("inputSchema")

    @property
    def output_schema(self) -> Any:
        return self.raw["spec"].get("outputSchema")
