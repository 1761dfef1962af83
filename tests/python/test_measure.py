"""The classifier's figures equal scikit-learn's, and the intervals and tests of both commands equal SciPy's."""

import csv
import json
import random
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

from conftest import BINARY
from harness import Server

CHAT = Path(__file__).parents[2] / "benches/labels/chat"


def run(*args: object) -> Any:
    printed = subprocess.run([str(BINARY), *map(str, args), "--json"], stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def write(path: Path, rows: list[dict[str, Any]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


def near(value: Any) -> Any:
    return pytest.approx(value, abs=1e-9)


@pytest.fixture(scope="module")
def rows() -> list[dict[str, Any]]:
    """Chat in two languages, with some labels turned over for errors, and some texts repeated for ties."""
    rng = random.Random(1)
    lines = [line for code in ("de", "es") for line in (CHAT / f"{code}.tsv").read_text().splitlines()]
    cells = [line.split("\t") for line in rng.sample(lines, 100)]
    return [
        {"text": text, "toxic": int((mark != "-") ^ (rng.random() < 0.15)), "insult": int(rng.random() < 0.3)}
        for mark, text, *_ in cells + cells[:20]
    ]


def placements(scores: np.ndarray, toxic: np.ndarray) -> list[np.ndarray]:
    wins = np.heaviside(scores[toxic == 1][:, None] - scores[toxic == 0][None, :], 0.5)
    return [wins.mean(axis=1), wins.mean(axis=0)]


def delong_error(sides: list[np.ndarray]) -> float:
    return float(np.sqrt(sum(stats.sem(side) ** 2 for side in sides)))


def assert_rates(point: dict[str, Any], scores: np.ndarray, toxic: np.ndarray) -> None:
    flagged = (scores >= point["threshold"]).astype(int)
    expected = metrics.precision_recall_fscore_support(toxic, flagged, average="binary", zero_division=np.nan)[:3]
    assert [point[name] for name in ("precision", "recall", "f1")] == near(
        [None if np.isnan(x) else x for x in expected]
    )
    passed, wrong, missed, found = metrics.confusion_matrix(toxic, flagged, labels=[0, 1]).ravel()
    for name, part, rest in [("precision", found, wrong), ("recall", found, missed), ("false_alarms", wrong, passed)]:
        if part + rest:
            assert point[f"{name}_interval"] == near(
                list(stats.binomtest(part, part + rest).proportion_ci(0.95, "wilson"))
            )


def assert_figures(report: dict[str, Any], scores: np.ndarray, toxic: np.ndarray) -> None:
    assert_rates(report, scores, toxic)
    if len(set(toxic)) < 2:
        assert report["auc"] is None
        return
    assert report["auc"] == near(metrics.roc_auc_score(toxic, scores))
    assert report["average_precision"] == near(metrics.average_precision_score(toxic, scores))
    best = max((metrics.f1_score(toxic, scores >= threshold), -threshold) for threshold in set(scores))
    assert [report["best_f1"], report["best_threshold"]] == near([best[0], -best[1]])


def test_the_command_equals_scikit_learn(rows: list[dict[str, Any]], tmp_path: Path) -> None:
    (tmp_path / "texts").write_text("".join(row["text"] + "\n" for row in rows))
    second = "built-in/ru-toxicity"
    results, others = (run("toxicity", tmp_path / "texts", *use) for use in ([], ["--use", f"toxicity={second}"]))
    [report] = run("measure", write(tmp_path / "rows.csv", rows), "--against", second)
    scores, other = (np.array([result["toxicity"] for result in them]) for them in (results, others))
    toxic = np.array([row["toxic"] for row in rows])

    assert_figures(report, scores, toxic)
    assert_figures(report["against"], other, toxic)
    for point in report["thresholds"]:
        assert_rates(point, scores, toxic)
    languages = np.array([result["language"] for result in results])
    for language in set(languages):
        assert_figures(report["by_language"][language], scores[languages == language], toxic[languages == language])
    insults = np.array([result["labels"]["insult"] for result in results])
    assert_figures(report["by_label"]["insult"], insults, np.array([row["insult"] for row in rows]))

    auc, difference = report["auc"], report["against"]["difference"]
    error = delong_error(placements(scores, toxic)) / (auc * (1 - auc))
    assert report["auc_interval"] == near(list(special.expit(stats.norm.interval(0.95, special.logit(auc), error))))
    gain = report["against"]["auc"] - auc
    error = delong_error([b - a for a, b in zip(placements(scores, toxic), placements(other, toxic), strict=True)])
    assert [difference["auc"], difference["auc_p_value"]] == near([gain, 2 * stats.norm.sf(abs(gain) / error)])
    first_right, second_right = ((them >= 0.5) == toxic for them in (scores, other))
    only_first, differ = int((first_right & ~second_right).sum()), int((first_right != second_right).sum())
    assert difference["verdicts_p_value"] == near(stats.binomtest(only_first, differ).pvalue)


def test_the_route_equals_scikit_learn(rows: list[dict[str, Any]]) -> None:
    texts, toxic = ([row[name] for row in rows] for name in ("text", "toxic"))
    with Server(BINARY, "--enable", "toxicity") as server:
        report = server.post("/v1/evaluations/toxicity", {"texts": texts, "toxic": toxic, "threshold": 0.3})
        results = server.post("/v1/toxicity", {"texts": texts, "priority": "bulk"})["results"]
    assert report["threshold"] == 0.3
    assert_figures(report, np.array([result["toxicity"] for result in results]), np.array(toxic))


@pytest.mark.parametrize("seed", range(3))
def test_systems_equal_scipy(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    kept = {"a": 0.9, "b": 0.85, "c": 0.8, "d": 0.5}
    sources = [[f"w{rng.randrange(500)}" for _ in range(12)] for _ in range(rng.choice([4, 40]))]
    pairs = [
        {"source": " ".join(words), "rewrite": " ".join(w for w in words if rng.random() < share), "system": system}
        | {"human": rng.gauss(share, 0.3), "overlap": 1, "share": 0}
        for words in sources
        for system, share in kept.items()
    ]
    rng.shuffle(pairs)
    table = write(tmp_path / "pairs.csv", pairs)
    scored = sorted(run("similarity", table, "--metrics", "chrf"), key=lambda row: row["columns"]["source"])
    of = {system: [row for row in scored if row["columns"]["system"] == system] for system in kept}
    chrf = {system: [row["scores"]["chrf"] for row in them] for system, them in of.items()}

    [report] = run("similarity", table, "--metrics", "chrf", "--by", "system")
    for system in report["systems"]:
        scores, found = chrf[system["system"]], system["metrics"]["chrf"]
        interval = stats.ttest_1samp(scores, 0).confidence_interval()
        assert [found["mean"], *found["interval"]] == near([np.mean(scores), *interval])
    assert len(report["comparisons"]) == 6
    holm = 0.0
    for rank, test in enumerate(sorted(report["comparisons"], key=lambda test: test["p_value"])):
        expected = stats.ttest_rel(chrf[test["better"]], chrf[test["worse"]])
        holm = min(1, max(holm, (6 - rank) * expected.pvalue))
        found = [test["p_value"], test["p_adjusted"], *test["interval"]]
        assert found == near([expected.pvalue, holm, *expected.confidence_interval()])

    [validation] = run("correlate", table, "--metrics", "chrf", "--worst", 0)
    means = [np.mean(scores) for scores in chrf.values()]
    human = [np.mean([float(row["columns"]["human"]) for row in them]) for them in of.values()]
    expected = [correlation(means, human)[0] for correlation in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
    level = validation["metrics"][0]["system_level"]
    assert [level["pearson"], level["spearman"], level["kendall"]] == near(expected)
