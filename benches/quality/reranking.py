"""What re-ranking loses at 10 where pop_bias has fallen by 40%, beside sorting by ln(rank) + w ln(count).

Each folder is what `evenkeel augment trial -o` wrote. The rule is tried on the first 50 candidates, and on all of them.
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

K = 10
REDUCTION = 0.4
HALVINGS = 12
Figures = dict[str, float]


class Log:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.path, self.catalog = binary, folder / "none.jsonl", folder / "catalog.jsonl"
        counts = {item["id"]: item["count"] for item in map(json.loads, self.catalog.read_text().splitlines())}
        self.turns = [json.loads(line) for line in self.path.read_text().splitlines()]
        self.lists = [[entry["id"] for entry in turn["recommended"]] for turn in self.turns]
        self.log_counts = np.log([[max(counts[item], 1) for item in items] for items in self.lists])

    def command(self, *args: str | Path, text: str = "") -> dict:
        command = [self.binary, *args, "--catalog", self.catalog, "-k", str(K), "--json"]
        return json.loads(subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout)

    def reranked(self, strength: float, flags: tuple[str, ...] = ()) -> Figures:
        return values(self.command("tradeoff", self.path, "--strengths", str(strength), *flags)["points"][-1])

    def by_rule(self, weight: float, depth: int | None) -> Figures:
        counts = self.log_counts[:, :depth]
        orders = np.argsort(np.log(np.arange(counts.shape[1]) + 1) + weight * counts, kind="stable")[:, :K]
        turns = zip(self.turns, self.lists, orders, strict=True)
        lines = (json.dumps(turn | {"recommended": [items[at] for at in order]}) for turn, items, order in turns)
        return values(self.command("bias", "-", text="\n".join(lines)))


def values(report: dict) -> Figures:
    return {name: report["metrics"][name]["value"] for name in ("pop_bias", "hit", "ndcg", "average_popularity")}


def least_setting(figures: Callable[[float], Figures], highest: float, goal: float) -> float:
    """`highest` if even that doesn't reach the goal."""
    low, high = 0.0, highest
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if figures(middle)["pop_bias"] <= goal else (middle, high)
    return high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parents[2] / "target/release/evenkeel")
    args = parser.parse_args()
    for folder in args.folders:
        log = Log(args.binary, folder)
        base = log.reranked(0)
        print(f"{folder}: {len(log.turns)} turns,", ", ".join(f"{name} {value:.4f}" for name, value in base.items()))
        methods: list[tuple[str, Callable[[float], Figures], float]] = [
            ("re-ranking", log.reranked, 1),
            ("calibrated", partial(log.reranked, flags=("--calibrated",)), 1),
            ("the rule on 50", partial(log.by_rule, depth=50), 16),
            ("the rule on all", partial(log.by_rule, depth=None), 16),
        ]
        for method, figures, highest in methods:
            setting = least_setting(figures, highest, (1 - REDUCTION) * base["pop_bias"])
            changes = (f"{name} {value / base[name] - 1:+.1%}" for name, value in figures(setting).items())
            print(f"  {method}, at {setting:.3f}:", ", ".join(changes))


if __name__ == "__main__":
    main()
