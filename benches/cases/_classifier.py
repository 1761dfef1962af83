"""What the toxicity cases share."""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Server, best_seconds, load, median_ms
from peers.classify import RUNTIMES, Classifier, Runtime

MODEL = "unitary/toxic-bert"
TEXTS = "en/bench_texts.txt"
ROUTE = "/v1/toxicity"
SAME_MODEL = ("--enable", "toxicity", "--use", f"en.toxicity={MODEL}")

# Each runtime's figures, by their names.
Measured = dict[str, dict[str, float]]


def score(server: Server, texts: list[str]) -> list[float]:
    return [result["labels"]["toxic"] for result in server.post(ROUTE, {"texts": texts})["results"]]


def runtimes(bench: Bench, classifier: Classifier) -> Iterator[tuple[str, Runtime]]:
    """One at a time, so that no runtime's idle threads take from the next."""
    for name in filter(bench.wants, RUNTIMES):
        yield name, classifier.open(name, bench.lines(TEXTS))


def column(measured: Measured, figure: str) -> dict[str, float]:
    return {name: figures[figure] for name, figures in measured.items()}


def time_texts(bench: Bench, server: Server, name: str, texts: list[str], peers: Measured) -> None:
    rates = column(peers, "texts_per_s")
    bench.record(f"{name}, batched", len(texts) / best_seconds(partial(score, server, texts)), "texts/s", rates)
    crowd = load.clients(server.port, ROUTE, ({"texts": [text]} for text in texts), 64, bench.seconds or 3)
    bench.record(f"{name}, 64 clients", crowd.per_second, "texts/s", rates)
    lone = median_ms(lambda text: score(server, [text]), texts[:64])
    bench.record(f"{name}, lone request", lone, "ms", column(peers, "single_ms"))
