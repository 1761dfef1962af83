"""Each similarity metric on SGDD-TST's pairs: evenkeel over HTTP, and its Python library in process.

--only also takes the metrics' names, and `overlap` for all of word overlap.
"""

import json
from functools import partial

from cases._pairs import GRADER_ALONE, PAIRS_A_REQUEST, PUBLISHED, ROUTE, read, request
from harness import Bench, Server, best_seconds
from peers import similarity as peers
from peers.similarity import Pairs, Scorer

ROUGE = ["rouge1", "rouge2", "rouge3", "rougeL"]
MODEL_PAIRS = 128


def run(bench: Bench) -> None:
    pairs = [(row["text1"], row["text2"]) for row in read(bench.input(PUBLISHED))]
    # sacrebleu remembers the texts that it has tokenized, so each timing gets new ones.
    lots = [pairs[start : start + PAIRS_A_REQUEST] for start in range(0, 3 * PAIRS_A_REQUEST, PAIRS_A_REQUEST)]
    few = [pairs[:MODEL_PAIRS]] * 2
    with bench.serve("--enable", "similarity", *GRADER_ALONE) as server:
        compare = partial(side_by_side, bench, server)
        if bench.wants("overlap"):
            for metric in ["bleu", "chrf", "chrf_pp"]:
                compare([metric], lots, {"sacrebleu": rate(partial(peers.sacrebleu, metric), lots)})
            for metrics in [["rouge1"], ["rougeL"], ROUGE]:
                compare(metrics, lots, {"rouge_score": rate(partial(peers.rouge, metrics), lots)})
        if bench.wants("bertscore"):
            compare(["bertscore"], few, {"bert_score": rate(peers.bertscore(), few)})
        for metric in filter(bench.wants, ["embedding", "preservation"]):
            back_ends = [name for name in peers.BACK_ENDS if bench.wants(name)] or peers.BACK_ENDS
            compare([metric], few, {name: rate(peers.sentence_transformers(metric, name), few) for name in back_ends})


def rate(scorer: Scorer, lots: list[Pairs]) -> float:
    return max(len(lot) / best_seconds(partial(scorer, lot), repeats=1) for lot in lots)


def side_by_side(bench: Bench, server: Server, metrics: list[str], lots: list[Pairs], rates: dict[str, float]) -> None:
    """From the first byte sent to the last received. Python's own JSON is no part of the service."""
    bodies = [json.dumps(request(lot, metrics)).encode() for lot in lots]
    server.call("POST", ROUTE, bodies[0])
    seconds = min(best_seconds(partial(server.send, "POST", ROUTE, body), repeats=2) for body in bodies)
    bench.record(" + ".join(metrics), len(lots[0]) / seconds, "pairs/s", rates)
