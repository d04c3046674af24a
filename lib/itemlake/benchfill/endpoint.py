"""Chat completions from the endpoint that the user named, and from nowhere else."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from itemlake.errors import BadInput, SetupError

_PARALLEL_REQUESTS = 8
# In seconds. A model that reasons can take minutes to reply.
_TIMEOUT = urllib3.Timeout(connect=10, read=600)
# A redirect is not followed, since it would send the items somewhere that the user did not name.
# The waits double, unless the endpoint's Retry-After header names one.
_RETRIES = urllib3.Retry(
    total=8,
    connect=2,
    read=2,
    other=2,
    redirect=False,
    allowed_methods=None,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    raise_on_status=False,
)
_QUOTED_LETTERS = 300


@dataclass(frozen=True)
class Request:
    # By its name at the endpoint.
    model: str
    prompt: str


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise BadInput("The endpoint should be a URL such as http://127.0.0.1:8000/v1.")

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        settings: dict[str, Any] = {"headers": headers, "maxsize": _PARALLEL_REQUESTS, "timeout": _TIMEOUT}
        address = urlsplit(self.url)
        proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        if proxy is None:
            return urllib3.PoolManager(**settings)
        login = urllib3.util.parse_url(proxy).auth
        proxy_headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
        return urllib3.ProxyManager(proxy, proxy_headers=proxy_headers, **settings)

    def ask_all(self, requests: Sequence[Request]) -> list[str]:
        """Several at a time. The replies are in the order of the requests."""
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as threads:
            return list(threads.map(lambda request: self.ask(request.model, request.prompt), requests))

    def ask(self, model: str, prompt: str) -> str:
        body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        address = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        try:
            reply = self._pool.request("POST", address, json=body, retries=_RETRIES, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise SetupError(f"The endpoint did not answer for {model!r}: {getattr(error, 'reason', error)}.") from None
        if reply.status != 200:
            raise SetupError(f"The endpoint gave status {reply.status} for {model!r}. {self._advice(reply)}")
        try:
            return _text_of(reply.json()["choices"][0]["message"].get("content"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SetupError(f"The endpoint's reply for {model!r} is not a chat completion.") from None

    def _advice(self, refusal: urllib3.BaseHTTPResponse) -> str:
        # These replies may quote a part of the key.
        if refusal.status in (401, 403):
            return "Set ITEMLAKE_API_KEY."
        said = " ".join(refusal.data.decode(errors="replace").split())
        if self.key:
            said = said.replace(self.key, "…")
        return f"It said: {said[:_QUOTED_LETTERS]}" if said else "Check the URL and the model's name."


def _text_of(content: str | list[dict[str, Any]] | None) -> str:
    """A refusal has no content. A list has parts of several types, such as reasoning and text."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""
