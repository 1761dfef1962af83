"""The same model on both sides: toxic-bert on chat-length texts, evenkeel over HTTP and each peer in process."""

import numpy as np

from cases._classifier import MODEL, SAME_MODEL, TEXTS, runtimes, score, time_texts
from harness import Bench, best_seconds
from peers.classify import Classifier, errors


def run(bench: Bench) -> None:
    texts = bench.lines(TEXTS)
    classifier = Classifier(MODEL)
    peers = {name: classifier.measure(run, texts, [16, 32, 64], 64) for name, run in runtimes(bench, classifier)}
    with bench.serve(*SAME_MODEL) as server:
        ours = errors(np.array(score(server, texts)), classifier.exact(texts))
        time_texts(bench, server, "toxic-bert", texts, peers)
    seconds = best_seconds(lambda: bench.command("toxicity", bench.input(TEXTS), *SAME_MODEL[2:]))
    bench.record("`evenkeel toxicity`, with its start", len(texts) / seconds, "texts/s")
    for name, figures in ({"evenkeel": ours} | peers).items():
        bench.record(f"{name}, mean error", figures["mean_error"])
        bench.record(f"{name}, worst error", figures["max_error"])
