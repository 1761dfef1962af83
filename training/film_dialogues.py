"""Prints the model-written dialogues of film_dialogues.tsv for `augment trial --synthetic`, with ReDial's ids.

python training/film_dialogues.py DATA > synthetic.jsonl
"""

import csv
import json
import sys
from pathlib import Path


def main(data: Path) -> None:
    with (data / "recsys/redial_movies_with_mentions.csv").open(encoding="utf-8") as file:
        # Of films that share a title, the most mentioned is meant.
        films = sorted(csv.DictReader(file), key=lambda film: int(film["nbMentions"]))
    ids = {" ".join(film["movieName"].split()): film["movieId"] for film in films}
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()[1:]
    for title, *texts in (line.split("\t") for line in lines):
        item = ids[title]
        messages = [{"senderWorkerId": at % 2, "text": text.format(f"@{item}")} for at, text in enumerate(texts)]
        print(json.dumps({"respondentWorkerId": 1, "movieMentions": {item: title}, "messages": messages}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
