"""The `mlm` method on toxic English messages, beside the same algorithm and models in PyTorch."""

import re
from functools import partial

from cases._classifier import TEXTS
from harness import Bench, best_seconds

MESSAGES = 96


def run(bench: Bench) -> None:
    with bench.serve("--enable", "toxicity,detox") as server:
        lines = bench.lines(TEXTS)
        verdicts = server.post("/v1/toxicity", {"texts": lines, "spans": True})["results"]
        toxic = [(text, verdict) for text, verdict in zip(lines, verdicts, strict=True) if verdict["toxic"]][:MESSAGES]
        texts = [text for text, _ in toxic]
        ours = best_seconds(lambda: server.post("/v1/detox", {"texts": texts, "method": "mlm"}))

    words = [
        [
            (span["start"] + word.start(), span["start"] + word.end())
            for span in verdict["spans"]
            for word in re.finditer(r"\w+", span["text"])
        ]
        for _, verdict in toxic
    ]
    peers = {}
    for name in filter(bench.wants, ["torch-f32", "torch-bf16"]):
        import torch

        from peers.mlm import Detoxifier

        peer = Detoxifier(torch.float32 if name == "torch-f32" else torch.bfloat16)
        peers[name] = len(texts) / best_seconds(partial(peer.rewrite, texts, words), repeats=2)
    bench.record("batched", len(texts) / ours, "texts/s", peers)
