#!/usr/bin/env python3
"""Check evenkeel on a GPU against f32 on the CPU, then time it over HTTP beside PyTorch and ONNX Runtime in process.

It needs no network and no data: the model is a BERT-base with random weights, and the texts are of random words.
"""

import argparse
import json
import random
import string
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from cases._classifier import ROUTE, column, score
from harness import Bench, Server, best_seconds, load, median_ms
from harness.report import hardware, markdown
from peers.classify import Classifier, Runtime

PEERS = ["torch-f16", "torch-f16-compiled", "ort-f16"]
REQUEST_TEXTS = 1024
BATCH_SIZES = [256, 1024, 4096]


def write_model(folder: Path, words: list[str], layers: int) -> None:
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    torch.manual_seed(1)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    head = {"id2label": {0: "toxic", 1: "insult"}, "problem_type": "multi_label_classification"}
    config = BertConfig.from_dict({"vocab_size": len(vocabulary), "num_hidden_layers": layers, **head})
    BertForSequenceClassification(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary))


def peers(bench: Bench, classifier: Classifier, device: str) -> Iterator[tuple[str, Runtime]]:
    import torch

    def in_torch(model: torch.nn.Module) -> Runtime:
        def run(batch: dict[str, np.ndarray]) -> np.ndarray:
            inputs = {name: torch.from_numpy(array).to(device) for name, array in batch.items()}
            return model(**inputs).logits.float().cpu().numpy()

        return run

    model = classifier.torch_model().to(device, torch.float16)
    if bench.wants("torch-f16"):
        yield "torch-f16", in_torch(model)
    if bench.wants("torch-f16-compiled"):
        yield "torch-f16-compiled", in_torch(torch.compile(model, dynamic=True))
    if bench.wants("ort-f16"):
        import onnx
        import onnxruntime
        from onnxruntime.transformers.float16 import convert_float_to_float16

        halved = convert_float_to_float16(onnx.load(classifier.onnx("fused")), keep_io_types=True)
        provider = f"{device.upper()}ExecutionProvider"
        session = onnxruntime.InferenceSession(halved.SerializeToString(), providers=[provider])
        if provider not in session.get_providers():
            raise SystemExit("ONNX Runtime can't use the GPU; install onnxruntime-gpu, or leave it out with --only")
        yield "ort-f16", lambda batch: session.run(None, batch)[0]


def send_all(server: Server, texts: list[str]) -> None:
    """Several full requests at a time, as a client that wants throughput sends them."""

    def send(start: int) -> bytes:
        body = json.dumps({"texts": texts[start : start + REQUEST_TEXTS]}).encode()
        with urlopen(server.url + ROUTE, body) as response:
            return response.read()

    with ThreadPoolExecutor(16) as clients:
        list(clients.map(send, range(0, len(texts), REQUEST_TEXTS)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[1] / "target/release/evenkeel")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries the script out")
    parser.add_argument("--only", nargs="+", choices=PEERS, help="time only these peers")
    parser.add_argument("--texts", type=int, default=32_768)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=30, help="how long to sustain a load")
    args = parser.parse_args()

    draw = random.Random(1)
    words = sorted({"".join(draw.choices(string.ascii_lowercase, k=5)) for _ in range(30_000)})
    texts = [" ".join(draw.choices(words, k=draw.randint(4, 22))) for _ in range(args.texts)]
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work, "model")
        write_model(folder, words, args.layers)
        flags = ["--offline", "--models-dir", work, "--device", args.device, "--use", f"toxicity={folder}"]
        bench = Bench(args.binary, Path(work), {}, flags, args.only, args.seconds)
        print(hardware())
        for precision in ["f16", "bf16", "f32"] if args.device == "cuda" else ["f32"]:
            print(bench.command("models", "check", "--role", "toxicity", "--precision", precision))

        classifier = Classifier(str(folder), Path(work))
        runtimes = peers(bench, classifier, args.device)
        measured = {name: classifier.measure(run, texts, BATCH_SIZES, 64) for name, run in runtimes}
        with bench.serve("--enable", "toxicity") as server:
            rate = len(texts) / best_seconds(partial(send_all, server, texts))
            bench.record("batched", rate, "texts/s", column(measured, "texts_per_s"))
            lone = median_ms(lambda text: score(server, [text]), texts[:64])
            bench.record("lone request", lone, "ms", column(measured, "single_ms"))
            for moment in ["after a first load", "after a second"]:
                load.clients(server.port, ROUTE, ({"texts": [text]} for text in texts), 64, args.seconds / 2)
                bench.record(f"resident memory {moment}", server.resident_mb(), "MB")
        print(markdown(bench.figures))


if __name__ == "__main__":
    main()
