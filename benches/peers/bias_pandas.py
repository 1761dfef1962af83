"""pop_bias, cep and uiop in the manner of the Bias-CRS notebooks: a loop over a data frame's rows, with SciPy."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import pearsonr


def report(log: Path, catalog: Path, turns: int) -> dict[str, float]:
    """The means over the first `turns` turns, which stand in order and grouped by conversation."""
    items = pd.read_csv(catalog, sep="\t").sort_values("count", ascending=False, kind="stable")["item_id"].tolist()
    score = {item: 1 - rank / len(items) for rank, item in enumerate(items)}
    # The notebooks search a list here. A set is kinder to them.
    popular = set(items[: len(items) // 10])
    values: dict[str, list[float]] = {"pop_bias": [], "cep": [], "uiop": []}
    conversation = None
    previous: list[float] = []
    warnings.simplefilter("ignore")
    for _, row in pd.read_json(log, lines=True, nrows=turns).iterrows():
        positions = [at for at, item in enumerate(row["recommended"], 1) if item in popular]
        bias = len(positions) / len(row["recommended"]) * sum(1 / (np.log(at) + 1) for at in positions)
        scores = [score.get(item, 0) for item in row["recommended"]]
        link = abs(pearsonr(scores, previous)[0]) if row["conversation_id"] == conversation else 0.5
        values["pop_bias"].append(bias)
        values["cep"].append(bias * link)
        values["uiop"].extend(abs(bias - score.get(target, 0)) for target in row["targets"])
        conversation, previous = row["conversation_id"], scores
    return {name: float(np.nanmean(column)) for name, column in values.items()}
