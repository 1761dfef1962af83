"""Requests: errors, waiting while the server is busy, and batches."""

import io
import json
import logging
import random
import time
from typing import IO, Any, Self
from urllib.parse import urlencode

import urllib3

from evenkeel.inputs import encode, plain
from evenkeel.results import Json, Results

logger = logging.getLogger("evenkeel")


class Error(Exception):
    """A refusal, in the server's own words. `status` is None when there was no answer.

    `results` has those of the batches that were done before it.
    """

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.results: Results[Any] = Results()


class Connection:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8080",
        api_key: str | None = None,
        *,
        batch_size: int = 256,
        wait: float = 600,
        timeout: float = 3660,
    ) -> None:
        """`wait` is the seconds for which a request is tried again on 429 or 503, and `timeout` those for an answer."""
        if batch_size < 1:
            raise ValueError("batch_size should be at least 1")
        self.url = url.rstrip("/")
        self.api_key = api_key
        self.batch_size = batch_size
        self.wait = wait
        timeouts = urllib3.Timeout(connect=min(30, timeout), read=timeout)
        self._pool = urllib3.PoolManager(maxsize=16, retries=False, timeout=timeouts, blocksize=1 << 16)

    def close(self) -> None:
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        """Calls any route, with `body` as JSON. Gives the answer's JSON, or else its text, or None."""
        content = None if body is None else io.BytesIO(encode(plain(body)))
        return self._send(method, path, query, content, {"Content-Type": "application/json"})

    def _send(self, method: str, path: str, query: Json, body: IO[bytes] | None, headers: dict[str, str]) -> Any:
        """The body is a stream, so that the time limit is on a stall and not on sending all of it."""
        url = self.url + path + query_string(query)
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        if body is not None:
            headers["Content-Length"] = str(body.seek(0, io.SEEK_END))
        deadline, told = time.monotonic() + self.wait, False
        while True:
            if body is not None:
                body.seek(0)
            try:
                response = self._pool.request(method, url, body=body, headers=headers)
            except urllib3.exceptions.HTTPError as cause:
                raise Error(f"there is no answer from {self.url}: {cause}") from cause
            content = content_of(response)
            if response.status < 300:
                return content
            error = refusal(response.status, content)
            asked = response.headers.get("Retry-After", "")
            # The jitter keeps clients that were refused together from returning together.
            pause = (int(asked) if asked.isdecimal() else 1) + random.uniform(0.01, 0.25)
            if response.status not in (429, 503) or time.monotonic() + pause > deadline:
                raise error
            if response.status == 503 and not told:
                logger.warning("waiting for evenkeel: %s", error)
                told = True
            time.sleep(pause)

    def _batches(self, path: str, lists: dict[str, list[Any]], options: Json, answer: str = "results") -> Results[Any]:
        """Posts `lists`, which are of one length, in batches. A batch that is over the server's limits is halved."""
        count = max(map(len, lists.values()))
        results: Results[Any] = Results()
        size, options = min(self.batch_size, count), plain(options)
        while (start := len(results)) < count:
            body = {name: rows[start : start + size] for name, rows in lists.items()} | options
            if size < count and answer == "results":
                # A short last batch would otherwise count as live chat, and get its deadline.
                body.setdefault("priority", "bulk")
            try:
                response = self.request("POST", path, body)
            except Error as error:
                if error.status == 413 and size > 1:
                    size //= 2
                    continue
                if start > 0:
                    error.add_note(f"This batch starts at input {start}. The error's `results` has those before it.")
                error.results = results
                raise
            results.extend(response.pop(answer))
            results.responses.append(response)
        return results


def query_string(query: Json) -> str:
    """`from_` is `from`, and None is left out. A list is set apart by commas, but `segment` is repeated."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return text([f"{key}={item}" for key, item in value.items()])
        if isinstance(value, list):
            return ",".join(map(text, value))
        return value if isinstance(value, str) else json.dumps(value)

    pairs: list[tuple[str, str]] = []
    for name, value in plain(query).items():
        if name == "segment" and isinstance(value, dict):
            value = [{key: item} for key, item in value.items()]
        values = value if name == "segment" and isinstance(value, list) else [value]
        pairs += [(name.removesuffix("_"), text(item)) for item in values if item is not None]
    return f"?{urlencode(pairs)}" if pairs else ""


def content_of(response: urllib3.BaseHTTPResponse) -> Any:
    media_type = response.headers.get("Content-Type", "").partition(";")[0]
    if media_type in ("application/json", "application/problem+json"):
        return response.json()
    return None if response.status == 204 else response.data.decode(errors="replace")


def refusal(status: int, content: Any) -> Error:
    """An answer with no `detail` is a proxy's."""
    detail = content.get("detail") if isinstance(content, dict) else None
    return Error(detail or f"the server answered {status}: {str(content)[:200]}", status)
