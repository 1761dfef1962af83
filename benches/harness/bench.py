"""The object that each case is given."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from harness.report import Figure
from harness.server import Server

Item = TypeVar("Item")


@dataclass
class Bench:
    binary: Path
    data: Path
    inputs: dict[str, Path]
    flags: list[str]
    only: list[str] | None
    seconds: float | None
    figures: list[Figure] = field(default_factory=list)

    def input(self, name: str) -> Path:
        """The file at this path under --data, or the one given with --input NAME=FILE."""
        path = self.inputs.get(name, self.data / name)
        if not path.exists():
            sys.exit(f"{path} does not exist; give --data, or --input {name}=FILE")
        return path

    def lines(self, name: str) -> list[str]:
        return self.input(name).read_text(encoding="utf-8").splitlines()

    def serve(self, *flags: str) -> Server:
        """Use it in a `with`, which waits until the models are loaded."""
        return Server(self.binary, *flags, *self.flags)

    def command(self, *args: str | Path) -> str:
        """Run one of evenkeel's commands, and return its output."""
        command = [self.binary, *args, *self.flags]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def wants(self, peer: str) -> bool:
        return self.only is None or peer in self.only

    def record(self, name: str, value: float, unit: str = "", peers: Mapping[str, float] | None = None) -> None:
        """Add a row. More is better for a rate (a unit that ends in `/s`), and less for anything else."""
        self.figures.append(Figure(name, value, unit, dict(peers or {})))
        print(f"  {name}: {value:.4g} {unit}", file=sys.stderr)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return min(seconds(work) for _ in range(repeats))


def median_ms(work: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The median time that `work` takes on one item."""
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
