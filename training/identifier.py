#!/usr/bin/env python3
"""Make the language identifier's table: the project's chat messages, and short texts drawn from word frequencies."""

import argparse
import random
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from wordfreq import get_frequency_dict

from harm import CHAT, messages, write
from tables import read

# How many texts to draw for each language, which is also how likely the identifier will think it. Those with no pack
# are there so that they are told as `other`.
DRAWN = (
    {"en": 90_000, "ru": 50_000}
    | dict.fromkeys("cs de es fr id it nl pl pt sv tr uk".split(), 24_000)
    | dict.fromkeys("ar ja zh".split(), 8_000)
    | dict.fromkeys("bg ca da fa fi fil hu is lt lv mk nb ro sh sk sl ur vi".split(), 4_000)
)
COMMONEST_WORDS = 40_000
CHAT_REPEATS = 4
LATIN = "a b v g d e zh z i y k l m n o p r s t u f h ts ch sh sch ' y ' e yu ya"
TRANSLITERATIONS = [
    dict(zip(range(ord("а"), ord("я") + 1), spelling.split(" "), strict=True)) | {ord("ё"): "e"}
    for spelling in (LATIN, "a b v g d e j z i j k l m n o p r s t u f x c ch sh sh  i  e ju ja")
]
UNACCENTED = str.maketrans("áàâãäåąčćçďéèêěęğíîıłňńñóôõöřšśşťúůüýžźż", "aaaaaaacccdeeeeegiiilnnnoooorssstuuuyzzz")


def drawn(code: str, count: int, rng: random.Random) -> Iterator[str]:
    words, frequencies = zip(*list(get_frequency_dict(code, "small").items())[:COMMONEST_WORDS], strict=True)
    # Lists hold a little of other languages' commonest words, and flattening them shows more of the rare ones.
    weights = list(accumulate(frequency**0.8 for frequency in frequencies))
    for _ in range(count):
        text = ("" if code in ("ja", "zh") else " ").join(rng.choices(words, cum_weights=weights, k=rng.randint(1, 7)))
        yield text.translate(UNACCENTED) if rng.random() < 0.2 else text


def real(data: Path, rng: random.Random) -> Iterator[tuple[str, str]]:
    for path in sorted(CHAT.glob("*.tsv")):
        texts = [re.sub(r"\[\[|]]", "", message.marked) for message in messages(path)]
        yield from ((text, path.stem) for text in texts * CHAT_REPEATS)
    for code, name in (("en", "en/parallel_train"), ("ru", "ru/parallel_train")):
        yield from ((row["toxic"], code) for row in read(data / f"{name}.tsv"))
    yield from ((row["text"], "hi") for row in read(data / "languages/hi_latin_train.tsv"))
    for code in ("hi", "ko"):
        yield from ((row["text"], code) for row in read(data / f"languages/{code}_train.tsv")[:6000])
    for text in drawn("ru", 16_000, rng):
        yield text.translate(rng.choice(TRANSLITERATIONS)), "ru"
    for row in read(data / "ru/parallel_train.tsv"):
        yield " ".join(row["toxic"].lower().split()[:6]).translate(rng.choice(TRANSLITERATIONS)), "ru"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("output", type=Path)
    args, rng = parser.parse_args(), random.Random(1)
    rows = [(text, code) for code, count in DRAWN.items() for text in drawn(code, count, rng)]
    rows += real(args.data, rng)
    rng.shuffle(rows)
    write(args.output / "identifier.tsv", ["text", "language"], rows)


if __name__ == "__main__":
    main()
