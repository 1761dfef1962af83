"""The benchmarks' own arithmetic and load generator."""

import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import load
from harness.report import Figure, markdown


class EchoStatus(BaseHTTPRequestHandler):
    """Answers with the status that the body holds, or hangs up for 0."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        status = int(self.rfile.read(int(self.headers["Content-Length"])))
        self.close_connection = not status
        if status:
            self.send_response_only(status)
            self.send_header("Content-Length", "0")
            self.end_headers()


@pytest.fixture
def port() -> Iterator[int]:
    with ThreadingHTTPServer(("127.0.0.1", 0), EchoStatus) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def test_only_successes_count_towards_throughput(port: int) -> None:
    outcome = load.clients(port, "/", [200, 429, 0], 3, 0.3)
    assert set(outcome.statuses) == {200, 429, load.NO_RESPONSE}
    assert outcome.answered_in_time <= len(outcome.latencies) == outcome.statuses[200]


def test_a_response_is_counted_only_once_it_is_whole() -> None:
    response = b"HTTP/1.1 429 Too Many Requests\r\ncontent-length: 12\r\n\r\n0123456789ab"
    assert [load.status_if_whole(response[:end]) for end in range(len(response))] == [None] * len(response)
    assert load.status_if_whole(response) == 429


def test_the_ratio_is_against_the_best_peer_in_either_direction() -> None:
    peers = {"a": 100.0, "b": 400.0}
    assert Figure("batched", 800, "texts/s", peers).ratio == 2
    assert Figure("lone", 25, "ms", peers).ratio == 4
    assert markdown([Figure("lone", 25, "ms", peers)]).endswith("| lone | 25 ms | 4.00 | a 100, b 400 |")
