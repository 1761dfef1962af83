"""/v1/fluency and both evaluations over HTTP, beside each peer running only their models, in process."""

from functools import partial
from typing import Any

from cases._classifier import MODEL, TEXTS
from cases._pairs import GRADER_ALONE, PUBLISHED, read
from harness import Bench, best_seconds, median_ms
from peers.classify import RUNTIMES, Classifier
from peers.similarity import BATCH_SIZE, CROSS_ENCODER, EMBEDDING_MODEL, Embedder

DETECTOR_BASE = "FacebookAI/xlm-roberta-base"
NAME_TAGGER = "dslim/bert-base-NER"
ROWS = 256


def run(bench: Bench) -> None:
    texts = bench.lines(TEXTS)
    inputs, outputs = texts[:ROWS], texts[ROWS : 2 * ROWS]
    pairs = [(row["text1"], row["text2"]) for row in read(bench.input(PUBLISHED))[:ROWS]]
    judged = [{"source": source, "rewrite": rewrite, "human": at % 3} for at, (source, rewrite) in enumerate(pairs)]
    detector, names = Classifier(DETECTOR_BASE), list(filter(bench.wants, RUNTIMES))

    def peer_seconds(model: Classifier, items: list[Any]) -> dict[str, float]:
        return {name: best_seconds(partial(model.classify, model.open(name, []), items, BATCH_SIZE)) for name in names}

    def rates(count: int, *parts: dict[str, float]) -> dict[str, float]:
        return {name: count / sum(part[name] for part in parts) for name in names}

    def lone_ms(name: str) -> float:
        runtime = detector.open(name, [])
        return median_ms(lambda text: detector.classify(runtime, [text], 1), texts[:64])

    fluency, lone = peer_seconds(detector, texts), {name: lone_ms(name) for name in names}
    judges = [fluency, peer_seconds(Classifier(MODEL), outputs), peer_seconds(Embedder(EMBEDDING_MODEL), texts)]
    sides = list({text for pair in pairs for text in pair})
    metric = [peer_seconds(Classifier(CROSS_ENCODER), pairs), peer_seconds(Classifier(NAME_TAGGER), sides)]

    with bench.serve("--enable", "detox,similarity", *GRADER_ALONE) as server:

        def seconds(route: str, **body: object) -> float:
            return best_seconds(partial(server.post, route, body))

        ours = seconds("/v1/fluency", texts=texts)
        bench.record("fluency, batched", len(texts) / ours, "texts/s", rates(len(texts), fluency))
        ours = median_ms(lambda text: server.post("/v1/fluency", {"texts": [text]}), texts[:64])
        bench.record("fluency, lone request", ours, "ms", lone)
        ours = seconds("/v1/evaluations/detox", inputs=inputs, outputs=outputs)
        bench.record("evaluation of rewrites", ROWS / ours, "rows/s", rates(ROWS, *judges))
        ours = seconds("/v1/evaluations/metrics", pairs=judged, metrics=["preservation"])
        bench.record("evaluation of `preservation`", ROWS / ours, "rows/s", rates(ROWS, *metric))
