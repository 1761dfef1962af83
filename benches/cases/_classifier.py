"""What the toxicity cases share."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Server
from peers.classify import OTHER_RUNTIMES, RUNTIMES, Classifier, Runtime

MODEL = "unitary/toxic-bert"
TEXTS = "en/bench_texts.txt"
ROUTE = "/v1/toxicity"
SAME_MODEL = ("--enable", "toxicity", "--use", f"en.toxicity={MODEL}")
# A multiplication and an addition for each weight of BERT-base's twelve layers.
OPERATIONS_A_TOKEN = 2 * 12 * 12 * 768**2

# Each runtime's figures, by their names.
Measured = dict[str, dict[str, float]]


def score(server: Server, texts: list[str]) -> list[float]:
    return [result["labels"]["toxic"] for result in server.post(ROUTE, {"texts": texts})["results"]]


def runtimes(bench: Bench, classifier: Classifier) -> Iterator[tuple[str, Runtime]]:
    """One at a time, so that no runtime's idle threads take from the next."""
    for name in filter(bench.wants, RUNTIMES + OTHER_RUNTIMES):
        yield name, classifier.open(name, bench.lines(TEXTS))


def column(measured: Measured, figure: str, names: list[str] = RUNTIMES) -> dict[str, float]:
    return {name: figures[figure] for name, figures in measured.items() if name in names}


def peak_tokens_per_second() -> float:
    """What the cores' int8 peak would allow for the matrix products alone, or 0 where it can't be measured."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).parents[1] / "peers/peak.rs", Path(folder, "peak")
        subprocess.run(["rustc", "--edition=2024", "-Copt-level=3", source, "-o", program], check=True)
        return float(subprocess.check_output(program) or 0) / OPERATIONS_A_TOKEN
