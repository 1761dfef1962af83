#!/usr/bin/env python3
"""Measure detoxification on public data. Flags after the checks' names go to evenkeel."""

import argparse
import csv
import json
import random
import re
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import sacrebleu

# Obscene roots at the start of a word or behind a prefix. They judge outputs here, and no model or method sees them.
OBSCENITY = re.compile(
    r"\b\w*(fuck|shit|bitch|cunt)\w*|\b(ass|asses|\w*asshole\w*|dicks?|pussy|nigg\w+|fag\w*|whores?)\b"
    r"|\b(на|по|о|а|ни|до|за|вы|у|от|при|про|раз|рас|съ|с(?=п)|под|пере|долбо|долба)?ъ?(ху[йеёяию]|п[иеё]зд|[её]б[аеёиулнт])\w*"
    r"|\bбля([дт]\w*)?\b|\bпид[оа]?р\w*|\bмуда[кч]\w*",
    re.IGNORECASE,
)
SAMPLE = 2000
CHECKS = Path(__file__).parents[1] / "labels/rewriting"

Result = dict[str, Any]


@dataclass
class Runner:
    binary: str
    data: Path
    flags: list[str]
    keep: Path

    def call(self, *args: str | Path, lines: Iterable[str] = ()) -> list[Result]:
        command = [self.binary, *args, "--json", "--log=warn", *self.flags]
        output = subprocess.check_output(command, input="".join(f"{line}\n" for line in lines).encode())
        return [json.loads(line) for line in output.splitlines()]

    def lines(self, name: str) -> list[str]:
        return (self.data / name).read_text().splitlines()

    def table(self, name: str) -> list[dict[str, str]]:
        with (self.data / name).open(newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def save(self, name: str, lines: Iterable[str]) -> Path:
        (self.keep / name).write_text("".join(f"{line}\n" for line in lines))
        return self.keep / name

    def detox(self, name: str, texts: list[str], *flags: str | Path) -> list[Result]:
        results = self.call("detox", *flags, lines=texts)
        self.save(f"{name}.jsonl", (json.dumps(result, ensure_ascii=False) for result in results))
        return results

    def delete(self, texts: list[str]) -> list[Result]:
        return self.detox("delete", texts, "--method=delete", "--vocabulary", self.data / "ru/toxic_vocabulary.txt")

    def baseline_sample(self) -> tuple[list[str], list[str]]:
        """The published test texts, and their published Delete outputs."""
        rows = list(zip(self.lines("ru/baseline_inputs.txt"), self.lines("ru/baseline_delete.txt"), strict=True))
        rows = random.Random(1).sample(rows, SAMPLE)
        return [text for text, _ in rows], [output for _, output in rows]


def attempts(results: list[Result]) -> list[str]:
    return [result.get("attempt") or result["text"] or "" for result in results]


def people(runner: Runner) -> None:
    """`auto` against people's rewrites."""
    for language in ("ru", "en"):
        rows = runner.table(f"{language}/parallel_dev.tsv")
        texts = [row["toxic"] for row in rows]
        results = runner.detox(f"{language}-dev", texts)
        references = [[row[f"neutral{number}"] or row["neutral1"] for row in rows] for number in (1, 2, 3)]
        copied, edited = (sacrebleu.corpus_chrf(outputs, references).score for outputs in (texts, attempts(results)))
        returned = [result["text"] for result in results if result["text"]]
        obscene = sum(bool(OBSCENITY.search(text)) for text in returned) / len(returned)
        print(f"{language}: chrF {edited:.2f} (copy {copied:.2f}); {obscene:.1%} of returned texts hold an obscenity")
        for field in ("status", "reason"):
            counts = Counter(result[field] for result in results if field in result)
            print("   ", ", ".join(f"{name} {count / len(rows):.1%}" for name, count in counts.most_common()))


def written(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (CHECKS / f"{name}.tsv").read_text().splitlines()]


def unseen_texts(runner: Runner, language: str) -> list[str]:
    """Support and game chat, and Reddit or forum comments."""
    if language == "en":
        public = [row["toxic"] for row in runner.table("en/reddit_parallel_dev.tsv")]
    else:
        forum = (row for row in runner.table("ru/forum_eval.tsv") if row["part"] == "check" and row["toxic"] == "1")
        public = [row["text"] for row in forum if len(row["text"]) <= 200][:200]
    return [text for _, text in written(language)] + [" ".join(text.split()) for text in public]


def shown(runner: Runner) -> None:
    """How many toxic messages get a rewrite at each confidence, and how many of those a reader found right.

    verdicts.tsv names a text and its rewrite by their checksum. Rewrites that it lacks are saved for reading.
    """
    verdicts = dict(written("verdicts"))
    for language in ("en", "ru"):
        texts = unseen_texts(runner, language)
        results = runner.detox(f"{language}-shown", texts)
        passed = [
            (text, result) for text, result in zip(texts, results, strict=True) if result["status"] == "rewritten"
        ]
        judged = [
            (text, attempts([result])[0], result["confidence"]) for text, result in passed if "confidence" in result
        ]
        keys = [f"{zlib.crc32(f'{text} -> {rewrite}'.encode()):08x}" for text, rewrite, _ in judged]
        unread = [f"{key}\t{row[0]}\t{row[1]}" for key, row in zip(keys, judged, strict=True) if key not in verdicts]
        runner.save(f"{language}-unread.tsv", unread)
        outcomes = Counter(result.get("reason") or result.get("method") or "clean" for result in results)
        print(f"{language}: {dict(outcomes)}; {len(unread)} rewrites have no verdict")
        read = [(row[2], verdicts[key] == "1") for key, row in zip(keys, judged, strict=True) if key in verdicts]
        for least in (0.0, 0.5, 0.6, 0.7, 0.8, 0.9):
            if right := [is_right for confidence, is_right in read if confidence >= least]:
                print(f"    from {least}: {len(right)} of {len(passed)} rewritten, {mean(right):.0%} right")
        for middle in (0.6, 0.8, 0.9):
            if right := [is_right for confidence, is_right in read if abs(confidence - middle) <= 0.05]:
                print(f"    about {middle}: {mean(right):.0%} of {len(right)} right")


def hard(runner: Runner) -> None:
    """What becomes of swearing that carries the meaning, of threats under swearing, and of calls for help."""
    kinds, texts = zip(*written("hard"), strict=True)
    outcomes: Counter[tuple[str, str]] = Counter()
    for kind, result in zip(kinds, runner.detox("hard", list(texts)), strict=True):
        flag = " and flagged" if "self_harm" in result["flags"] else ""
        outcomes[kind, (result.get("method") or result["status"]) + flag] += 1
    for (kind, outcome), count in sorted(outcomes.items()):
        print(kind, outcome, count, sep="\t")


def table(runner: Runner) -> None:
    """The published table, on a sample of its texts."""
    texts, published = runner.baseline_sample()
    methods: dict[str, Callable[[], list[str]]] = {
        "auto": lambda: attempts(runner.detox("auto", texts)),
        "mlm": lambda: attempts(runner.detox("mlm", texts, "--method=mlm")),
        "published Delete": lambda: published,
        "duplicate": lambda: texts,
    }
    inputs = runner.save("inputs.txt", texts)
    for name, outputs in methods.items():
        [means] = runner.call("evaluate", "-b", "256", "-i", inputs, "-p", runner.save("outputs.txt", outputs()))
        print(name, *(f"{score} {means[score]:.3f}" for score in ("sta", "cs", "fl", "js")), sep=" | ", flush=True)


def delete(runner: Runner) -> None:
    """How often `delete` keeps the words that the published Delete kept."""
    texts, published = runner.baseline_sample()
    ours, theirs = (
        [re.findall(r"\w+", text.lower()) for text in side] for side in (attempts(runner.delete(texts)), published)
    )
    pairs = list(zip(ours, theirs, strict=True))
    same, fewer = sum(a == b for a, b in pairs), sum(Counter(a) < Counter(b) for a, b in pairs)
    print(f"the same words in {same / len(pairs):.1%} of the rows; ours only removes more in {fewer / len(pairs):.1%}")


def main() -> None:
    checks = {check.__name__: check for check in (people, shown, hard, table, delete)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/evenkeel")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the results, for reading")
    parser.add_argument("checks", nargs="+", choices=list(checks))
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.checks:
            checks[name](Runner(args.binary, args.data, flags, args.keep or Path(scratch)))


if __name__ == "__main__":
    main()
