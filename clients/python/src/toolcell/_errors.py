"""The ways in which a call can have no result."""


class ToolcellError(Exception):
    """The base of this package's exceptions. Its text is one line."""


class InvalidCall(ToolcellError, ValueError):
    """The call, or the session, cannot be sent as it is."""


class NotInstalled(ToolcellError):
    """The cluster has no Toolcell CRDs."""


class NoManager(ToolcellError):
    """No manager took the execution or the session up."""


class Deleted(ToolcellError):
    """The execution was deleted before it finished, or the session was deleted."""


class SessionEnded(ToolcellError):
    """The session could not start or has ended, for this `reason`. A call that meets an ended session is a result."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Unreachable(ToolcellError):
    """The API server gave no answer. Unless `sent` is false, it may have carried the request out."""

    def __init__(self, message: str, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class StoreUnreachable(Unreachable):
    """An upload or a download made no progress for the client's `retry_timeout`."""


class FileGone(ToolcellError):
    """A stored file went with its execution, or with the store's volume."""


class NotSaved(ToolcellError):
    """Output could not be written. `saved` names the files that were, and `failures` has the cause for each other.

    The name "" stands for files that the result does not list.
    """

    def __init__(
        self, message: str, saved: list[str] | None = None, failures: dict[str, Exception] | None = None
    ) -> None:
        super().__init__(message)
        self.saved, self.failures = saved or [], failures or {}


class APIError(ToolcellError):
    """The API server refused a request, with this HTTP `status` and Kubernetes `reason`."""

    def __init__(self, message: str, status: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


class Forbidden(APIError):
    """A role, a quota or an admission policy forbids the request."""


class UseDenied(Forbidden):
    """The namespace asks for the verb "use" on the Tool, which the client lacks. Only an administrator can grant it."""


def transient(error: BaseException) -> bool:
    """Say that the same request may work in a moment."""
    if isinstance(error, APIError):
        return error.status == 429 or error.status >= 500
    return isinstance(error, Unreachable)


def may_have_arrived(error: BaseException) -> bool:
    """Say that a request which failed, or was interrupted, could have been carried out."""
    if isinstance(error, APIError):
        return error.status >= 500
    if isinstance(error, Unreachable):
        return error.sent
    return not isinstance(error, ToolcellError)


def gone(error: BaseException) -> bool:
    return isinstance(error, APIError) and error.status == 404


def prepend(error: ToolcellError, text: str) -> None:
    """Say what was being done, and keep the error's type."""
    error.args = (f"{text}: {error}",)


def append(error: BaseException, text: str) -> None:
    """Add to an error, and keep its type."""
    if isinstance(error, ToolcellError):
        error.args = (f"{error}; {text}",)
    else:
        error.add_note(text)
