#!/usr/bin/env python3
"""Measure `preservation` and the verdict on unseen data. Flags after the checks' names go to evenkeel."""

import argparse
import csv
import io
import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy.stats import mannwhitneyu, spearmanr

ROOT = Path(__file__).parents[2]
LABELS = ROOT / "benches/labels"
# The edges of the bands in which the verdict's confidence is compared with how often it is right.
CONFIDENCES = (0.5, 0.8, 0.95, 1.01)

Row = dict[str, Any]


@dataclass
class Runner:
    binary: str
    data: Path
    tables: Path
    flags: list[str]
    one_in: int

    def call(self, rows: Iterable[Row], *args: str) -> list[Row]:
        table = io.StringIO()
        csv.writer(table).writerows([("source", "rewrite"), *((row["source"], row["rewrite"]) for row in rows)])
        command = [self.binary, "similarity", "-", *args, "--json", "--log=warn", *self.flags]
        return [
            json.loads(line) for line in subprocess.check_output(command, input=table.getvalue().encode()).splitlines()
        ]

    def preservation(self, rows: list[Row]) -> list[float]:
        return [result["scores"]["preservation"] for result in self.call(rows, "--metrics=preservation")]

    def correlate(self, sets: dict[str, list[Row]]) -> None:
        sets = {name: rows[:: self.one_in] for name, rows in sets.items()}
        scores = iter(self.preservation([row for rows in sets.values() for row in rows]))
        for name, rows in sets.items():
            spearman = spearmanr([next(scores) for _ in rows], [float(row["human"]) for row in rows])[0]
            print(f"{name}: Spearman {spearman:.3f} on {len(rows)} pairs")


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file, delimiter="\t"))


def verdicts(run: Runner) -> None:
    """The share of right verdicts on hard pairs and on paragraphs, and whether the confidence is honest."""
    for path in [ROOT / "tests/data/meaning.jsonl", LABELS / "meaning.jsonl", LABELS / "meaning_paragraphs.jsonl"]:
        rows = read(path)[:: run.one_in]
        found = [result["verdict"] for result in run.call(rows, "--metrics=entailment", "--verdict")]
        right = [verdict["kept"] == row["same_meaning"] for row, verdict in zip(rows, found, strict=True)]
        print(f"{path.relative_to(ROOT)}: {sum(right)} of {len(rows)} right")
        groups = defaultdict(list)
        for row, verdict, is_right in zip(rows, found, right, strict=True):
            language = row.get("language")
            band = max(edge for edge in CONFIDENCES if edge <= verdict["confidence"])
            names = [f"confidence from {band}", "same meaning" if row["same_meaning"] else "changed meaning"]
            for name in names + ([language if language in ("en", "ru") else "other languages"] if language else []):
                groups[name].append(is_right)
        print("  " + "; ".join(f"{name} {sum(group)}/{len(group)}" for name, group in sorted(groups.items())))
        print("  wrong:", dict(Counter(row["kind"] for row, is_right in zip(rows, right, strict=True) if not is_right)))


def paragraphs(run: Runner) -> None:
    """A paragraph's paraphrase against the paragraph with one fact reversed, and the loss of a last full stop."""
    rows = read(LABELS / "meaning_paragraphs.jsonl")
    faithful, reversed_ = ([row for row in rows if row["kind"] == kind] for kind in ["paraphrase", "reversed"])
    shortened = [{"source": row["source"], "rewrite": row["source"][:-1]} for row in faithful]
    scores, count = run.preservation(faithful + reversed_ + shortened), len(faithful)
    above = sum(scores[at] > scores[count + at] for at in range(count))
    print(f"paraphrase above a reversed fact: {above} of {count}; lowest less a full stop: {min(scores[-count:]):.3f}")


def sgdd(run: Runner) -> None:
    """The fifth of SGDD-TST's sources that training/meaning.py holds out."""
    run.correlate({"SGDD-TST, held out": read(run.tables / "sgdd-held-out.tsv")})


def sets(run: Runner) -> None:
    by_name = defaultdict(list)
    for row in read(run.data / "similarity/other_sets_eval.tsv"):
        by_name[row["set"]].append(row)
    run.correlate(by_name)


def sts(run: Runner) -> None:
    rows = read(run.data / "similarity/stsb_ru.tsv")
    run.correlate({"Russian STS-B, test": [row for row in rows if row["split"] == "test"]})


def russian(run: Runner) -> None:
    """Outputs of T5 and Delete, model-labelled before any score was seen."""
    dev = read(run.data / "ru/parallel_dev.tsv")
    for name in ["ru_meaning.tsv", "ru_meaning_more.tsv"]:
        labels = read(LABELS / name)[:: run.one_in]
        rows = [{"source": dev[int(it["row"])]["toxic"], "rewrite": dev[int(it["row"])][it["system"]]} for it in labels]
        scored = list(zip(run.preservation(rows), labels, strict=True))
        kept, lost = ([score for score, label in scored if label["keeps_meaning"] == value] for value in "10")
        print(f"{name}: AUC {mannwhitneyu(kept, lost).statistic / len(kept) / len(lost):.3f} on {len(rows)} rewrites")


CHECKS: dict[str, Callable[[Runner], None]] = {
    check.__name__: check for check in [verdicts, paragraphs, sgdd, sets, sts, russian]
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("tables", type=Path, help="the output of training/meaning.py")
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--binary", default="target/release/evenkeel")
    parser.add_argument("--one-in", type=int, default=1, help="score only one row in so many")
    args, flags = parser.parse_known_args()
    for check in args.checks:
        CHECKS[check](Runner(args.binary, args.data, args.tables, flags, args.one_in))


if __name__ == "__main__":
    main()
