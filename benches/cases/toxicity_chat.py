"""The default model on real messages that are nine tenths clean, beside the peers on a base-size classifier.

In English the peers run toxic-bert. In ten languages they run the default model's base with a classification head.
"""

import csv
import random

from cases._classifier import MODEL, runtimes, time_texts
from harness import Bench
from peers.classify import Classifier

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
ENGLISH_CHAT = ["en/game_chat", "en/chatbot"]
TEN_LANGUAGES = [f"languages/{code}" for code in "ar de es fr hi ko pl pt tr zh".split()]
COUNT = 1000
LONGEST = 200


def run(bench: Bench) -> None:
    for name, model, tables in [("English", MODEL, ENGLISH_CHAT), ("ten languages", MULTILINGUAL, TEN_LANGUAGES)]:
        texts, classifier = messages(bench, tables), Classifier(model)
        peers = {peer: classifier.measure(run, texts, [16, 32, 64], 64) for peer, run in runtimes(bench, classifier)}
        with bench.serve("--enable", "toxicity") as server:
            time_texts(bench, server, name, texts, peers)


def messages(bench: Bench, tables: list[str]) -> list[str]:
    """Equally many from each table, by its own labels. None repeats, since evenkeel scores a repeat once."""
    chance, each = random.Random(1), COUNT // len(tables)
    texts: list[str] = []
    for table in tables:
        with bench.input(f"{table}_eval.tsv").open(newline="") as file:
            rows = {row["text"].lower(): row for row in csv.DictReader(file, delimiter="\t")}
        short = [row for row in rows.values() if 0 < len(row["text"]) <= LONGEST]
        for is_toxic, count in [(False, each - each // 10), (True, each // 10)]:
            kind = [row["text"] for row in short if (float(row["toxic"]) >= 0.5) == is_toxic]
            texts += chance.sample(kind, min(count, len(kind)))
    chance.shuffle(texts)
    return texts
