"""What /v1/detox costs for clean, toxic and long messages, and how clean ones fare among toxic ones."""

import csv
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import Bench, Server, best_seconds, load, median_ms

ROUTE = "/v1/detox"
MESSAGES = 96
CLIENTS = 32
RAID_CLIENTS = 512


def run(bench: Bench) -> None:
    seconds = bench.seconds or 4
    with bench.serve("--enable", "toxicity,detox") as server:
        for language in ("ru", "en"):
            clean, toxic = messages(bench, server, language)
            costs(bench, server, language, clean, toxic)
        record_stream(bench, server, "95% clean", clean, toxic, 19, CLIENTS, seconds)
        record_stream(bench, server, "50% toxic", clean, toxic, 1, RAID_CLIENTS, seconds)
        for words in (500, 2000):
            body = {"texts": [" ".join(f"fuck{'!' * (n % 7 == 0)}" for n in range(words))], "priority": "bulk"}
            bench.record(f"{words} abusive words", 1000 * best_seconds(partial(server.post, ROUTE, body), 1), "ms")


def messages(bench: Bench, server: Server, language: str) -> tuple[list[str], list[str]]:
    with bench.input(f"{language}/parallel_dev.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))[: 2 * MESSAGES]
    texts = [row[column] for row in rows for column in ("toxic", "neutral1")]
    verdicts = server.post("/v1/toxicity", {"texts": texts})["results"]
    clean, toxic = ([t for t, v in zip(texts, verdicts, strict=True) if v["toxic"] == kind] for kind in (False, True))
    return clean[:MESSAGES], toxic[:MESSAGES]


def costs(bench: Bench, server: Server, language: str, clean: list[str], toxic: list[str]) -> None:
    def batched(route: str, texts: list[str], repeats: int = 3) -> float:
        return best_seconds(lambda: server.post(route, {"texts": texts}), repeats)

    def alone(route: str, texts: list[str]) -> float:
        return median_ms(lambda text: server.post(route, {"texts": [text]}), texts[:40])

    calls, rewriting = "toxicity calls", batched(ROUTE, toxic, 2)
    bench.record(f"{language}: clean, batched", batched(ROUTE, clean) / batched("/v1/toxicity", clean), calls)
    bench.record(f"{language}: clean, alone", alone(ROUTE, clean) / alone("/v1/toxicity", clean), calls)
    bench.record(f"{language}: toxic, batched", rewriting / batched("/v1/toxicity", toxic), calls)
    bench.record(f"{language}: toxic, batched", len(toxic) / rewriting, "texts/s")
    bench.record(f"{language}: toxic, alone", alone(ROUTE, toxic), "ms")


def record_stream(
    bench: Bench,
    server: Server,
    name: str,
    clean: list[str],
    toxic: list[str],
    ratio: int,
    clients: int,
    seconds: float,
) -> None:
    """Clients send `ratio` clean messages to each toxic one, while a probe times clean messages of its own."""
    texts = [toxic[n % len(toxic)] if n % (ratio + 1) == 0 else clean[n % len(clean)] for n in range(2000)]
    busy_before = counted_busy(server)
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(load.clients, server.port, ROUTE, [{"texts": [text]} for text in texts], clients, seconds)
        probe = load.arrivals(server.port, ROUTE, [{"texts": [text]} for text in clean], 25, seconds)
    bench.record(f"{name}, {clients} clients", stream.result().per_second, "requests/s")
    bench.record(f"{name}: blocked as busy", counted_busy(server) - busy_before, "requests")
    bench.record(f"{name}: clean ones that got 200", 100 * probe.statuses[200] / probe.statuses.total(), "%")
    bench.record(f"{name}: clean ones, median", probe.latency_ms(0.5), "ms")
    bench.record(f"{name}: clean ones, 99th percentile", probe.latency_ms(0.99), "ms")


def counted_busy(server: Server) -> float:
    lines = server.send("GET", "/metrics")[1].decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if 'reason="busy"' in line)
