"""A generated log: conversations of 1 to 9 turns over ten days, with lists of 50 of 7,000 items, popular ones first."""

import json
import time
from pathlib import Path

import numpy as np

ITEMS = 7000
DAYS = 10
DISTINCT_LISTS = 20_000
FOLDER = Path.home() / ".cache/evenkeel-peers/recsys"

random = np.random.default_rng(0)
IDS = random.choice(np.arange(75_000, 210_000), ITEMS, replace=False)
COUNTS = np.floor(3000 / np.arange(1, ITEMS + 1) ** 0.85)


def catalog() -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / "catalog.tsv"
    path.write_text("item_id\tcount\n" + "".join(f"{i}\t{count:.0f}\n" for i, count in zip(IDS, COUNTS, strict=True)))
    return path


def log(turns: int) -> Path:
    """Written once. It ends a day ago, so that the server's gauges of recent turns leave it alone."""
    path = FOLDER / f"log-{turns}.jsonl"
    if path.exists():
        return path
    random = np.random.default_rng(1)
    draws = IDS[random.choice(ITEMS, (DISTINCT_LISTS, 120), p=COUNTS / COUNTS.sum())].tolist()
    lists = [json.dumps(list(dict.fromkeys(row))[:50], separators=(",", ":")) for row in draws]
    picks = random.integers(DISTINCT_LISTS, size=turns).tolist()
    targets = IDS[random.choice(ITEMS, turns, p=COUNTS / COUNTS.sum())].tolist()
    places = [(c, turn) for c, length in enumerate(random.integers(1, 10, turns // 4)) for turn in range(length)]
    start, step = time.time() - (DAYS + 1) * 86_400, DAYS * 86_400 / turns
    with path.with_suffix(".part").open("w") as file:
        for at, (conversation, turn) in enumerate(places[:turns]):
            file.write(
                f'{{"conversation_id":"c{conversation}","turn":{turn},"timestamp":{start + at * step:.0f},'
                f'"model":"{"ab"[conversation % 2]}","recommended":{lists[picks[at]]},"targets":[{targets[at]}]}}\n'
            )
    return path.with_suffix(".part").rename(path)
