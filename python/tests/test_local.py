import importlib.metadata
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evenkeel
from evenkeel.local import installed_binary


def test_the_wheel_holds_the_binary_of_its_own_version() -> None:
    assert Path(installed_binary()).parent == Path(sys.executable).parent
    printed = subprocess.check_output([installed_binary(), "--version"], text=True)
    assert printed.split()[1] == importlib.metadata.version("evenkeel")


def test_the_server_needs_its_key_and_stops_with_its_block(tmp_path: Path) -> None:
    with evenkeel.serve(enable=["bias"], database=f"sqlite://{tmp_path / 'test.db'}") as client:
        assert client.logs() == []
        with pytest.raises(evenkeel.Error, match="needs a key"):
            evenkeel.Client(client.url).logs()
    with pytest.raises(evenkeel.Error, match="no answer from") as refusal:
        client.health()
    assert refusal.value.status is None
    assert not client.log_file.exists()


def test_a_wrong_setting_gives_the_servers_message() -> None:
    with pytest.raises(evenkeel.Error, match="invalid value 'colours'"):
        evenkeel.serve(enable=["colours"])


def test_the_server_stops_when_python_is_killed(tmp_path: Path) -> None:
    program = """
import evenkeel, sys
client = evenkeel.serve(enable="bias", database=sys.argv[1])
print(client.url, client.log_file, sep="\\n", flush=True)
input()
"""
    command = [sys.executable, "-c", program, f"sqlite://{tmp_path / 'test.db'}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as python:
        assert python.stdout
        client, log_file = evenkeel.Client(python.stdout.readline().strip()), Path(python.stdout.readline().strip())
        client.health()
        python.kill()
    with pytest.raises(evenkeel.Error, match="no answer from"):
        for _ in range(600):
            client.health()
            time.sleep(0.1)
    log_file.unlink()
