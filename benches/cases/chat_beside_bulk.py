"""How long a chat request takes alone, and beside a request of 1,024 texts or a large evaluation."""

from concurrent.futures import ThreadPoolExecutor

from cases._classifier import ROUTE, TEXTS
from harness import Bench, load


def run(bench: Bench) -> None:
    lines = bench.lines(TEXTS)
    # Numbered, since equal texts in a request are computed once.
    texts = [f"{lines[number % len(lines)]} {number}" for number in range(1024)]
    chat = [{"texts": [text]} for text in lines]
    neighbours = {
        "1,024 texts": (ROUTE, {"texts": texts}),
        "an evaluation": ("/v1/evaluations/detox", {"inputs": texts, "outputs": texts[::-1]}),
    }
    seconds = bench.seconds or 4
    with bench.serve("--enable", "toxicity,detox") as server, ThreadPoolExecutor() as pool:
        record(bench, "alone", load.arrivals(server.port, ROUTE, chat, 20, seconds / 2))
        for name, (route, body) in neighbours.items():
            bulk = pool.submit(load.clients, server.port, route, [body], 1, seconds + 0.5)
            record(bench, f"beside {name}", load.arrivals(server.port, ROUTE, chat, 20, seconds))
            if set(statuses := bulk.result().statuses) != {200}:
                raise RuntimeError(f"{route} answered {statuses}")


def record(bench: Bench, name: str, outcome: load.Outcome) -> None:
    if set(outcome.statuses) != {200}:
        raise RuntimeError(f"chat requests {name} were answered {outcome.statuses}")
    bench.record(f"{name}, median", outcome.latency_ms(0.5), "ms")
    bench.record(f"{name}, slowest", outcome.latency_ms(1), "ms")
