"""A second start with every default model, beside transformers importing and loading the same ones; and memory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import Bench, Server

BUILT_IN = Path(__file__).parents[2] / "models"
LOAD = """
import os, sys
from transformers import AutoModel, AutoTokenizer
loaded = [(AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)) for name in sys.argv[1:]]
os._exit(0)
"""


def run(bench: Bench) -> None:
    # The first start downloads and packs whatever is missing.
    with bench.serve() as server:
        models = [model for model in server.get("/v1/models")["models"] if model["state"] == "ready"]
    with bench.serve() as server:
        ready_mb = server.resident_mb()
        use_every_model(server, bench.lines("en/bench_texts.txt")[:64], bench.lines("ru/baseline_inputs.txt")[:64])
        used_mb = server.resident_mb()

    peers = {}
    if bench.wants("transformers"):
        names = sorted({hub_name(model["name"]) for model in models})
        time_transformers(names, offline=False)
        peers["transformers"] = time_transformers(names, offline=True)
    bench.record("second start, until ready", server.startup_seconds, "s", peers)
    bench.record("resident when ready", ready_mb, "MB")
    bench.record("resident after using every route", used_mb, "MB")


def use_every_model(server: Server, *languages: list[str]) -> None:
    for texts in languages:
        server.post("/v1/toxicity", {"texts": texts, "spans": True})
        server.post("/v1/detox", {"texts": texts})
        server.post("/v1/fluency", {"texts": texts})
        pairs = [{"source": source, "rewrite": rewrite} for source, rewrite in zip(texts, texts[1:], strict=False)]
        metrics = ["preservation", "embedding", "bertscore"]
        server.post("/v1/similarity", {"pairs": pairs, "metrics": metrics, "entities": True})


def hub_name(name: str) -> str:
    """A built-in adapter's base. The peer loads each base once and merges nothing, which is less than its share."""
    if not name.startswith("built-in/"):
        return name
    config = BUILT_IN / name.removeprefix("built-in/") / "adapter_config.json"
    return json.loads(config.read_text())["base_model_name_or_path"]


def time_transformers(names: list[str], offline: bool) -> float:
    start = time.perf_counter()
    settings = os.environ | {"HF_HUB_OFFLINE": str(int(offline))}
    subprocess.run([sys.executable, "-c", LOAD, *names], check=True, capture_output=True, env=settings)
    return time.perf_counter() - start
