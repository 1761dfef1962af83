"""Russian messages: the built-in model over HTTP, and its base model with a head in each peer, in process."""

import csv
from functools import partial

from cases._classifier import column, runtimes, score
from harness import Bench, best_seconds, median_ms
from peers.classify import Classifier

BASE = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
COUNT = 512


def run(bench: Bench) -> None:
    with bench.input("ru/parallel_dev.tsv").open(newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))[: COUNT // 2]
    texts = [row[side] for row in rows for side in ("toxic", "neutral1")]
    classifier = Classifier(BASE)
    peers = {name: classifier.measure(run, texts, [16, 32], 64) for name, run in runtimes(bench, classifier)}
    with bench.serve("--enable", "toxicity", "--use", "ru.toxicity=built-in/ru-toxicity") as server:
        seconds = best_seconds(partial(score, server, texts))
        bench.record("batched", len(texts) / seconds, "texts/s", column(peers, "texts_per_s"))
        lone = median_ms(lambda text: score(server, [text]), texts[:64])
        bench.record("lone request", lone, "ms", column(peers, "single_ms"))
