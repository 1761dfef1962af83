"""Figures, and their table."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    peers: dict[str, float]

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def ranked_peers(self) -> list[tuple[str, float]]:
        """The best first."""
        return sorted(self.peers.items(), key=lambda peer: peer[1], reverse=self.is_rate)

    @property
    def ratio(self) -> float | None:
        """How many times as good as the best peer evenkeel is."""
        if not self.peers or not self.value:
            return None
        best = self.ranked_peers[0][1]
        return self.value / best if self.is_rate else best / self.value


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(figures: list[Figure]) -> str:
    rows = ["| | measured | ratio to the best peer | peers, best first |", "|---|---|---|---|"]
    for figure in figures:
        peers = ", ".join(f"{name} {number(value)}" for name, value in figure.ranked_peers)
        ratio = "" if figure.ratio is None else f"{figure.ratio:.2f}"
        rows.append(f"| {figure.name} | {number(figure.value)} {figure.unit} | {ratio} | {peers} |")
    return "\n".join(rows)


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.processor()}, {cores()} cores"
