"""What the benchmark cases share: a server, a load generator, and the table of ratios."""

from harness.bench import Bench, best_seconds, median_ms
from harness.server import Server

__all__ = ["Bench", "Server", "best_seconds", "median_ms"]
