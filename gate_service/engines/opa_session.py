"""The HTTP session that opa-python-client uses for an OPA on plain HTTP, which is a neighbour."""

import json as json_module
from collections.abc import Mapping
from typing import Any

import requests
import urllib3

_IDLE_CONNECTIONS = 32


class NeighbourSession(requests.Session):
    """It never goes through the environment's proxy.

    A query goes straight to urllib3. Preparing cookies, hooks and redirects takes requests longer than OPA takes to
    judge a small run.
    """

    def __init__(self, address: str, headers: Mapping[str, Any]) -> None:
        super().__init__()
        self.trust_env = False
        self.headers.update(headers)
        self._address = address
        self._pool = urllib3.connection_from_url(address, maxsize=_IDLE_CONNECTIONS, retries=False)
        self._query_headers = {"Content-Type": "application/json"} | {
            name: value for name, value in headers.items() if name == "Authorization"
        }

    def post(self, url: Any, data: Any = None, json: Any = None, **options: Any) -> requests.Response:
        path, body = url.removeprefix(self._address), json_module.dumps(json).encode()
        try:
            answer = self._pool.urlopen("POST", path, body, self._query_headers, timeout=options["timeout"])
        except urllib3.exceptions.HTTPError as error:
            raise requests.ConnectionError(error) from None
        response = requests.Response()
        response.status_code, response._content, response.encoding = answer.status, answer.data, "utf-8"
        return response

    def close(self) -> None:
        self._pool.close()
        super().close()
