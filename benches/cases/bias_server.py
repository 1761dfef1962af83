"""Uploading a million turns of 50 items, and a dashboard's queries on them: first, repeated, and after an append."""

import json
import time
from pathlib import Path

from cases import _recsys_log
from harness import Bench, Server, best_seconds, median_ms

QUERIES = {
    "report": "/v1/logs/big/bias?distributions=true",
    "last 7 days by hour": "/v1/logs/big/bias/rows?by=time,model&interval=1h&from=now-7d",
    "top items": "/v1/logs/big/bias/rows?by=item&limit=20",
}


def run(bench: Bench) -> None:
    catalog, log = _recsys_log.catalog(), _recsys_log.log(1_000_000)
    with bench.serve("--enable", "bias") as server:
        server.call("PUT", "/v1/catalogs/films", catalog.read_bytes())
        before = server.resident_mb()
        bench.record("upload", best_seconds(lambda: upload(server, "big", log), repeats=1), "s")
        bench.record("peak memory added by the upload", peak_mb(server) - before, "MB")
        bench.record("first report, from the database", median_ms(server.get, [QUERIES["report"]]), "ms")
        bench.record("report at another k, from memory", median_ms(server.get, ["/v1/logs/big/bias?k=49"]), "ms")

        for name, query in QUERIES.items():
            server.get(query)
            bench.record(f"{name}, repeated", median_ms(server.get, [query] * 15), "ms")
            after_appends = (query for number in range(15) if append(server, number))
            bench.record(f"{name}, after 100 more turns", median_ms(server.get, after_appends), "ms")
        bench.record("an append of 100 turns", median_ms(lambda number: append(server, number), range(15)), "ms")
        bench.record("peak memory added in all", peak_mb(server) - before, "MB")


def upload(server: Server, name: str, log: Path) -> None:
    with log.open("rb") as file:
        server.call("PUT", f"/v1/logs/{name}?catalog=films", file)


def append(server: Server, number: int) -> object:
    """A late turn for each of 100 conversations from all over the log."""
    turn = {"turn": 4.5, "timestamp": time.time() - 3600, "recommended": _recsys_log.IDS[number:][:50].tolist()}
    lines = (json.dumps(turn | {"conversation_id": f"c{1999 * at + number}"}) for at in range(100))
    return server.call("POST", "/v1/logs/big/turns", "\n".join(lines).encode())


def peak_mb(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
