"""Copies files into and out of a session, with calls that do nothing else."""

import os
import posixpath
import re
from pathlib import Path

from ._api import API
from ._blocks import LocalPath
from ._call import Call
from ._errors import InvalidCall, SessionEnded, ToolcellError, prepend
from ._executions import Executions
from ._inputs import TOP_FOLDER
from ._result import Result
from ._session_state import SessionState

# Does nothing, in any image.
_EMPTY_COMMAND = ("/.toolcell/runner", "true")
_SCRATCH_FOLDERS = ("/work", "/tmp", "/dev/shm")


class SessionFiles:
    def __init__(self, api: API, executions: Executions) -> None:
        self._api, self._executions = api, executions

    async def upload(self, session: SessionState, local: LocalPath, remote: LocalPath | None) -> None:
        source = Path(_text("local path", local))
        remote = os.path.basename(os.path.abspath(source)) if remote is None else _text("path in the session", remote)
        folder, name = await self._locate(session, remote)
        if (name == TOP_FOLDER or remote.endswith("/")) and not await self._api.runtime.offload(source.is_dir):
            name = posixpath.normpath(posixpath.join(name, source.name))
        result = await self._run(session, {"working_dir": folder, "files": {name: source}, "outputs": []})
        await self._executions.discard(result.name)

    async def download(self, session: SessionState, remote: LocalPath, local: LocalPath | None) -> None:
        remote = _text("path in the session", remote)
        folder, name = await self._locate(session, remote)
        target = posixpath.basename(name) if local is None else _text("local path", local)
        outputs = ["**"] if name == TOP_FOLDER else [_literal_pattern(name), _literal_pattern(name) + "/**"]
        result = await self._run(session, {"working_dir": folder, "outputs": outputs})
        try:
            if name in result.files:
                await self._api.runtime.offload(lambda: result.save_file(name, target))
            elif result.files or result.files_omitted:
                await self._api.runtime.offload(lambda: result.save_files(target, below=name))
            else:
                raise ToolcellError(f"session {session.name} has no regular file at or below {remote}")
        finally:
            # That frees its room in the store. The session still has the files.
            await self._executions.discard(result.name)

    async def _run(self, session: SessionState, call: Call) -> Result:
        result = await self._executions.run(session.tool, call | {"command": _EMPTY_COMMAND}, session.raw)
        if result.succeeded:
            return result
        message = f"the files were not copied: {result.reason}: {result.message}"
        raise SessionEnded(message, result.reason) if result.session_ended else ToolcellError(message)

    async def _locate(self, session: SessionState, remote: str) -> tuple[str, str]:
        """Split a path in the session into a working directory that exists, and a name below it."""
        if session.keep == "Nothing":
            raise InvalidCall(
                f"session {session.name} keeps nothing between calls, "
                "so give the files to the call that needs them, and take its own outputs"
            )
        # normpath keeps two leading slashes.
        clean = posixpath.normpath(re.sub("^/+", "/", remote))
        if f"{clean}/".startswith("../"):
            raise InvalidCall(f"{remote} leads out of /work; give an absolute path")
        if not clean.startswith("/"):
            return "", clean
        scratch = list(_SCRATCH_FOLDERS)
        if not any(_holds(folder, clean) for folder in scratch):
            try:
                tool = await self._api.get("tools", session.tool)
            except ToolcellError as error:
                prepend(error, f"looking for {remote} among the Tool's scratchPaths")
                raise
            scratch += tool["spec"].get("sandbox", {}).get("scratchPaths", ())
        for folder in scratch:
            if _holds(folder, clean):
                return folder, posixpath.relpath(clean, folder)
        raise InvalidCall(f"{remote} is in none of the session's scratch folders: {', '.join(scratch)}")


def _holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _text(what: str, path: LocalPath) -> str:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str):
        raise InvalidCall(f"the {what} must be a string or a pathlib.Path, not {type(path).__name__}")
    if not text or "\0" in text:
        raise InvalidCall(f"the {what} is empty or has a NUL; use '.' for the working directory")
    return text


def _literal_pattern(name: str) -> str:
    """Return a pattern of `outputs` for one name."""
    pattern = re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", name)
    # The manager takes two opening braces at most, even escaped ones. This class lacks every other character.
    return pattern.replace("\\{", "[^\x01-z|-\U0010ffff]") if name.count("{") > 2 else pattern
