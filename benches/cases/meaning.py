"""The meaning model's base on SGDD-TST's pairs: evenkeel over HTTP, and each peer in process.

`one direction` is the same model and the same work on both sides. For `entailment` a peer reads each pair twice, and
the built-in model once.
"""

import json
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from cases._pairs import PUBLISHED, ROUTE, read, request, score
from harness import Bench, Server, best_seconds
from peers.classify import RUNTIMES, Classifier, errors
from peers.similarity import Pairs

MODEL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
SERVICE = ("--enable", "similarity", "--use", "entities=none", "--use", "embedding=none", "--use", "grader=none")
PAIRS = 128
BATCH_SIZES = [8, 32]


class Nli(Classifier):
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits, axis=1)[:, 0]


def run(bench: Bench) -> None:
    rows = read(bench.input(PUBLISHED))[::32]
    pairs: Any = [(row["text1"], row["text2"]) for row in rows if row["text1"] != row["text2"]][:PAIRS]
    model = Nli(MODEL)
    exact = model.exact(pairs)
    peers = {
        name: model.measure(model.open(name, pairs), pairs, BATCH_SIZES, 1) for name in filter(bench.wants, RUNTIMES)
    }
    rates = {name: figures["texts_per_s"] for name, figures in peers.items()}
    for precision in ["f32", "int8"]:
        same_model = ("--use", f"preservation={MODEL}", "--use", "meaning=none", "--precision", precision)
        with bench.serve(*SERVICE, *same_model) as server:
            found = errors(np.array(score(server, pairs, "preservation")), exact)
            bench.record(f"{precision}, mean error", found["mean_error"])
            bench.record(f"{precision}, worst error", found["max_error"])
            if precision == "int8":
                bench.record("one direction", rate(server, pairs, "preservation"), "pairs/s", rates)
    with bench.serve(*SERVICE) as server:
        halved = {name: value / 2 for name, value in rates.items()}
        bench.record("entailment", rate(server, pairs, "entailment"), "pairs/s", halved)
    for name, figures in peers.items():
        bench.record(f"{name}, mean error", figures["mean_error"])


def rate(server: Server, pairs: Pairs, metric: str) -> float:
    body = json.dumps(request(pairs, [metric])).encode()
    return len(pairs) / best_seconds(partial(server.call, "POST", ROUTE, body), repeats=2)
