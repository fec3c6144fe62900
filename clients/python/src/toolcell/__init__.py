"""Run tool calls through Toolcell.

A tool that failed, and a call that was refused, are results. An exception means that there is no result to read.
"""

from ._call import Call
from ._cell import CellError, Display
from ._client import Client
from ._errors import APIError, Deleted, Forbidden, InvalidCall, NoManager, NotInstalled, ToolcellError, Unreachable
from ._files import OutputFile
from ._result import Result, Tool
from ._view import DisplayView, View

__all__ = [
    "APIError",
    "Call",
    "CellError",
    "Client",
    "Deleted",
    "Display",
    "DisplayView",
    "Forbidden",
    "InvalidCall",
    "NoManager",
    "NotInstalled",
    "OutputFile",
    "Result",
    "Tool",
    "ToolcellError",
    "Unreachable",
    "View",
]
