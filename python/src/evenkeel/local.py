"""A server that lives as long as this Python process, for a notebook or a script."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from evenkeel.client import Client
from evenkeel.connection import Error

# Runs the server until its own input ends. That also happens when Python is killed, as a notebook's kernel often is.
SUPERVISOR = """
import os, subprocess, sys, threading
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
threading.Thread(target=lambda: (os.read(0, 1), server.terminate()), daemon=True).start()
sys.exit(server.wait())
"""
START_SECONDS = 120


class LocalServer(Client):
    """A client that owns its server. `close`, the end of a `with` block or Python's exit stops the server."""

    def __init__(self, command: list[str], port: int, api_key: str) -> None:
        super().__init__(f"http://127.0.0.1:{port}", api_key)
        descriptor, name = tempfile.mkstemp(prefix="evenkeel-", suffix=".log")
        self.log_file = Path(name)
        with os.fdopen(descriptor, "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-c", SUPERVISOR, *command, f"--listen=127.0.0.1:{port}"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={"EVENKEEL_LOG_FORMAT": "text", **os.environ, "EVENKEEL_API_KEY": api_key},
                # Interrupting a notebook's cell signals its whole process group.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._stop = weakref.finalize(self, stop, self._process, self.log_file, os.getpid())
        try:
            self._wait_until_it_answers()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        super().close()
        self._stop()

    def _wait_until_it_answers(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        with Client(self.url, self.api_key, wait=0, timeout=5) as probe:
            while self._process.poll() is None and time.monotonic() < deadline:
                with suppress(Error):
                    probe.models()
                    return
                time.sleep(0.05)
        raise Error(f"the server did not start:\n{self.log_file.read_text('utf-8', 'replace').strip()}")


def serve(
    *, port: int = 0, api_key: str | None = None, binary: str | os.PathLike[str] | None = None, **settings: Any
) -> LocalServer:
    """Starts a server on this machine, and gives its client. A call waits for its models to load.

    `settings` are the flags of `evenkeel serve`, as in `enable=["toxicity"], models_dir="models", offline=True`.
    The port is a free one and the key a random one, unless they are given.
    """
    if port == 0:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
    command = [os.fspath(binary or installed_binary()), "serve", *flags(settings)]
    return LocalServer(command, port, api_key or secrets.token_hex(16))


def installed_binary() -> str:
    """A notebook's PATH often lacks its own environment, so that is searched first."""
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), *os.get_exec_path()]
    if found := shutil.which("evenkeel", path=os.pathsep.join(folders)):
        return found
    raise Error("the evenkeel command is not installed beside this Python or on the PATH; give its path as `binary`")


def flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={item}" for key, item in value.items())
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def stop(process: subprocess.Popen[bytes], log_file: Path, owner: int) -> None:
    # A forked child shares the server with its parent. It also holds the pipe open, hence the byte.
    if os.getpid() == owner:
        process.communicate(b"\n")
        log_file.unlink(missing_ok=True)
