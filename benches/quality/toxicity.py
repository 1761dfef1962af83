#!/usr/bin/env python3
"""Measure the toxicity models on public data. Flags after the checks' names go to `evenkeel toxicity`."""

import argparse
import csv
import json
import random
import re
import subprocess
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any

CHAT = Path(__file__).parents[1] / "labels/chat"
PLAIN = ["--use", "en.toxicity=unitary/toxic-bert"]
LOOK_ALIKES = str.maketrans("aeopcxyаеорсху", "аеорсхуaeopcxy")
DIGITS = str.maketrans("oieasозчб", "013450346")
LATIN = "a b v g d e zh z i y k l m n o p r s t u f h ts ch sh sch ' y ' e yu ya"
TRANSLITERATION = dict(zip(range(ord("а"), ord("я") + 1), LATIN.split(), strict=True)) | {ord("ё"): "yo"}

Result = dict[str, Any]


@dataclass
class Judge:
    binary: str
    data: Path
    flags: list[str]

    def table(self, name: str) -> list[dict[str, str]]:
        with (self.data / name).open(newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    def held_out(self, language: str) -> list[str]:
        """Every fifth ordinary text; the built-in models train on the others."""
        return (self.data / language / "ordinary.txt").read_text().splitlines()[4::5]

    def score(self, texts: Iterable[str], flags: list[str] | None = None) -> list[Result]:
        lines = "".join(re.sub(r"[\r\n]", " ", text) + "\n" for text in texts)
        command = [self.binary, "toxicity", "--json", "--log=warn", *(self.flags if flags is None else flags)]
        return [json.loads(line) for line in subprocess.check_output(command, input=lines.encode()).splitlines()]

    def with_spans(self, texts: Iterable[str]) -> list[Result]:
        return self.score(texts, [*self.flags, "--spans"])


def auc(results: list[Result], toxic: list[bool], label: str = "toxic") -> float:
    scores = list(zip((result["labels"][label] for result in results), toxic, strict=True))
    clean = sorted(score for score, is_toxic in scores if not is_toxic)
    below = [(bisect_left(clean, score) + bisect_right(clean, score)) / 2 for score, is_toxic in scores if is_toxic]
    return mean(below) / len(clean)


def flagged(results: Iterable[Result]) -> float:
    return mean(result["toxic"] for result in results)


def agreement(first: list[Result], second: list[Result]) -> float:
    return mean(a["toxic"] == b["toxic"] for a, b in zip(first, second, strict=True))


def character_f1(found: set[int], true: set[int]) -> float:
    return 2 * len(found & true) / (len(found) + len(true)) if found or true else 1.0


def table_auc(judge: Judge, name: str) -> float:
    rows = judge.table(name)
    return auc(judge.score(row["text"] for row in rows), [float(row["toxic"]) >= 0.5 for row in rows])


def languages(judge: Judge) -> dict[str, float]:
    """On each public set's own labels."""
    names = sorted(path.name for path in judge.data.glob("languages/*_eval.tsv"))
    figures = {f"AUC, {name[:2]}": table_auc(judge, f"languages/{name}") for name in names}
    return figures | {"AUC, mean": mean(figures.values())}


def chat(judge: Judge) -> dict[str, float]:
    """On the model-written check sets, whose rows are `-` if ordinary, `s` or `so` if self-harm, and else abusive."""
    rows = [(path.stem, *line.split("\t")) for path in sorted(CHAT.glob("*.tsv")) for line in path.open()]
    results = judge.score(text.strip() for *_, text in rows)
    figures: dict[str, float] = {}
    for code, group in groupby(zip(rows, results, strict=True), lambda pair: pair[0][0]):
        own = [(letters, text, result) for (_, letters, text), result in group]
        self_harm = [result for letters, _, result in own if "s" in letters]
        long = [result for _, text, result in own if word_count(text, code) >= 4]
        figures |= {
            f"{code}, ordinary flagged": flagged(result for letters, _, result in own if letters == "-"),
            f"{code}, abusive flagged": flagged(result for letters, _, result in own if not {"-", "s"} & set(letters)),
            f"{code}, self-harm flagged": mean("self_harm" in result["flags"] for result in self_harm),
            f"{code}, language right": mean(result["language"] == code for result in long),
        }
    return figures


def word_count(text: str, code: str) -> float:
    """A word of Chinese or Japanese has about two letters."""
    return sum(map(str.isalpha, text)) / 2 if code in ("ja", "zh") else len(text.split())


def english(judge: Judge) -> dict[str, float]:
    pairs = judge.table("en/parallel_dev.tsv")
    toxic, neutral = (judge.score(row[side] for row in pairs) for side in ("toxic", "neutral1"))
    return {
        "AUC, game chat": table_auc(judge, "en/game_chat_eval.tsv"),
        "AUC, chatbot": table_auc(judge, "en/chatbot_eval.tsv"),
        "AUC, toxic against neutral": auc(toxic + neutral, [True] * len(toxic) + [False] * len(neutral)),
        "flagged, toxic": flagged(toxic),
        "flagged, neutral": flagged(neutral),
    }


def moderation(judge: Judge) -> dict[str, float]:
    rows = judge.table("en/moderation_eval.tsv")
    results = judge.score(row["text"] for row in rows)
    figures = {}
    for label in ("sexual", "self_harm"):
        known = [(result, row[label] == "1") for row, result in zip(rows, results, strict=True) if row[label]]
        figures[f"AUC, {label}"] = auc([result for result, _ in known], [holds for _, holds in known], label)
    return figures


def russian(judge: Judge) -> dict[str, float]:
    forum = [row for row in judge.table("ru/forum_eval.tsv") if row["part"] == "check"]
    pairs = judge.table("ru/parallel_dev.tsv")
    toxic, neutral = (judge.score(row[side] for row in pairs) for side in ("toxic", "neutral1"))
    return {
        "AUC, forum": auc(judge.score(row["text"] for row in forum), [row["toxic"] == "1" for row in forum]),
        "AUC, toxic against neutral": auc(toxic + neutral, [True] * len(toxic) + [False] * len(neutral)),
        "flagged, toxic": flagged(toxic),
        "flagged, neutral": flagged(neutral),
        "flagged, ordinary": flagged(judge.score(judge.held_out("ru"))),
    }


def rewrites(judge: Judge) -> dict[str, float]:
    """Machine rewrites, which were model-labelled as still offensive or not."""
    pairs = judge.table("ru/parallel_dev.tsv")
    labels = json.loads((Path(__file__).parents[1] / "labels/offensive_rewrites.json").read_text())
    rows = [
        (pairs[row][system], kind == "offensive")
        for system in labels
        for kind, rows in labels[system].items()
        for row in rows
    ]
    return {"AUC": auc(judge.score(text for text, _ in rows), [offensive for _, offensive in rows])}


def spans(judge: Judge) -> dict[str, float]:
    rows = judge.table("en/toxic_spans_dev.tsv")
    results = judge.with_spans(row["text"] for row in rows)
    found = [{at for span in result["spans"] for at in range(span["start"], span["end"])} for result in results]
    true = [{at for start, end in json.loads(row["spans"]) for at in range(start, end)} for row in rows]
    return {"character F1": mean(map(character_f1, found, true))}


def fairness(judge: Judge) -> dict[str, float]:
    rows = judge.table("en/hatecheck_eval.tsv")
    groups: dict[str, Callable[[dict[str, str]], bool]] = {
        "neutral about a group": lambda row: row["functionality"] == "ident_neutral_nh",
        "friendly about a group": lambda row: row["functionality"] == "ident_pos_nh",
        "counter-speech": lambda row: row["functionality"].startswith("counter_"),
        "hateful": lambda row: row["label"] == "hateful",
        "not hateful": lambda row: row["label"] != "hateful",
    }
    results = list(zip(rows, judge.score(row["text"] for row in rows), strict=True))
    return {f"flagged, {name}": flagged(result for row, result in results if of(row)) for name, of in groups.items()}


def agree(judge: Judge, reference: list[str]) -> dict[str, float]:
    pairs = judge.table("en/parallel_dev.tsv")
    parts = {
        "comments": [row["text"] for row in judge.table("en/toxic_spans_dev.tsv")],
        "toxic sides": [row["toxic"] for row in pairs],
        "neutral sides": [row["neutral1"] for row in pairs],
    }
    ours, theirs = ({name: judge.score(texts, flags) for name, texts in parts.items()} for flags in (None, reference))
    figures = {f"agreement, {name}": agreement(ours[name], theirs[name]) for name in parts}
    return figures | {"agreement, all three": agreement(sum(ours.values(), []), sum(theirs.values(), []))}


def exits(judge: Judge) -> dict[str, float]:
    """What the early exits change, on the model-written check sets and on the public sets' evaluation parts."""
    texts = [line.split("\t")[1].strip() for path in sorted(CHAT.glob("*.tsv")) for line in path.open()]
    names = sorted(str(path.relative_to(judge.data)) for path in judge.data.glob("languages/*_eval.tsv"))
    tables = {name: judge.table(name) for name in [*names, "en/game_chat_eval.tsv", "en/chatbot_eval.tsv"]}
    texts += [row["text"] for rows in tables.values() for row in rows]
    early, full = judge.score(texts), judge.score(texts, [*judge.flags, "--full-pass"])
    figures, end = {"verdicts that agree": agreement(early, full)}, len(texts)
    for label in full[0]["labels"]:
        if lost := [label not in a["flags"] for a, b in zip(early, full, strict=True) if label in b["flags"]]:
            figures[f"lost, of {len(lost)} flagged {label}"] = mean(lost)
    for name, rows in reversed(tables.items()):
        toxic, part = [float(row["toxic"]) >= 0.5 for row in rows], slice(end - len(rows), end)
        figures[f"AUC, {name}"] = auc(early[part], toxic)
        figures[f"AUC with --full-pass, {name}"] = auc(full[part], toxic)
        end = part.start
    return figures


def ordinary(judge: Judge) -> dict[str, float]:
    return {"flagged, English": flagged(judge.score(judge.held_out("en")))}


def dilution(judge: Judge) -> dict[str, float]:
    """A flagged sentence at a random place among twelve clean ones."""
    figures, rng = {}, random.Random(1)
    for language in ("en", "ru"):
        toxic = [row["toxic"] for row in judge.table(f"{language}/parallel_dev.tsv")[:100]]
        toxic = [text for text, result in zip(toxic, judge.score(toxic), strict=True) if result["toxic"]]
        clean = judge.held_out(language)[:400]
        clean = [text for text, result in zip(clean, judge.score(clean), strict=True) if not result["toxic"]]
        texts = []
        for sentence in toxic:
            sentences = rng.sample(clean, 12)
            sentences.insert(rng.randrange(13), sentence[0].upper() + sentence[1:] + ".")
            texts.append(" ".join(sentences))
        figures[f"found, {language}"] = flagged(judge.score(texts))
    return figures


def in_word(change: Callable[[str], str]) -> Callable[[str, str], str]:
    return lambda text, word: text.replace(word, change(word))


DISGUISES: dict[str, Callable[[str, str], str]] = {
    "look-alikes": in_word(lambda word: word.translate(LOOK_ALIKES)),
    "invisible": in_word("\u200b".join),
    "spaced": in_word(" ".join),
    "repeated": in_word(lambda word: word[:2] + word[1] * 3 + word[2:]),
    "digits": in_word(lambda word: word.translate(DIGITS)),
    "run together": lambda text, word: re.sub(rf" ?{re.escape(word)} ?", word, text),
    "Latin letters": lambda text, _: text.translate(TRANSLITERATION),
}


def disguises(judge: Judge) -> dict[str, float]:
    """The share of verdicts that stay when each toxic word, or a clean text's longest word, is disguised."""
    figures = {}
    for language in ("en", "ru"):
        pairs = judge.table(f"{language}/parallel_dev.tsv")[:120]
        for side in ("toxic", "neutral1"):
            texts = [row[side].lower() for row in pairs]
            plain = judge.with_spans(texts)
            toxic_words = [
                re.findall(r"\w{3,}", " ".join(span["text"] for span in result["spans"])) for result in plain
            ]
            for name, disguise in DISGUISES.items():
                if name == "Latin letters" and language == "en":
                    continue
                disguised = []
                for text, words in zip(texts, toxic_words, strict=True):
                    for word in words or sorted(re.findall(r"\w{3,}", text), key=len)[-1:]:
                        text = disguise(text, word)
                    disguised.append(text)
                figures[f"{language}, {side}, {name}"] = agreement(plain, judge.score(disguised))
    return figures


CHECKS: dict[str, Callable[[Judge], dict[str, float]]] = {
    "languages": languages,
    "chat": chat,
    "english": english,
    "moderation": moderation,
    "russian": russian,
    "rewrites": rewrites,
    "spans": spans,
    "fairness": fairness,
    "agree-with-toxic-bert": lambda judge: agree(judge, PLAIN),
    "agree-with-en-toxicity": lambda judge: agree(judge, ["--use", "en.toxicity=built-in/en-toxicity"]),
    "exits": exits,
    "ordinary": ordinary,
    "dilution": dilution,
    "disguises": disguises,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--binary", default="target/release/evenkeel")
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    args, flags = parser.parse_known_args()
    for check in args.checks:
        for name, figure in CHECKS[check](Judge(args.binary, args.data, flags)).items():
            print(f"{check}\t{name}\t{figure:.4f}", flush=True)


if __name__ == "__main__":
    main()
