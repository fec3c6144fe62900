"""Typed readings of the API's objects."""

import copy
import json
from dataclasses import dataclass
from typing import Any

from . import _advice, _save
from ._blocks import LocalPath
from ._cell import CellError, Display, cell_error, displays
from ._contents import Contents
from ._errors import ToolcellError
from ._files import OutputFile, output_files
from ._runtime_asyncio import offload
from ._status import HasStatus
from ._store import Store
from ._view import View, exact, view


@dataclass(frozen=True, repr=False)
class Result(HasStatus):
    """An execution. `raw` is the whole object, as the API server sent it.

    The methods that fetch or save output block, whichever client made the result. `aio` has them for asyncio.
    """

    raw: dict[str, Any]

    def __getstate__(self) -> dict[str, Any]:
        # A pickle takes no connections and no credentials with it.
        return {name: value for name, value in vars(self).items() if name != "_store"}

    def __copy__(self) -> "Result":
        return self._with(vars(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Result":
        return self._with(vars(self) | copy.deepcopy(self.__getstate__(), memo))

    def _with(self, attributes: dict[str, Any]) -> "Result":
        twin = object.__new__(type(self))
        vars(twin).update(attributes)
        return twin

    @property
    def _contents(self) -> Contents:
        return Contents(self.raw, vars(self).get("_store"))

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
        """The output files, each with its size, its executable bit and, if it fitted in the result, its content."""
        return output_files(self.status)

    @property
    def files_omitted(self) -> int:
        """How many output files are not listed."""
        return int(self.status.get("filesOmitted", 0))

    @property
    def has_stored_output(self) -> bool:
        """Whether a file or a whole stream is in the store, and goes when the execution is deleted."""
        if any(self.status.get(field) for field in ("stdoutURL", "stderrURL", "unlistedFiles")):
            return True
        return any(file.get("url") for file in self.status.get("files", ()))

    @property
    def aio(self) -> "AsyncFiles":
        """The methods that fetch or save output, to be awaited."""
        return AsyncFiles(self)

    def file(self, name: str) -> bytes:
        """Return the content of an output file of any size, listed or not. `save_file` does not hold it in memory."""
        try:
            return self._contents.read_file(name)
        except OSError as error:
            raise ToolcellError(f"{name!r} cannot be read: {error}") from error

    def save_file(self, name: str, path: LocalPath) -> None:
        """Write an output file to a path or into a folder, with its executable bit. It is named once it is whole."""
        _save.save_file(self._contents, name, path)

    def save_files(self, folder: LocalPath, *, below: str = ".") -> list[str]:
        """Write all output files, or those `below` one of their folders, into a local folder. Return their names there.

        No name or link leads out of the folder. If some cannot be saved, save the others and raise NotSaved.
        """
        return _save.save_files(self._contents, folder, below)

    def whole_stdout(self) -> bytes:
        """Return all of stdout, even if the result holds only its ends."""
        return self._contents.read_stream("stdout")

    def whole_stderr(self) -> bytes:
        """Return all of stderr, even if the result holds only its ends."""
        return self._contents.read_stream("stderr")

    def save_stdout(self, path: LocalPath) -> None:
        """Write all of stdout, as `save_file` does a file."""
        _save.save_stream(self._contents, "stdout", path)

    def save_stderr(self, path: LocalPath) -> None:
        """Write all of stderr, as `save_file` does a file."""
        _save.save_stream(self._contents, "stderr", path)

    def json(self) -> Any:
        """Read the whole stdout of a tool that succeeded as JSON."""
        if not self.succeeded:
            raise ToolcellError(f"execution {self.name} has no answer: {self.reason}: {self.message}")
        return json.loads(self.whole_stdout())

    def view(self, *, stderr_tail: int = 0, output_limit: int | None = None, tool: "Tool | None" = None) -> View:
        """Return the result for a model, with at most so many bytes of scrubbed stderr, and of stdout and each display.

        It has no stderr if the receipt says that the run had a Secret. Given the `tool` that was called, it also has
        none from a Function that succeeded. If the receipt is an older manager's and does not say, it then has stderr
        only if that Tool has no Secret and is of the generation that ran. Paths in its scratchPaths are not scrubbed.
        """
        return view(self.raw, stderr_tail, output_limit, tool.raw if tool else None)


def fetching_result(raw: dict[str, Any], store: Store) -> Result:
    """Return a result that can fetch its stored output."""
    result = Result(raw)
    if result.has_stored_output:
        # Not a field, which comparisons and dataclasses.asdict would see.
        vars(result)["_store"] = store
    return result


class AsyncFiles:
    """A result's methods of the same names, off the event loop. Cancelling one leaves no half-written file."""

    def __init__(self, result: Result) -> None:
        self._result = result

    async def file(self, name: str) -> bytes:
        return await offload(lambda: self._result.file(name))

    async def save_file(self, name: str, path: LocalPath) -> None:
        await offload(lambda: self._result.save_file(name, path))

    async def save_files(self, folder: LocalPath, *, below: str = ".") -> list[str]:
        return await offload(lambda: self._result.save_files(folder, below=below))

    async def whole_stdout(self) -> bytes:
        return await offload(self._result.whole_stdout)

    async def whole_stderr(self) -> bytes:
        return await offload(self._result.whole_stderr)

    async def save_stdout(self, path: LocalPath) -> None:
        await offload(lambda: self._result.save_stdout(path))

    async def save_stderr(self, path: LocalPath) -> None:
        await offload(lambda: self._result.save_stderr(path))

    async def json(self) -> Any:
        return await offload(self._result.json)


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
    def description_for_model(self) -> str:
        """The description, and which URLs and methods the Tool's routes open."""
        lines = [
            f"- {', '.join(route['methods'])} {route['url']}"
            + (" (authenticated for you, so it needs no token)" if route.get("authenticated") else "")
            for route in (self.raw.get("status") or {}).get("routes", ())
        ]
        if not lines:
            return self.description
        opening = "It can send HTTP requests with these methods to these URLs, and to the paths below them:"
        return "\n".join([self.description, "", opening, *lines]).strip()

    @property
    def has_sessions(self) -> bool:
        return self.raw["spec"].get("sessions") is not None

    @property
    def input_schema(self) -> Any:
        return self.raw["spec"].get("inputSchema")

    @property
    def output_schema(self) -> Any:
        return self.raw["spec"].get("outputSchema")
