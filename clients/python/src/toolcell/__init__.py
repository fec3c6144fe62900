"""Run tool calls through Toolcell.

A tool that failed, and a call that was refused, are results. An exception means that there is no result to read.
"""

from ._async_client import AsyncClient
from ._call import Call
from ._cell import CellError, Display
from ._client import Client
from ._errors import (
    APIError,
    Deleted,
    FileGone,
    Forbidden,
    InvalidCall,
    NoManager,
    NotInstalled,
    NotSaved,
    SessionEnded,
    StoreUnreachable,
    ToolcellError,
    Unreachable,
    UseDenied,
)
from ._files import OutputFile
from ._output import Output
from ._result import AsyncFiles, Result, Tool
from ._session import AsyncSession, Session
from ._session_spec import SessionOptions
from ._view import DisplayView, View

__all__ = [
    "APIError",
    "AsyncClient",
    "AsyncFiles",
    "AsyncSession",
    "Call",
    "CellError",
    "Client",
    "Deleted",
    "Display",
    "DisplayView",
    "FileGone",
    "Forbidden",
    "InvalidCall",
    "NoManager",
    "NotInstalled",
    "NotSaved",
    "Output",
    "OutputFile",
    "Result",
    "Session",
    "SessionEnded",
    "SessionOptions",
    "StoreUnreachable",
    "Tool",
    "ToolcellError",
    "Unreachable",
    "UseDenied",
    "View",
]
