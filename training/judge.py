#!/usr/bin/env python3
"""Make the tables of rewrites with their faults: for the meaning model, the edit tagger and `train judge`."""

import argparse
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from harm import CHAT, messages, write
from tables import LABELS, Edit, Language, apply, apply_tidily, read

WRITTEN = Path(__file__).with_name("rewrites")
LONGEST_TEXT = 110
# Of each language's other edits, so many stand beside those of chat, so that the tagger forgets nothing.
REHEARSED = {"en": 1500, "ru": 3500}
HEADS = {"o": "inoffensive", "g": "grammatical", "m": "true"}
KEPT, LOST = 0.95, 0.3


@dataclass(frozen=True)
class Rewrite:
    source: str
    text: str
    # The letters of HEADS. A capital is a fault that is only likely.
    faults: str

    def row(self) -> list[object]:
        heads = [0 if letter in self.faults else 0.35 if letter.upper() in self.faults else 1 for letter in HEADS]
        return [self.source, self.text, *heads, "" if "M" in self.faults else LOST if "m" in self.faults else KEPT]


def written(code: str) -> Iterator[list[Rewrite]]:
    for line in (WRITTEN / f"{code}.txt").read_text().splitlines():
        before, old, variants, after = re.split(r"[\[|\]]", line)
        pairs = (variant.split(" ", 1) for variant in variants.split("~"))
        yield [Rewrite(before + old + after, " ".join((before + new + after).split()), faults) for faults, new in pairs]


def proposals(language: Language, *uses: str) -> Iterator[Rewrite]:
    chat = [str(message.row()[0]) for message in messages(CHAT / f"{language.code}.tsv")]
    for label in read(LABELS / f"{language.code}-proposals.tsv"):
        if label["use"] in uses:
            at = int(label["row"])
            row = {"text": chat[at]} if label["table"] == "chat" else language.table(label["table"])[at]
            text = row.get("text") or row["toxic"]
            yield Rewrite(text, apply(text, json.loads(label["edits"])), label["faults"])


def labelled_edits(language: Language) -> dict[str, list[Edit]]:
    edits = {text: json.loads(label["edits"]) for text, label in language.labelled("edits")}
    return {text: edits for text, edits in edits.items() if edits and len(text) <= LONGEST_TEXT}


def spoiled(language: Language, rng: random.Random) -> Iterator[list[Rewrite]]:
    """The labelled edits are the fewest that do, so a word that they replace is one that the sentence needs."""
    labelled = labelled_edits(language)
    replacements = [new for edits in labelled.values() for *_, new in edits if new]
    for text, edits in labelled.items():
        at = rng.randrange(len(edits))
        (start, end, new), others = edits[at], edits[:at] + edits[at + 1 :]
        wrong = rng.choice(["", rng.choice(replacements)])
        if new:
            changed, faults = [*edits[:at], (start, end, wrong), *edits[at + 1 :]], "GM"
        else:
            changed, faults = others, "O"
        if changed and (not new or wrong != new):
            yield [Rewrite(text, apply_tidily(text, edits), "-"), Rewrite(text, apply_tidily(text, changed), faults)]


def verdicts(language: Language) -> Iterator[list[Rewrite]]:
    """Each labelled rewrite, and beside a faulty one the sound rewrite of the same text."""
    edits = labelled_edits(language)
    for text, label in language.labelled("verdicts"):
        if text in edits:
            row, name = language.table(label["table"])[int(label["row"])], label["rewrite"]
            rewrite = apply_tidily(text, json.loads(name)) if name.startswith("[") else row[name]
            sound = [] if label["faults"] == "-" else [Rewrite(text, apply_tidily(text, edits[text]), "-")]
            yield [*sound, Rewrite(text, rewrite, label["faults"])]


def paraphrases(language: Language, unseen: set[str]) -> Iterator[list[Rewrite]]:
    for row in language.table("reddit_parallel_train"):
        if len(row["toxic"]) <= LONGEST_TEXT and row["toxic"] not in unseen and row["neutral1"]:
            yield [Rewrite(row["toxic"], row["neutral1"], "-")]


def editing_tables(language: Language, groups: list[list[Rewrite]], rng: random.Random) -> None:
    """Each text's first right rewrite, for the editor and the tagger."""
    right = (next((rewrite for rewrite in group if rewrite.faults == "-"), None) for group in groups)
    pairs = [(rewrite.source, rewrite.text) for rewrite in right if rewrite and rewrite.text]
    language.write("chat-edited", ["toxic", "neutral"], pairs)
    others = rng.sample(read(language.output / f"{language.code}-edits.tsv"), REHEARSED[language.code])
    language.write("rehearsed-edits", ["toxic", "neutral"], (list(row.values()) for row in others))


def tables(language: Language, rng: random.Random) -> None:
    held_out = list(proposals(language, "calibration"))
    learned = groupby(proposals(language, "learning", "correction"), lambda rewrite: rewrite.source)
    groups = [*written(language.code), *(list(group) for _, group in learned)]
    editing_tables(language, groups, rng)
    groups *= 2
    if language.code == "en":
        groups += rng.sample(list(spoiled(language, rng)), 1400)
        groups += rng.sample(list(paraphrases(language, {rewrite.source for rewrite in held_out})), 400)
    else:
        groups += rng.sample(list(verdicts(language)), 3000)
    rng.shuffle(groups)
    rows = (rewrite.row() for group in groups for rewrite in group if rewrite.text)
    write(language.output / f"judge-{language.code}.tsv", ["source", "rewrite", *HEADS.values(), "kept"], rows)
    verdict = ([rewrite.source, rewrite.text, int(rewrite.faults == "-")] for rewrite in held_out)
    write(language.output / f"verdicts-{language.code}.tsv", ["source", "rewrite", "acceptable"], verdict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    for code in REHEARSED:
        tables(Language(args.data, code, args.output), random.Random(1))


if __name__ == "__main__":
    main()
