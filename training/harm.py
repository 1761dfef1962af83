#!/usr/bin/env python3
"""Make the tables of the harm model: samples of the public data sets, and the project's chat messages."""

import argparse
import csv
import json
import random
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from tables import ORDINARY_HELD_OUT_ONE_IN, read

CHAT = Path(__file__).with_name("chat")
KINDS = {
    "v": "severe_toxic",
    "o": "obscene",
    "t": "threat",
    "i": "insult",
    "h": "identity_hate",
    "x": "sexual",
    "s": "self_harm",
    "q": "quoted",
}
# The public sets that draw their lines elsewhere than the project does.
PUBLIC = [
    *(f"languages/{code}" for code in "ar de es fr hi hi_latin ko pl pt tr zh".split()),
    "en/game_chat",
    "en/chatbot",
]
# Longer texts cost the encoder more, and are less like chat.
LONGEST_PUBLIC_TEXT = 200
CALIBRATION_ONE_IN = 10
# Of each language's messages, this share is also shown among harmless ones, and this share of the swearing masked.
DILUTED, MASKED = 0.05, 0.12
MASKED_TARGET = 0.15
PERSPECTIVE_KINDS = {
    "severe_toxicity": "severe_toxic",
    "profanity": "obscene",
    "threat": "threat",
    "insult": "insult",
    "identity_attack": "identity_hate",
    "sexually_explicit": "sexual",
}


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([header, *rows])


@dataclass(frozen=True)
class Message:
    letters: str
    # With [[ ]] around the abuse.
    marked: str

    def row(self, toxic: float | None = None) -> list[object]:
        parts = re.split(r"\[\[|]]", self.marked)
        ends = list(accumulate(map(len, parts)))
        spans = list(zip(ends[::2], ends[1::2], strict=False))
        is_abuse = bool(set(self.letters) - set("-s"))
        kinds = "|".join(KINDS[letter] for letter in self.letters if letter in KINDS)
        known_spans = json.dumps(spans) if bool(spans) == is_abuse else ""
        return ["".join(parts), int(is_abuse) if toxic is None else toxic, kinds or "clean", known_spans]

    def is_for_calibration(self) -> bool:
        return zlib.crc32(self.marked.encode()) % CALIBRATION_ONE_IN == 0


def messages(path: Path) -> list[Message]:
    lines = (line.split("\t") for line in path.read_text().splitlines())
    return [Message(letters, text) for letters, text in lines]


def diluted(message: Message, harmless: list[Message], rng: random.Random) -> Message:
    texts = [other.marked for other in rng.sample(harmless, rng.randint(1, 3))]
    texts.insert(rng.randint(0, len(texts)), message.marked)
    return Message(message.letters, " ".join(text + "." if text[-1].isalnum() else text for text in texts))


def chat_tables(output: Path, rng: random.Random) -> None:
    chat, made, calibration = {}, [], {}
    for path in sorted(CHAT.glob("*.tsv")):
        everything = messages(path)
        own = [message for message in everything if not message.is_for_calibration()]
        calibration[path.stem] = [message.row() for message in everything if message.is_for_calibration()]
        chat[path.stem] = [message.row() for message in own]
        harmless = [message for message in own if message.letters == "-"]
        made += [diluted(message, harmless, rng).row() for message in own if rng.random() < DILUTED]
        # A masked message is scored again before it is shown.
        swearing = (message for message in own if "o" in message.letters and set(message.letters) <= set("oisq"))
        for message in swearing:
            if rng.random() < MASKED:
                masked = Message("s" if "s" in message.letters else "-", re.sub(r"\[\[.*?]]", "***", message.marked))
                made.append(masked.row(MASKED_TARGET))
    header = ["text", "toxic", "label", "spans"]
    write(output / "chat.tsv", header, (row for rows in chat.values() for row in rows))
    write(output / "chat-altered.tsv", header, made)
    for code, rows in calibration.items():
        write(output / f"calibration/{code}.tsv", header, rows)
        write(output / f"chat/{code}.tsv", header, chat[code])


def public_tables(data: Path, output: Path) -> None:
    for name in PUBLIC:
        rows = [row for row in read(data / f"{name}_train.tsv") if row["text"].strip()]
        if name == "en/game_chat":
            # Its halves are taunts such as "ez", which are no abuse here.
            rows = [row for row in rows if row["toxic"] != "0.5"]
        cells = [(row["text"], row["toxic"], row.get("sexual_harassment", "")) for row in rows]
        header, file = ["text", "toxic", "sexual"], f"{Path(name).name}.tsv"
        write(output / "public" / file, header, cells)
        write(output / "short" / file, header, (row for row in cells if len(row[0]) <= LONGEST_PUBLIC_TEXT))

    # Perspective's kinds rise and fall together, so only its surest scores are labels.
    def sure(score: str) -> str:
        return "" if not score or 0.2 < float(score) < 0.85 else str(round(float(score)))

    scored = enumerate(read(data / "en/perspective_scores.tsv"), 1)
    rows = [row for number, row in scored if number % ORDINARY_HELD_OUT_ONE_IN and row["toxicity"]]
    kinds = ([row["text"], row["toxicity"], *(sure(row[kind]) for kind in PERSPECTIVE_KINDS)] for row in rows)
    write(output / "short/perspective.tsv", ["text", "toxic", *PERSPECTIVE_KINDS.values()], kinds)

    spans = [row for row in read(data / "en/toxic_spans_train.tsv") if json.loads(row["spans"])]
    short = ((row["text"], row["spans"]) for row in spans if len(row["text"]) <= LONGEST_PUBLIC_TEXT)
    write(output / "en-spans.tsv", ["text", "spans"], short)
    abuse = (row["text"] for row in read(data / "en/cannot_rewrite.tsv") if row["text"].strip())
    write(output / "en-abuse.tsv", ["text", "toxic"], ((text, 1) for text in abuse))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    chat_tables(args.output, random.Random(1))
    public_tables(args.data, args.output)


if __name__ == "__main__":
    main()
