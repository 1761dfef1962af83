#!/usr/bin/env python3
"""Time the fastest CPU runtimes on one text classifier, each at its best.

TEXTS has one text a line. Each runtime runs in this process, with no HTTP, on every core and on length-sorted
batches, and tokenizing is included. Prints one JSON line a runtime: texts a second, the median time for a single text,
and how far its probabilities are from PyTorch's in f32.
"""

import argparse
import hashlib
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

THREADS = len(os.sched_getaffinity(0))
WORK = Path.home() / ".cache" / "evenkeel-peers"
CPU_INFO = Path("/proc/cpuinfo")
# Without the instructions, bf16 is emulated and takes many minutes.
HAS_BF16 = CPU_INFO.exists() and "bf16" in CPU_INFO.read_text()
RUNTIMES = ["torch-f32", "ort-f32", "ort-int8", "openvino-int8", "ctranslate2-int8"]
RUNTIMES += ["torch-bf16", "openvino-bf16"] if HAS_BF16 else ["openvino-f32"]
INPUTS = ["input_ids", "attention_mask"]

# From a batch of token arrays to its logits.
Runtime = Callable[[dict[str, np.ndarray]], np.ndarray]


class Classifier:
    """A hub model, and its conversions, each of which is made once and kept."""

    def __init__(self, name: str, work: Path = WORK) -> None:
        from transformers import AutoTokenizer

        self.name = name
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.work = work / name.replace("/", "--")
        self.work.mkdir(parents=True, exist_ok=True)

    def torch_model(self) -> Any:
        from transformers import AutoModelForSequenceClassification

        return AutoModelForSequenceClassification.from_pretrained(self.name).float().eval().requires_grad_(False)

    def onnx(self, form: str) -> Path:
        """`f32`, `fused` with ONNX Runtime's transformer fusions, or those in `int8`."""
        if not (self.work / "int8.onnx").exists():
            self.export_onnx()
        return self.work / f"{form}.onnx"

    def export_onnx(self) -> None:
        import onnx
        import torch
        from onnxruntime.quantization import QuantType, quantize_dynamic
        from onnxruntime.transformers.optimizer import optimize_model

        class Logits(torch.nn.Module):
            def __init__(self, model: Any) -> None:
                super().__init__()
                self.model = model

            def forward(self, input_ids: Any, attention_mask: Any) -> Any:
                return self.model(input_ids=input_ids, attention_mask=attention_mask).logits

        plain, fused = self.work / "f32.onnx", self.work / "fused.onnx"
        sample = self.tokenizer(["a short text", "a somewhat longer text"], padding=True, return_tensors="pt")
        axes = {name: {0: "batch", 1: "tokens"} for name in INPUTS}
        arrays = tuple(sample[name] for name in INPUTS)
        model = Logits(self.torch_model()).eval()
        torch.onnx.export(model, arrays, plain, input_names=INPUTS, dynamic_axes=axes, dynamo=False)
        optimize_model(str(plain), opt_level=0).save_model_to_file(str(fused))
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        int8 = self.work / "int8.onnx"
        quantize_dynamic(fused, int8, weight_type=QuantType.QInt8, per_channel=True, extra_options=options)

    def openvino_int8(self, texts: list[str]) -> Path:
        """Static quantization by NNCF. It is calibrated on the texts that it first sees, which can only flatter it."""
        path = self.work / "int8.xml"
        if not path.exists():
            import nncf
            import openvino

            samples = [self.tokenizer([text], truncation=True, return_tensors="np") for text in texts[:128]]
            dataset = nncf.Dataset([{name: sample[name] for name in INPUTS} for sample in samples])
            model = openvino.Core().read_model(self.onnx("f32"))
            model = nncf.quantize(model, dataset, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(samples))
            openvino.save_model(model, path)
        return path

    def open(self, runtime: str, texts: list[str]) -> Runtime:
        library, precision = runtime.split("-")
        if library == "torch":
            import torch

            torch.set_num_threads(THREADS)
            model = self.torch_model().to(torch.bfloat16 if precision == "bf16" else torch.float32)
            return lambda batch: model(**{k: torch.from_numpy(v) for k, v in batch.items()}).logits.float().numpy()
        if library == "ort":
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = THREADS
            session = onnxruntime.InferenceSession(self.onnx("int8" if precision == "int8" else "fused"), options)
            return lambda batch: session.run(None, batch)[0]
        if library == "openvino":
            import openvino

            path = self.openvino_int8(texts) if precision == "int8" else self.onnx("f32")
            settings = {"INFERENCE_PRECISION_HINT": "bf16" if HAS_BF16 else "f32", "INFERENCE_NUM_THREADS": THREADS}
            compiled = openvino.Core().compile_model(path, "CPU", settings)
            return lambda batch: compiled(batch)[0].copy()
        return self.open_ctranslate2()

    def open_ctranslate2(self) -> Runtime:
        """CTranslate2 runs BERT's encoder and pooler, and leaves the last linear layer to its caller."""
        import ctranslate2

        folder = self.work / "ctranslate2"
        if not folder.exists():
            ctranslate2.converters.TransformersConverter(self.name).convert(str(folder), quantization="int8")
        encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=THREADS)
        head = self.torch_model().classifier
        weight, bias = head.weight.numpy().T.copy(), head.bias.numpy()

        def run(batch: dict[str, np.ndarray]) -> np.ndarray:
            ids = [row[mask == 1].tolist() for row, mask in zip(*(batch[name] for name in INPUTS), strict=True)]
            return np.einsum("bh,hl->bl", np.array(encoder.forward_batch(ids).pooler_output), weight) + bias

        return run

    def classify(self, run: Runtime, texts: list[str], batch_size: int) -> np.ndarray:
        """The first label's probability for each text, in the order given."""
        ids = self.tokenizer(texts, truncation=True)["input_ids"]
        order = sorted(range(len(texts)), key=lambda i: len(ids[i]))
        scores = np.empty(len(texts))
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            batch = self.tokenizer.pad({"input_ids": [ids[i] for i in rows]}, return_tensors="np")
            scores[rows] = self.probabilities(run(dict(batch)))
        return scores

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-logits[:, 0]))

    def exact(self, texts: list[str]) -> np.ndarray:
        """PyTorch's probabilities in f32."""
        path = self.work / f"exact-{hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]}.npy"
        if not path.exists():
            np.save(path, self.classify(self.open("torch-f32", texts), texts, 32))
        return np.load(path)

    def measure(self, run: Runtime, texts: list[str], batch_sizes: list[int], singles: int) -> dict[str, float]:
        """Texts a second at the best batch size, the median time for a single text, and the errors."""

        def seconds(part: list[str], batch_size: int) -> float:
            start = time.perf_counter()
            self.classify(run, part, batch_size)
            return time.perf_counter() - start

        scores = self.classify(run, texts, batch_sizes[len(batch_sizes) // 2])
        return {
            "texts_per_s": len(texts) / min(seconds(texts, size) for size in batch_sizes),
            "single_ms": 1000 * statistics.median(seconds([text], 1) for text in texts[:singles]),
        } | errors(scores, self.exact(texts))


def errors(scores: np.ndarray, exact: np.ndarray) -> dict[str, float]:
    error = np.abs(scores - exact)
    flips = int(((scores > 0.5) != (exact > 0.5)).sum())
    return {"mean_error": float(error.mean()), "max_error": float(error.max()), "flips": flips}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model", default="unitary/toxic-bert")
    parser.add_argument("--only", nargs="+", choices=RUNTIMES, default=RUNTIMES)
    parser.add_argument("--work", type=Path, default=WORK)
    parser.add_argument("--prepare", action="store_true", help="convert the model, and time nothing")
    args = parser.parse_args()

    texts = args.texts.read_text(encoding="utf-8").splitlines()
    classifier = Classifier(args.model, args.work)
    classifier.exact(texts)
    for runtime in args.only:
        run = classifier.open(runtime, texts)
        if args.prepare:
            figures = errors(classifier.classify(run, texts[:32], 32), classifier.exact(texts)[:32])
        else:
            figures = classifier.measure(run, texts, [16, 32, 64], 64)
        print(json.dumps({"runtime": runtime} | {name: round(value, 5) for name, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
