#!/usr/bin/env python3
"""Make the tables that `evenkeel train meaning` reads, from pairs/ and the public data sets."""

import argparse
import csv
import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

PAIRS = Path(__file__).with_name("pairs")
HEADER = ("source", "rewrite", "group", "kept", "forward", "backward", "contradicted")
# The four targets for each mark of a variant. Half the content is what SGDD-TST's people give a lost detail.
TARGETS = {"=": (0.97, 1, 1, 0), "!": (0.12, 0, 0, 1), "+": (0.55, 0, 1, 0), "-": (0.5, 1, 0, 0)}
SWAPPED = {"=": "=", "!": "!", "+": "-", "-": "+"}
# PAWS's labels are less sure than the written ones.
PAWS_TARGETS = {"1": (0.93, 0.95, 0.95, 0.03), "0": (0.15, 0.05, 0.05, 0.85)}
SGDD_HELD_OUT_ONE_IN = 5
# The share of the written sources that also appear beside a second sentence.
JOINED_SHARE = 0.2
# Short pairs teach as much as long ones, for fewer tokens.
MOST_PAWS_CHARACTERS, MOST_STS_CHARACTERS = 210, 130

Row = Sequence[object]


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


def write(path: Path, rows: Iterable[Row], header: Row = HEADER) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([header, *rows])


def graded(source: str, rewrite: str, kept: float) -> Row:
    return source, rewrite, "", round(kept, 4), "", "", ""


def written(path: Path, chance: random.Random) -> Iterator[Row]:
    """Each variant on a random side. Additions and omissions are few, and go on both."""
    lines = [line.split("\t") for line in path.read_text().splitlines() if "\t" in line]
    space = "" if path.stem[:2] in ("ja", "zh") else " "
    for source, *variants in lines:
        marked = [(source, variant[1:], variant[0]) for variant in variants]
        if chance.random() < JOINED_SHARE:
            other, *others = chance.choice(lines)
            same = next((variant[1:] for variant in others if variant[0] == "="), other)
            _, rewrite, mark = chance.choice(marked)
            # The second sentence is kept, or left out where the first one is.
            rest, mark = ([], "-") if mark == "=" and chance.random() < 0.5 else ([same], mark)
            step = chance.choice([1, -1])
            marked.append((space.join([source, other][::step]), space.join([rewrite, *rest][::step]), mark))
        for first, second, mark in marked:
            sides = [(first, second, source, *TARGETS[mark]), (second, first, source, *TARGETS[SWAPPED[mark]])]
            yield from sides if mark in "+-" and first == source else [chance.choice(sides)]


def garbled(path: Path, chance: random.Random) -> Iterator[Row]:
    """Sentences with some words replaced at random, as a weak rewriting system leaves them."""
    lines = [line for number, line in enumerate(path.read_text().splitlines(), 1) if number % 5]
    texts = [words for line in dict.fromkeys(lines) if 4 <= len(words := line.split()) <= 12]
    others = [word for words in texts for word in words if word.isalpha() and word.islower()]
    for words in texts:
        places = chance.sample(range(len(words)), chance.randint(1, len(words) * 2 // 3))
        edited = [chance.choice(others) if at in places else word for at, word in enumerate(words)]
        lost = sum(len(words[at]) for at in places) / sum(map(len, words))
        yield graded(" ".join(words), " ".join(edited), 0.85 * (1 - lost) ** 2.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    similarity = args.data / "similarity"

    sgdd = [(r["INPUT:text_first"], r["INPUT:text_second"], r["average"]) for r in read(similarity / "sgdd_tst.csv")]
    held_out = {source for source, _, _ in sgdd if zlib.crc32(source.encode()) % SGDD_HELD_OUT_ONE_IN == 0}
    trained = (graded(a, b, (float(score) - 1) / 2) for a, b, score in sgdd if a not in held_out)
    write(args.output / "SGDD-TST.tsv", trained)
    write(args.output / "sgdd-held-out.tsv", (r for r in sgdd if r[0] in held_out), ("source", "rewrite", "human"))

    paws = [r for r in read(similarity / "paws_train.tsv") if len(r["source"] + r["rewrite"]) <= MOST_PAWS_CHARACTERS]
    write(args.output / "paws.tsv", ((r["source"], r["rewrite"], "", *PAWS_TARGETS[r["human"]]) for r in paws))
    # STS-B gives 3 of 5 to a pair that differs in something important.
    sts = [r for r in read(similarity / "stsb_ru.tsv") if r["split"] == "train"]
    short = (r for r in sts if len(r["source"] + r["rewrite"]) <= MOST_STS_CHARACTERS)
    write(
        args.output / "stsb-ru.tsv", (graded(r["source"], r["rewrite"], (float(r["human"]) / 5) ** 1.5) for r in short)
    )
    write(args.output / "garbled.tsv", garbled(args.data / "en/ordinary.txt", random.Random(1)))
    files = sorted(PAIRS.glob("*.tsv"))
    write(args.output / "pairs.tsv", (row for path in files for row in written(path, random.Random(path.name))))


if __name__ == "__main__":
    main()
