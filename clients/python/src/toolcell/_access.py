"""Which Tools a client may use."""

from ._api import API, EXECUTION, Object
from ._call import execution
from ._errors import ToolcellError, UseDenied

_PARALLEL_REVIEWS = 8


async def usable(api: API, tools: list[Object]) -> list[Object]:
    """Leave out those that admission is known to refuse. In doubt keep one, whose call then says what is wrong."""
    if not tools or not await _lacks_use(api, ""):
        return tools
    names, lacking = [tool["metadata"]["name"] for tool in tools], set()

    async def review(share: list[str]) -> bool:
        lacking.update([name for name in share if await _lacks_use(api, name)])
        return False

    workers = min(len(names), _PARALLEL_REVIEWS)
    await api.runtime.together([review(names[first::workers]) for first in range(workers)])
    if not lacking or not await _refused_for_use(api, min(lacking)):
        return tools
    return [tool for tool in tools if tool["metadata"]["name"] not in lacking]


async def _lacks_use(api: API, tool: str) -> bool:
    """Say that the API server denies the verb on a Tool, or for "" on all Tools."""
    namespace = api.runtime.cluster.namespace
    asked = {"namespace": namespace, "verb": "use", "group": "toolcell.dev", "resource": "tools", "name": tool}
    try:
        status = await api.review("authorization.k8s.io/v1", "SelfSubjectAccessReview", {"resourceAttributes": asked})
    except ToolcellError:
        return False
    return status.get("allowed") is False


async def _refused_for_use(api: API, tool: str) -> bool:
    """Tell by a dry run whether the namespace asks for the verb, since a caller may not read its labels.

    A viewer is refused before admission, and so keeps the whole list.
    """
    try:
        await api.dry_run(EXECUTION.resource, execution(tool, {}, None))
    except ToolcellError as error:
        return isinstance(error, UseDenied)
    return False
