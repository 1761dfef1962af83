"""Chat requests alone, and while a million turns are uploaded and reported on again and again."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

from cases import _recsys_log
from cases.bias_server import upload
from harness import Bench, Server, load


def run(bench: Bench) -> None:
    catalog, log = _recsys_log.catalog(), _recsys_log.log(1_000_000)
    bodies = [{"texts": [text]} for text in bench.lines("en/bench_texts.txt")]
    with bench.serve("--enable", "toxicity,bias") as server:
        server.call("PUT", "/v1/catalogs/films", catalog.read_bytes())
        upload(server, "big", log)
        load.clients(server.port, "/v1/toxicity", bodies, 16, 1)
        for name in ["alone", "beside analytics"]:
            with nullcontext() if name == "alone" else analytics(server, log):
                busy = load.clients(server.port, "/v1/toxicity", bodies, 16, bench.seconds or 5)
                light = load.arrivals(server.port, "/v1/toxicity", bodies, 30, bench.seconds or 5)
            bench.record(f"16 clients, {name}", busy.per_second, "texts/s")
            bench.record(f"30 requests a second, median, {name}", light.latency_ms(0.5), "ms")
            bench.record(f"30 requests a second, p99, {name}", light.latency_ms(0.99), "ms")


@contextmanager
def analytics(server: Server, log: Path) -> Iterator[None]:
    stop = threading.Event()

    def work() -> None:
        for k in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(50)):
            server.get(f"/v1/logs/big/bias?k={k}")
            upload(server, "other", log)

    with ThreadPoolExecutor() as threads:
        working = threads.submit(work)
        try:
            yield
        finally:
            stop.set()
        working.result()
