"""Chat requests at ten times the server's capacity for two minutes, and then the recovery."""

import http.client
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from cases._classifier import ROUTE, TEXTS
from harness import Bench, Server, load, median_ms
from harness.report import cores

FACTOR = 10


def run(bench: Bench) -> None:
    # Each request in flight has a connection, here and in the server, which inherits this.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    bodies = [{"texts": [text]} for text in bench.lines(TEXTS)]
    seconds = bench.seconds or 120
    with bench.serve("--enable", "toxicity") as server, ThreadPoolExecutor() as pool:
        peak = max(load.clients(server.port, ROUTE, bodies, 64, 2).per_second for _ in range(2))
        before = median_ms(lambda body: server.post(ROUTE, body), bodies[:20])
        stop = threading.Event()
        watching = pool.submit(watch, server, stop)
        own_seconds = -time.process_time()
        try:
            flood = load.arrivals(server.port, ROUTE, bodies, FACTOR * peak, seconds)
        finally:
            stop.set()
        own_seconds += time.process_time()
        first_after = median_ms(lambda body: server.post(ROUTE, body), bodies[:1])
        health, memory = watching.result()

    bench.record("peak, with 64 clients", peak, "requests/s")
    bench.record(f"offered for {seconds:.0f} s", flood.statuses.total() / seconds, "requests/s")
    bench.record("answered with 200", flood.per_second, "requests/s")
    bench.record("share of the peak kept", 100 * flood.per_second / peak, "%")
    bench.record("share of the cores that the load generator took", 100 * own_seconds / seconds / cores(), "%")
    for status, count in sorted(flood.statuses.items()):
        bench.record(f"status {status or 'missing'}", count, "requests")
    bench.record("accepted requests, median", flood.latency_ms(0.5), "ms")
    bench.record("accepted requests, 99th percentile", flood.latency_ms(0.99), "ms")
    bench.record("/health, slowest", max(health), "ms")
    bench.record("resident a quarter of the way in", memory[len(memory) // 4], "MB")
    bench.record("resident at the end", memory[-1], "MB")
    bench.record("lone request before", before, "ms")
    bench.record("first request after", first_after, "ms")


def watch(server: Server, stop: threading.Event) -> tuple[list[float], list[float]]:
    """The times of /health, each on a new connection as a probe's is, and the resident memory."""
    health, memory = [], []
    while not stop.wait(0.25):
        start = time.perf_counter()
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/health")
        if (status := connection.getresponse().status) != 200:
            raise RuntimeError(f"/health answered {status}")
        health.append(1000 * (time.perf_counter() - start))
        connection.close()
        memory.append(server.resident_mb())
    return health, memory
