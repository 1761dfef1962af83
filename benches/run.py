#!/usr/bin/env python3
"""Time evenkeel beside its peers, in one run on one machine, and print the ratios.

Each file in cases/ is a case: a docstring, and `run(bench)`. See README.md in this folder.
"""

import argparse
import importlib
import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

from harness import Bench
from harness.report import hardware, markdown

HERE = Path(__file__).resolve().parent


def main() -> None:
    cases = sorted(path.stem for path in (HERE / "cases").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(cases)}; by default all")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of inputs")
    parser.add_argument("--input", action="append", default=[], metavar="NAME=FILE", help="one input from elsewhere")
    parser.add_argument("--binary", type=Path, default=HERE.parent / "target/release/evenkeel")
    parser.add_argument("--flags", default="", help="more flags for evenkeel, as in --flags='--precision f32'")
    parser.add_argument("--only", nargs="+", metavar="PEER", help="time only these peers")
    parser.add_argument("--seconds", type=float, help="how long to sustain a load; each case has a default")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(cases):
        parser.error(f"no case is named {', '.join(sorted(unknown))}; choose from {', '.join(cases)}")
    if not args.binary.exists():
        parser.error(f"{args.binary} does not exist; run `cargo build --release`, or give --binary")

    inputs = {name: Path(file) for name, _, file in (pair.partition("=") for pair in args.input)}
    bench = Bench(args.binary, args.data, inputs, shlex.split(args.flags), args.only, args.seconds)
    print(hardware())
    figures = {}
    for case in args.cases or cases:
        print(f"running {case}", file=sys.stderr)
        bench.figures = []
        importlib.import_module(f"cases.{case}").run(bench)
        print(f"\n## {case}\n\n{markdown(bench.figures)}", flush=True)
        figures[case] = [asdict(figure) | {"ratio": figure.ratio} for figure in bench.figures]
    if args.json:
        args.json.write_text(json.dumps({"hardware": hardware(), "cases": figures}, indent=2))


if __name__ == "__main__":
    main()
