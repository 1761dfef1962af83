"""toxic-bert on texts of 128 and 512 tokens, and on one at the limit, which the peers get already cut into windows."""

import bisect
import random
from collections.abc import Callable
from functools import partial

from cases._classifier import MODEL, SAME_MODEL, TEXTS, Measured, column, runtimes, score
from harness import Bench, best_seconds, median_ms
from peers.classify import Classifier

LIMIT_BYTES = 64 << 10
# For each length in tokens: how many texts, and the batch sizes that the peers try.
LENGTHS = {128: (32, [4, 16]), 512: (8, [1, 4])}


def run(bench: Bench) -> None:
    classifier = Classifier(MODEL)
    lines, chance = bench.lines(TEXTS), random.Random(0)

    def tokens(text: str) -> int:
        return len(classifier.tokenizer(text, verbose=False)["input_ids"])

    def text_of(length: int) -> str:
        return longest_start(" ".join(chance.choices(lines, k=length)), lambda text: tokens(text) <= length)

    sets = {length: [text_of(length) for _ in range(count)] for length, (count, _) in LENGTHS.items()}
    windows: list[str] = []
    while len(" ".join([*windows, window := text_of(512)]).encode()) <= LIMIT_BYTES:
        windows.append(window)

    peers: dict[int, Measured] = {length: {} for length in LENGTHS}
    at_limit: Measured = {}
    for name, runtime in runtimes(bench, classifier):
        for length, (_, batch_sizes) in LENGTHS.items():
            peers[length][name] = classifier.measure(runtime, sets[length], batch_sizes, 4)
        at_limit[name] = {"s": min(best_seconds(partial(classifier.classify, runtime, windows, n), 1) for n in (1, 4))}

    with bench.serve(*SAME_MODEL) as server:
        for length, texts in sets.items():
            rate = len(texts) / best_seconds(partial(score, server, texts))
            bench.record(f"{length} tokens, batched", rate, "texts/s", column(peers[length], "texts_per_s"))
            lone = median_ms(lambda text: score(server, [text]), texts[:4])
            bench.record(f"{length} tokens, lone request", lone, "ms", column(peers[length], "single_ms"))
        request = {"texts": [" ".join(windows)], "priority": "bulk"}
        seconds = best_seconds(lambda: server.post("/v1/toxicity", request), 2)
        bench.record("one text of 64 KiB", seconds, "s", column(at_limit, "s"))


def longest_start(text: str, fits: Callable[[str], bool]) -> str:
    words = text.split()
    count = bisect.bisect(range(1, len(words) + 1), False, key=lambda count: not fits(" ".join(words[:count])))
    return " ".join(words[:count])
