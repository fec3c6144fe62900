"""Where the API server is, and how to be let in. The kubernetes library finds both."""

import os
import ssl
from pathlib import Path
from typing import Any

import urllib3
from kubernetes import client, config

from ._errors import ToolcellError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Cluster:
    """Making one reads files, and can run a credential plugin. So can `credentials`."""

    def __init__(self, namespace: str | None, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> None:
        settings, default = _load(os.fspath(kubeconfig) if kubeconfig else None, context)
        settings.connection_pool_maxsize = 256
        # Release 35 of the library reads these variables, and then forgets them.
        settings.no_proxy = settings.no_proxy or os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        self._settings, self._client = settings, client.ApiClient(settings)
        self.namespace = namespace or default
        self.host: str = settings.host
        self.server_name: str | None = settings.tls_server_name
        # The library's call_api differs from one release to the next, and its connections do not.
        self.connections: urllib3.PoolManager = self._client.rest_client.pool_manager
        self.proxy: str | None = settings.proxy if isinstance(self.connections, urllib3.ProxyManager) else None

    def credentials(self) -> dict[str, str]:
        """Return the headers that authenticate a request, with a token that is renewed when it is due."""
        return {auth["key"]: auth["value"] for auth in self._settings.auth_settings().values() if auth["value"]}

    def tls(self) -> ssl.SSLContext:
        """Return the TLS settings of `connections`, for another HTTP library."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if not self._settings.verify_ssl:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            elif authorities := self.connections.connection_pool_kw.get("ca_certs"):
                context.load_verify_locations(authorities)
            else:
                context.load_default_certs()
            if self._settings.cert_file:
                context.load_cert_chain(self._settings.cert_file, self._settings.key_file)
        except OSError as error:
            raise ToolcellError(f"the certificates for {self.host} cannot be read: {error}") from None
        return context

    def close(self) -> None:
        self.connections.clear()
        self._client.close()


def _load(kubeconfig: str | None, context: str | None) -> tuple[Any, str]:
    settings = client.Configuration()
    paths = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    found = any(Path(path).expanduser().is_file() for path in paths.split(os.pathsep))
    try:
        if not (found or kubeconfig or context) and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
            return settings, _POD_NAMESPACE.read_text().strip()
        config.load_kube_config(paths, context, settings)
        # Not list_kube_config_contexts, which needs a current context even when another is named.
        merged = config.kube_config.KubeConfigMerger(paths).config
        chosen = config.kube_config.KubeConfigLoader(merged, active_context=context).current_context
    except (config.ConfigException, OSError) as error:
        raise ToolcellError(f"no cluster to use ({error}); set KUBECONFIG, or run in a Pod with a token") from None
    return settings, chosen["context"].get("namespace") or "default"
