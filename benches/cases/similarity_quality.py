"""The similarity metrics against their libraries, the published scores and people. Nothing is timed.

--only takes the parts: overlap, bertscore, merged, causes, english and russian.
"""

import json
import random
import re
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

from cases._pairs import PUBLISHED, read, score
from harness import Bench
from peers import similarity as peers

SERVICE = ("--enable", "similarity")
# Our name of each metric, and its published column.
COLUMNS = {"bleu_char": "bleu", "rouge1": "rouge1", "rouge2": "rouge2", "rouge3": "rouge3", "rougeL": "rougeL"}
BERTSCORE_COLUMN = "bertscore/bert-base-multilingual-cased"
BERTSCORE_PAIRS = 500
# Rows of ru/parallel_dev.tsv from 0, model-labelled before any score was seen.
MEANING_LABELS = Path(__file__).parents[1] / "labels/ru_meaning.tsv"
LOSSES = {"name": r"(?<=[\w,] )[А-ЯЁ][а-яё]+", "number": r"\d+", "clause": r"[^,.!?]*\w\s+\w[^,.!?]*[,.!?]*"}


def run(bench: Bench) -> None:
    for part in [overlap, bertscore, merged, causes, english, russian]:
        if bench.wants(part.__name__):
            part(bench)


def overlap(bench: Bench) -> None:
    rows = read(bench.input(PUBLISHED))
    pairs = [(row["text1"], row["text2"]) for row in rows]
    with bench.serve(*SERVICE) as server:
        for metric in ["bleu", "chrf", "chrf_pp"]:
            errors = np.abs(np.subtract(score(server, pairs, metric), peers.sacrebleu(metric, pairs)))
            bench.record(f"{metric}, worst difference from sacrebleu", errors.max())
        for metric, column in COLUMNS.items():
            errors = np.abs(np.subtract(score(server, pairs, metric), [float(row[column]) for row in rows]))
            bench.record(f"{metric}, rows within 1e-6 of the published", 100 * (errors <= 1e-6).mean(), "%")


def bertscore(bench: Bench) -> None:
    rows = random.Random(1).sample(read(bench.input(PUBLISHED)), BERTSCORE_PAIRS)
    for precision in ["f32", "int8"]:
        with bench.serve(*SERVICE, "--precision", precision) as server:
            scores = score(server, [(row["text1"], row["text2"]) for row in rows], "bertscore")
        errors = np.abs(np.subtract(scores, [float(row[BERTSCORE_COLUMN]) for row in rows]))
        bench.record(f"bertscore in {precision}, mean difference from the published", errors.mean())
        bench.record(f"bertscore in {precision}, worst difference", errors.max())


def merged(bench: Bench) -> None:
    """The published scores, merged with our entities."""
    for metric in json.loads(bench.command("correlate", bench.input(PUBLISHED), "--own-entities", "--json"))["metrics"]:
        bench.record(f"{metric['metric']}, Spearman", metric["spearman"])
        bench.record(f"{metric['metric']}, Spearman merged", metric["spearman_merged"])


def causes(bench: Bench) -> None:
    path = bench.input("similarity/sgdd_tst_loss_reasons.csv")
    rows = read(path)
    report = json.loads(bench.command("correlate", path, "--metrics", "chrf", "--worst", str(len(rows)), "--json"))
    agrees = [(pair["entity"] == "ok") == (rows[pair["index"]]["NE"] == "ok") for pair in report["metrics"][0]["worst"]]
    bench.record("agreement on whether an entity was harmed", 100 * np.mean(agrees), "%")


def english(bench: Bench) -> None:
    rows = sorted(read(bench.input("similarity/other_sets_eval.tsv")), key=lambda row: row["set"])
    for model, flags in {"preservation": [], "its base": ["--use", f"en.preservation={peers.CROSS_ENCODER}"]}.items():
        with bench.serve(*SERVICE, *flags) as server:
            for name, group in groupby(rows, key=lambda row: row["set"]):
                judged = list(group)
                scores = score(server, [(row["source"], row["rewrite"]) for row in judged], "preservation")
                bench.record(f"{name}, {model}", spearmanr(scores, [float(row["human"]) for row in judged])[0])


def russian(bench: Bench) -> None:
    sts = [row for row in read(bench.input("similarity/stsb_ru.tsv")) if row["split"] == "test"]
    dev, labels = read(bench.input("ru/parallel_dev.tsv")), read(MEANING_LABELS)
    outputs = [(dev[int(label["row"])]["toxic"], dev[int(label["row"])][label["system"]]) for label in labels]
    kept = np.array([label["keeps_meaning"] == "1" for label in labels])
    damaged = [(row, *loss) for index, row in enumerate(dev) if (loss := lose(row["neutral1"], random.Random(index)))]
    with bench.serve(*SERVICE) as server:
        for metric in ["preservation", "embedding", "chrf"]:
            scores = score(server, [(row["source"], row["rewrite"]) for row in sts], metric)
            bench.record(f"{metric}, STS-B test", spearmanr(scores, [float(row["human"]) for row in sts])[0])
            whole = score(server, [(row["toxic"], row["neutral1"]) for row, _, _ in damaged], metric)
            above = np.greater(whole, score(server, [(row["toxic"], text) for row, _, text in damaged], metric))
            for kind in ["", *LOSSES]:
                chosen = above[[kind in ("", lost) for _, lost, _ in damaged]]
                bench.record(f"{metric}, above a lost {kind or 'part'} ({len(chosen)} rows)", 100 * chosen.mean(), "%")
            judged = np.array(score(server, outputs, metric))
            wins = mannwhitneyu(judged[kept], judged[~kept]).statistic
            bench.record(f"{metric}, AUC on systems' outputs", wins / kept.sum() / (~kept).sum())


def lose(text: str, chance: random.Random) -> tuple[str, str] | None:
    """Without a name if it has one, else a number, else one of its clauses."""
    for kind, pattern in LOSSES.items():
        rests = [text[: found.start()] + text[found.end() :] for found in re.finditer(pattern, text)]
        if rests := [" ".join(rest.split()) for rest in rests if re.search(r"\w", rest)]:
            return kind, chance.choice(rests)
    return None
