"""What the similarity cases share."""

import csv
from pathlib import Path

from harness import Server
from peers.similarity import Pairs

PUBLISHED = "similarity/sgdd_tst_published_scores.csv"
ROUTE = "/v1/similarity"
PAIRS_A_REQUEST = 1024
# `preservation` by one model, on the base that the peers run.
GRADER_ALONE = ("--use", "en.preservation=built-in/en-preservation")


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def request(pairs: Pairs, metrics: list[str]) -> object:
    return {"pairs": [{"source": source, "rewrite": rewrite} for source, rewrite in pairs], "metrics": metrics}


def score(server: Server, pairs: Pairs, metric: str) -> list[float]:
    lots = (pairs[start : start + PAIRS_A_REQUEST] for start in range(0, len(pairs), PAIRS_A_REQUEST))
    return [
        result["scores"][metric] for lot in lots for result in server.post(ROUTE, request(lot, [metric]))["results"]
    ]
