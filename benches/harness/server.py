"""A server of our own, on a free port and with an empty database."""

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO, Self

import psutil


class Server:
    def __init__(self, binary: Path, *flags: str, key: str | None = None) -> None:
        self.command = [str(binary), "serve", *flags, *(["--api-key", key] if key else [])]
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __enter__(self) -> Self:
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name, "log")
        settings = {"EVENKEEL_LISTEN": "127.0.0.1:0", "EVENKEEL_DATABASE": f"sqlite://{self.folder.name}/bench.db"}
        start = time.perf_counter()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, env=os.environ | settings, stderr=log)
        try:
            self.port = self._wait_for_port()
            self.url = f"http://127.0.0.1:{self.port}"
            self.connection = http.client.HTTPConnection("127.0.0.1", self.port, blocksize=1 << 20)
            self._wait_for_models()
        except BaseException:
            self.__exit__()
            raise
        self.startup_seconds = time.perf_counter() - start
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def _wait_for_port(self) -> int:
        while not (found := re.search(r"listening on http://[\d.]+:(\d+)\D", self.log.read_text())):
            if self.process.poll() is not None:
                raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")
            time.sleep(0.002)
        return int(found[1])

    def _wait_for_models(self) -> None:
        while self.send("GET", "/ready")[0] != 200:
            if failed := [model for model in self.get("/v1/models")["models"] if model["state"] == "failed"]:
                raise RuntimeError(f"a model can't be loaded: {failed}")
            time.sleep(0.02)

    def send(self, method: str, path: str, body: bytes | BinaryIO | None = None) -> tuple[int, bytes]:
        """One request on a kept connection, from one thread at a time."""
        # The server closes a connection that has been idle, as this one is while a peer is timed.
        if time.monotonic() - getattr(self, "last_used", 0) > 5:
            self.connection.close()
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        self.last_used = time.monotonic()
        return response.status, content

    def call(self, method: str, path: str, body: bytes | BinaryIO | None = None) -> Any:
        """`send`, which must succeed, with the response's JSON parsed."""
        status, content = self.send(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path} answered {status}: {content.decode()}")
        return json.loads(content or "null")

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def post(self, path: str, body: object) -> Any:
        return self.call("POST", path, json.dumps(body, ensure_ascii=False).encode())

    def resident_mb(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6
