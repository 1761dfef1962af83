"""The corruption detector on texts that it never saw, with damage that is not its training's. Nothing is timed."""

import json
import random
import re
from pathlib import Path

from scipy.stats import mannwhitneyu

from cases._pairs import read
from harness import Bench, Server

# Outputs of `delete` and `mlm`, as edits of rows of parallel_dev.tsv, model-labelled before any score was seen.
LABELS = Path(__file__).parents[1] / "labels/fluent_outputs.tsv"
SENTENCES = 450


def run(bench: Bench) -> None:
    labels = read(LABELS)
    with bench.serve("--enable", "detox") as server:
        outputs: dict[bool, list[str]] = {True: [], False: []}
        for language in ("ru", "en"):
            pairs, prose = (read(bench.input(f"{language}/{name}_dev.tsv")) for name in ("parallel", "acceptability"))
            for kind, texts in {
                "edited prose": [row["text"] for row in prose if row["acceptable"] == "1"],
                "people's rewrites": [row["neutral1"] for row in pairs],
            }.items():
                whole = [text for text in texts if len(text.split()) > 3][:SENTENCES]
                bench.record(f"{language}, {kind} ({len(whole)})", auc(server, whole, damaged(whole)))
            for label in (label for label in labels if label["language"] == language):
                text = pairs[int(label["row"])]["toxic"]
                for start, end, replacement in reversed(json.loads(label["edits"])):
                    text = text[:start] + replacement + text[end:]
                outputs[label["fluent"] == "1"].append(text)
        bench.record("real edited outputs", auc(server, outputs[True], outputs[False]))


def damaged(texts: list[str]) -> list[str]:
    """Any inner word cut, replaced or swapped, though some sentences survive that."""
    chance, vocabulary = random.Random(1), re.findall(r"\w+", " ".join(texts).lower())
    copies = []
    for number, text in enumerate(texts):
        words = text.split()
        at = chance.randrange(1, len(words) - 1)
        before, word = words[at - 1 : at + 1]
        words[at - 1 : at + 1] = [[before], [before, chance.choice(vocabulary)], [word, before]][number % 3]
        copies.append(" ".join(words))
    return copies


def auc(server: Server, whole: list[str], broken: list[str]) -> float:
    scores = [
        [result["fluency"] for result in server.post("/v1/fluency", {"texts": texts})["results"]]
        for texts in (whole, broken)
    ]
    return mannwhitneyu(*scores).statistic / len(whole) / len(broken)
