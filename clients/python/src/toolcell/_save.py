"""Writes the files and the streams of an execution to local paths."""

import os
import posixpath
from collections.abc import Callable
from contextlib import closing
from functools import partial

from . import _advice
from ._blocks import LocalPath, Spool
from ._contents import Content, Contents
from ._destination import path_below, replacing
from ._errors import NotSaved, StoreUnreachable, ToolcellError
from ._files import files_missing
from ._progress import Advance
from ._store import PARALLEL_TRANSFERS
from ._threads import for_each

# How many failures the error's one line names.
_FAILURES_SHOWN = 3


def local_path(path: LocalPath) -> str:
    text = os.fspath(path)
    if not text or "\0" in text:
        raise ToolcellError(f"{text!r} is no local path; use '.' for the current folder")
    return text


def save_file(contents: Contents, name: str, path: LocalPath) -> None:
    target = local_path(path)
    try:
        with contents.file(name) as content:
            _save(contents, content, _target(target, posixpath.basename(name)))
    except OSError as error:
        raise _not_saved([], {name: error}) from error


def save_stream(contents: Contents, stream: str, path: LocalPath) -> None:
    try:
        _save(contents, contents.stream(stream), _target(local_path(path), stream))
    except OSError as error:
        raise _not_saved([], {stream: error}) from error


def save_files(contents: Contents, folder: LocalPath, below: str) -> list[str]:
    contents.require_finished("list of files")
    below = posixpath.normpath(below)
    saver = _FolderSaver(contents, os.path.realpath(local_path(folder)), "" if below == "." else below + "/")
    saver.save()
    if saver.failures:
        raise _not_saved(sorted(saver.saved), saver.failures)
    if below != "." and not saver.saved:
        raise ToolcellError(f"execution {contents.name} has no file below {below!r}")
    return sorted(saver.saved)


def _target(path: str, base: str) -> str:
    """A file keeps its own name if the path is a folder, or ends in a slash."""
    if os.path.isdir(path) or not os.path.basename(path):
        return path_below(os.path.realpath(path), base)
    return path


def _save(contents: Contents, content: Content, path: str) -> None:
    with contents.progress(content.download_bytes) as advance, replacing(path, content.executable) as file:
        content.copy(file.write, advance)


def _not_saved(saved: list[str], failures: dict[str, Exception]) -> NotSaved:
    lines = [
        f"{name!r} is not saved: {failures[name]}" if name else f"the files that are not listed: {failures[name]}"
        for name in sorted(failures)[:_FAILURES_SHOWN]
    ]
    if len(failures) > len(lines):
        lines.append(f"{len(failures) - len(lines)} more are not saved")
    return NotSaved("; ".join(lines), saved, failures)


class _FolderSaver:
    """Saves what it can of the files whose names have a prefix, without that prefix."""

    def __init__(self, contents: Contents, folder: str, prefix: str) -> None:
        self._contents, self._folder, self._prefix = contents, folder, prefix
        self._store_down: StoreUnreachable | None = None
        self.saved: list[str] = []
        self.failures: dict[str, Exception] = {}

    def save(self) -> None:
        try:
            os.makedirs(self._folder, exist_ok=True)
        except OSError as error:
            raise NotSaved(f"no file is saved: {error}") from error
        status = self._contents.status
        listed = [entry for entry in status.get("files", ()) if entry["name"].startswith(self._prefix)]
        unlisted = status.get("unlistedFiles")
        total = sum(entry["size"] for entry in listed if entry.get("url")) + (unlisted["size"] if unlisted else 0)
        with self._contents.progress(total) as advance:
            for_each(
                listed,
                lambda entry: self._save_one(entry["name"], partial(self._contents.listed, entry), advance),
                PARALLEL_TRANSFERS,
            )
            if unlisted:
                self._save_unlisted(advance)
        if missing := files_missing(status):
            self.failures.setdefault("", ToolcellError(f"{missing} are not in the result; {_advice.FOR_MISSING_FILES}"))

    def _save_unlisted(self, advance: Advance) -> None:
        if self._store_down:
            self.failures[""] = self._store_down
            return
        # The archive waits beside its files, since the temporary folder may be in memory.
        with closing(Spool(self._folder)) as archive:
            try:
                found = self._contents.unlisted(archive, advance)
            except (ToolcellError, OSError) as error:
                self.failures[""] = error
                return
            for name in found:
                if name.startswith(self._prefix):
                    self._save_one(name, partial(found.__getitem__, name), advance)

    def _save_one(self, name: str, find: Callable[[], Content], advance: Advance) -> None:
        name = name.removeprefix(self._prefix)
        try:
            content = find()
            # Without this, each of a thousand files would wait for a store that is down.
            if content.download_bytes and self._store_down:
                raise self._store_down
            with replacing(path_below(self._folder, name), content.executable) as file:
                content.copy(file.write, advance)
        except (ToolcellError, OSError, UnicodeEncodeError) as error:
            self.failures[name] = error
            if isinstance(error, StoreUnreachable):
                self._store_down = error
        else:
            self.saved.append(name)
