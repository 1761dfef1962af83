"""toxic-bert on chat-length texts: evenkeel over HTTP, and each peer in process."""

from functools import partial

import numpy as np

from cases._classifier import MODEL, ROUTE, SAME_MODEL, TEXTS, Measured, column, peak_tokens_per_second, runtimes, score
from harness import Bench, best_seconds, load, median_ms
from peers.classify import OTHER_RUNTIMES, Classifier, errors

SETUPS = {
    "toxic-bert": SAME_MODEL,
    "default models": ("--enable", "toxicity"),
    "--preset fast": ("--enable", "toxicity", "--preset", "fast"),
}


def run(bench: Bench) -> None:
    texts = bench.lines(TEXTS)
    classifier = Classifier(MODEL)
    peers = {name: classifier.measure(run, texts, [16, 32, 64], 64) for name, run in runtimes(bench, classifier)}
    for setup in SETUPS:
        time_server(bench, setup, texts, peers, classifier.exact(texts))

    seconds = best_seconds(lambda: bench.command("toxicity", bench.input(TEXTS), *SAME_MODEL[2:]))
    bench.record("`evenkeel toxicity`, with its start", len(texts) / seconds, "texts/s")
    for name in filter(peers.__contains__, OTHER_RUNTIMES):
        bench.record(f"{name}, batched", peers[name]["texts_per_s"], "texts/s")
        bench.record(f"{name}, one text", peers[name]["single_ms"], "ms")
    for name, figures in peers.items():
        record_errors(bench, name, figures)
    tokens = np.mean([len(ids) for ids in classifier.tokenizer(texts)["input_ids"]])
    bench.record("the cores' int8 peak", peak_tokens_per_second() / float(tokens), "texts/s")


def time_server(bench: Bench, setup: str, texts: list[str], peers: Measured, exact: np.ndarray) -> None:
    rates = column(peers, "texts_per_s")
    with bench.serve(*SETUPS[setup]) as server:
        scores = np.array(score(server, texts))
        bench.record(f"{setup}, batched", len(texts) / best_seconds(partial(score, server, texts)), "texts/s", rates)
        crowd = load.clients(server.port, ROUTE, ({"texts": [text]} for text in texts), 64, bench.seconds or 3)
        bench.record(f"{setup}, 64 clients", crowd.per_second, "texts/s", rates)
        lone = median_ms(lambda text: score(server, [text]), texts[:64])
        bench.record(f"{setup}, lone request", lone, "ms", column(peers, "single_ms"))
    record_errors(bench, setup, errors(scores, exact))


def record_errors(bench: Bench, name: str, figures: dict[str, float]) -> None:
    bench.record(f"{name}, mean error", figures["mean_error"])
    bench.record(f"{name}, worst error", figures["max_error"])
