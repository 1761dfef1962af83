"""The answers of a busy server or a proxy, which a scripted one gives at will."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import pytest
import urllib3

import evenkeel
from evenkeel import connection


class Script:
    """Stands in for the network and the clock."""

    def __init__(self) -> None:
        self.answers: list[tuple[int, Any]] = []
        self.requests: list[tuple[bytes, dict[str, str]]] = []
        self.now = 0.0

    def request(self, method: str, url: str, body: Any, headers: dict[str, str]) -> urllib3.HTTPResponse:
        self.requests.append((body and body.read(), headers))
        status, content = self.answers.pop(0)
        media_type, text = (
            ("text/html", content) if isinstance(content, str) else ("application/json", json.dumps(content))
        )
        return urllib3.HTTPResponse(io.BytesIO(text.encode()), {"Content-Type": media_type, "Retry-After": "7"}, status)

    def monotonic(self) -> float:
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds


@pytest.fixture
def script(monkeypatch: pytest.MonkeyPatch) -> Script:
    script = Script()
    monkeypatch.setattr(urllib3.PoolManager, "request", script.request)
    monkeypatch.setattr(connection, "time", script)
    return script


def test_it_waits_as_long_as_asked_and_sends_the_same_again(script: Script, tmp_path: Path) -> None:
    script.answers = [(503, {"detail": "away"}), (429, {"detail": "busy"}), (200, {"added": 1})]
    (tmp_path / "turns").write_bytes(b"turns")
    assert evenkeel.Client().append_turns("chat", tmp_path / "turns") == {"added": 1}
    body, headers = script.requests[0]
    assert body == b"turns" and headers["Idempotency-Key"]
    assert script.requests == [(body, headers)] * 3
    assert 14 < script.now < 15


def test_it_gives_up_with_the_servers_message(script: Script) -> None:
    script.answers = [(503, {"detail": "the model can't be loaded"})] * 3
    with pytest.raises(evenkeel.Error, match="^the model can't be loaded$") as refusal:
        evenkeel.Client(wait=20).toxicity(["hello"])
    assert script.answers == []
    assert pickle.loads(pickle.dumps(refusal.value)).status == 503


def test_a_proxys_error_is_raised_at_once(script: Script) -> None:
    script.answers = [(502, "<h1>Bad Gateway</h1>")]
    with pytest.raises(evenkeel.Error, match="502.*Bad Gateway"):
        evenkeel.Client().models()


def test_no_batch_of_a_long_list_counts_as_live_chat(script: Script) -> None:
    script.answers = [(200, {"results": results, "signature": "s"}) for results in ([1, 2], [3], [4])]
    client = evenkeel.Client(batch_size=2)
    assert client.detox(["a", "b", "c"]).signature == "s"
    client.detox(["d"])
    assert [json.loads(body).get("priority") for body, _ in script.requests] == ["bulk", "bulk", None]
