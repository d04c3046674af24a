"""Chat completions from the endpoint that the user named, and from nowhere else."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import urllib3

from itemlake.errors import BadInput, SetupError

_PARALLEL_REQUESTS = 8
# In seconds. A model that reasons can take minutes to reply.
_TIMEOUT = urllib3.Timeout(connect=10, read=600)
# A redirect is not followed, since it would send the items somewhere that the user did not name.
_RETRIES = urllib3.Retry(
    3, redirect=False, allowed_methods=None, status_forcelist=(429, 500, 502, 503, 504), backoff_factor=0.5
)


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
        return urllib3.PoolManager(headers=headers, maxsize=_PARALLEL_REQUESTS, timeout=_TIMEOUT)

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
            hint = "Set ITEMLAKE_API_KEY." if reply.status in (401, 403) else "Check the URL and the model's name."
            raise SetupError(f"The endpoint gave status {reply.status} for {model!r}. {hint}")
        try:
            return str(reply.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise SetupError(f"The endpoint's reply for {model!r} is not a chat completion.") from None
