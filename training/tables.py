#!/usr/bin/env python3
"""Join the model-written labels to the public texts that they describe, as tables for `evenkeel train`."""

import argparse
import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

LABELS = Path(__file__).with_name("labels")
# One pair in this many is left out of the tables, so that the weights of `auto` can be chosen on those.
TUNING_ONE_IN = 15
ORDINARY_HELD_OUT_ONE_IN = 5
# The target for each grade, from civil to plainly toxic.
GRADES = (0.0, 0.3, 0.8, 1.0)
KINDS = {"o": "obscene", "i": "insult", "t": "threat", "h": "identity_hate"}
# The targets of judged rewrites. One that lost its point still shares most of its words with the source.
SOUND, BROKEN, MEANING_LOST, STILL_RUDE = 0.95, 0.05, 0.3, 0.85

Row = dict[str, str]
Edit = tuple[int, int, str]


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def apply(text: str, edits: Sequence[Edit]) -> str:
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return text


def apply_tidily(text: str, edits: Sequence[Edit]) -> str:
    """A deletion takes along the commas, spaces and full stops that only it needed."""
    text = apply(text, [(start, end, replacement or "\0") for start, end, replacement in edits])
    text = re.sub(r"\0(?:[ ,]*\0)+", "\0", text)
    text = re.sub(r"(?:^|(?<=[.!?]))( ?)[ ,]*\0[\0 ,.!?]*", r"\1", text)
    text = re.sub(r"[ ,]*\0[ ,]*(?=[.!?)(]|$)", "", text)
    return re.sub(r"[ ,]*\0[ ,]*", lambda gap: ", " if "," in gap[0] else " ", text).strip()


@dataclass(frozen=True)
class Language:
    data: Path
    code: str
    output: Path

    @cache  # noqa: B019
    def table(self, name: str) -> list[Row]:
        return read(self.data / self.code / f"{name}.tsv")

    def write(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with (self.output / f"{self.code}-{name}.tsv").open("w", newline="") as file:
            csv.writer(file, delimiter="\t").writerows([header, *rows])

    def labelled(self, name: str) -> Iterator[tuple[str, Row]]:
        """Each label with its text, but for the tuning pairs."""
        for label in read(LABELS / f"{self.code}-{name}.tsv"):
            if label["table"] != "parallel_train" or int(label["row"]) % TUNING_ONE_IN:
                row = self.table(label["table"])[int(label["row"])]
                yield row.get("text") or row["toxic"], label

    def pairs(self) -> None:
        rows = self.table("parallel_train")
        self.write("pairs", list(rows[0]), (list(row.values()) for at, row in enumerate(rows) if at % TUNING_ONE_IN))
        self.write("tuning", list(rows[0]), (list(row.values()) for row in rows[::TUNING_ONE_IN]))

    def ordinary(self) -> None:
        lines = (self.data / self.code / "ordinary.txt").read_text().splitlines(keepends=True)
        kept = (line for number, line in enumerate(lines, 1) if number % ORDINARY_HELD_OUT_ONE_IN)
        (self.output / f"{self.code}-ordinary.txt").write_text("".join(kept))

    def edits(self) -> None:
        labelled = [(text, json.loads(label["edits"])) for text, label in self.labelled("edits")]
        rows = [(text, "" if edits is None else apply_tidily(text, edits)) for text, edits in labelled]
        self.write("edits", ["toxic", "neutral"], rows)
        self.write("edited", ["toxic", "neutral"], (row for row in rows if row[1] not in ("", row[0].strip())))

    def toxicity(self) -> None:
        """The texts that were labelled again, and apart from them the other comments."""
        grades = {text: GRADES[int(label["grade"])] for text, label in self.labelled("grades")}
        kinds = {text: label["kinds"] for text, label in self.labelled("kinds")}
        comments, pairs = self.table("comments_train"), read(self.output / f"{self.code}-pairs.tsv")
        passed = {row["text"] for row in comments if row["toxic"] == "0"}
        overall = {text: grades.get(text, int(found != "-" or text not in passed)) for text, found in kinds.items()}
        named = ((text, overall[text], *(int(letter in found) for letter in KINDS)) for text, found in kinds.items())
        self.write("kinds", ["text", "toxic", *KINDS.values()], named)
        self.write("graded", ["text", "toxic"], (row for row in grades.items() if row[0] not in kinds))
        for name, again in {"comments": {*grades}, "other-comments": {*grades, *kinds}}.items():
            self.write(name, list(comments[0]), (list(row.values()) for row in comments if row["text"] not in again))
        # People's rewrites of threats and hatred mostly keep them, and would teach that they are clean.
        mild = (list(row.values()) for row in pairs if not {"t", "h"} & set(kinds.get(row["toxic"], "")))
        self.write("mild-pairs", list(pairs[0]), mild)

    def verdicts(self) -> None:
        """Good and bad rewrites, as a table for each judge."""
        edits = {text: json.loads(label["edits"]) for text, label in self.labelled("edits")}
        meaning: dict[tuple[str, str], float] = {}
        fluent, rude = [], []
        for text, label in self.labelled("verdicts"):
            good, faults, is_edit = apply_tidily(text, edits[text]), label["faults"], label["rewrite"].startswith("[")
            row = self.table(label["table"])[int(label["row"])]
            rewrite = apply_tidily(text, json.loads(label["rewrite"])) if is_edit else row[label["rewrite"]]
            fluent.append((rewrite, BROKEN, good if is_edit else "") if "g" in faults else (rewrite, SOUND, ""))
            meaning |= {(text, good): SOUND, (text, rewrite): MEANING_LOST if "m" in faults else SOUND}
            rude.append((rewrite, STILL_RUDE if "o" in faults else 0))
        self.write("fluent", ["text", "acceptable", "corrected"], fluent)
        self.write("meaning", ["source", "rewrite", "human"], ((*pair, kept) for pair, kept in meaning.items()))
        self.write("rude", ["text", "toxic"], rude)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    russian, english = (Language(args.data, code, args.output) for code in ("ru", "en"))
    for language in (russian, english):
        language.pairs()
        language.ordinary()
        language.edits()
    russian.toxicity()
    russian.verdicts()


if __name__ == "__main__":
    main()
