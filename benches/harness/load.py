"""A load generator that costs little, since it shares the cores with the server: one thread, prebuilt requests."""

import itertools
import json
import math
import re
import selectors
import socket
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

CONTENT_LENGTH = re.compile(rb"content-length: (\d+)\r\n", re.IGNORECASE)
# How long the requests still in flight at the end are waited for.
GRACE_SECONDS = 30
# Waking more often than this would take the cores from the server.
TICK_SECONDS = 0.002
# The status that is counted for a request that gets no response.
NO_RESPONSE = 0


@dataclass
class Outcome:
    seconds: float
    statuses: Counter[int] = field(default_factory=Counter)
    # Of the requests that were answered with 200.
    latencies: list[float] = field(default_factory=list)
    answered_in_time: int = 0

    @property
    def per_second(self) -> float:
        return self.answered_in_time / self.seconds

    def latency_ms(self, quantile: float) -> float:
        return 1000 * sorted(self.latencies)[round(quantile * (len(self.latencies) - 1))]


def clients(port: int, path: str, bodies: Iterable[object], count: int, seconds: float) -> Outcome:
    """Each of `count` clients sends its next request when its last is answered."""
    with Generator(port, path, bodies, seconds) as load:
        while (now := time.perf_counter()) < load.end:
            while len(load.waiting) < count:
                load.send(now)
            load.receive(load.end - now)
    return load.outcome


def arrivals(port: int, path: str, bodies: Iterable[object], rate: float, seconds: float) -> Outcome:
    """Requests arrive at a fixed rate, however slow the answers. A latency counts from when its request was due."""
    with Generator(port, path, bodies, seconds) as load:
        due = load.end - seconds
        while (now := time.perf_counter()) < load.end:
            # A few at a time, so that a generator that has fallen behind still reuses its connections.
            for _ in range(min(64, 1 + math.floor((now - due) * rate))):
                load.send(due)
                due += 1 / rate
            until_due = due - time.perf_counter()
            load.receive(until_due if until_due > TICK_SECONDS else 0)
            if -TICK_SECONDS < until_due <= TICK_SECONDS:
                time.sleep(TICK_SECONDS)
    return load.outcome


class Generator:
    def __init__(self, port: int, path: str, bodies: Iterable[object], seconds: float) -> None:
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n".encode()
        encoded = (json.dumps(body, ensure_ascii=False).encode() for body in bodies)
        self.requests = itertools.cycle([head % len(body) + body for body in encoded])
        self.port = port
        self.selector = selectors.DefaultSelector()
        self.idle: list[socket.socket] = []
        self.waiting: dict[socket.socket, tuple[float, bytearray]] = {}
        self.outcome = Outcome(seconds)
        self.end = time.perf_counter() + seconds

    def __enter__(self) -> "Generator":
        return self

    def __exit__(self, *_: object) -> None:
        while self.waiting and time.perf_counter() < self.end + GRACE_SECONDS:
            self.receive(0.1)
        for connection in [*self.waiting, *self.idle]:
            self.drop(connection)

    def send(self, due: float) -> None:
        if self.idle:
            connection = self.idle.pop()
        else:
            connection = socket.create_connection(("127.0.0.1", self.port))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.selector.register(connection, selectors.EVENT_READ, connection)
        self.waiting[connection] = (due, bytearray())
        connection.sendall(next(self.requests))

    def receive(self, timeout: float) -> None:
        for key, _ in self.selector.select(timeout):
            connection = key.data
            try:
                chunk = connection.recv(1 << 16)
            except ConnectionError:
                chunk = b""
            if not chunk:
                self.drop(connection)
                continue
            due, response = self.waiting[connection]
            response += chunk
            if (status := status_if_whole(response)) is not None:
                del self.waiting[connection]
                self.idle.append(connection)
                self.count(status, due)

    def count(self, status: int, due: float) -> None:
        self.outcome.statuses[status] += 1
        if status == 200:
            now = time.perf_counter()
            self.outcome.latencies.append(now - due)
            self.outcome.answered_in_time += now <= self.end

    def drop(self, connection: socket.socket) -> None:
        if self.waiting.pop(connection, None):
            self.outcome.statuses[NO_RESPONSE] += 1
        else:
            self.idle.remove(connection)
        self.selector.unregister(connection)
        connection.close()


def status_if_whole(response: bytes | bytearray) -> int | None:
    head = response.find(b"\r\n\r\n") + 4
    length = CONTENT_LENGTH.search(response, 0, head)
    return int(response[9:12]) if length and len(response) >= head + int(length[1]) else None
