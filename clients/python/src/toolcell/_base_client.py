"""What Client and AsyncClient are made of."""

from ._access import usable
from ._api import API
from ._executions import Executions
from ._result import Tool
from ._runtime import Runtime
from ._sessions import Sessions
from ._store import Store


class BaseClient:
    def __init__(self, runtime: Runtime, manager_timeout: float, retry_timeout: float, progress: bool) -> None:
        self._api = API(runtime, manager_timeout, retry_timeout)
        self._executions = Executions(self._api, Store(self._api, progress))
        self._sessions = Sessions(self._api, self._executions)

    @property
    def namespace(self) -> str:
        return self._api.runtime.cluster.namespace

    @property
    def manager_timeout(self) -> float:
        """The seconds to wait for a manager to take an execution or a session up."""
        return self._api.manager_timeout

    @manager_timeout.setter
    def manager_timeout(self, seconds: float) -> None:
        self._api.manager_timeout = seconds

    @property
    def retry_timeout(self) -> float:
        """The seconds for which a failed request, or a transfer that makes no progress, is repeated."""
        return self._api.retry_timeout

    @retry_timeout.setter
    def retry_timeout(self, seconds: float) -> None:
        self._api.retry_timeout = seconds

    async def _tools(self) -> list[Tool]:
        return [Tool(item) for item in await usable(self._api, await self._api.items("tools"))]

    async def _close(self) -> None:
        self._executions.close_watches()
        await self._api.runtime.close()
