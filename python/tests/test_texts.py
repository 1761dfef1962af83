from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenkeel
from evenkeel import results

TEXTS = ["Thanks, that works for me.", "Where the fuck is my order?"]
PAIRS = [(f"send {number} boxes to the shop", "send 3 boxes to the shop") for number in range(23)]


def test_each_job_answers_in_its_declared_type(client: evenkeel.Client) -> None:
    scored, cleaned = client.toxicity(TEXTS, spans=True), client.detox(TEXTS, method="mask")
    assert [result["toxic"] for result in scored] == [False, True]
    assert [result["status"] for result in cleaned] == ["clean", "rewritten"]
    assert "***" in (cleaned[1]["text"] or "")
    compared = client.similarity([("Meet Anna in Oslo at 5 pm", "Meet Anna at 5 pm")])
    assert [entity["text"] for entity in compared[0]["entities"]["lost"]] == ["Oslo"]
    answers: list[tuple[Any, Any]] = [
        (scored, results.Toxicity),
        (cleaned, results.Detox),
        (compared, results.Similarity),
        (client.fluency(TEXTS), results.Fluency),
    ]
    for answer, declared in answers:
        assert answer.signature
        assert declared.__required_keys__ <= answer[-1].keys() <= declared.__annotations__.keys()


@pytest.mark.parametrize(
    ("texts", "column"),
    [
        (iter(TEXTS), None),
        (np.array(TEXTS), None),
        (pd.Series(TEXTS, index=[7, 3]), None),
        (pl.Series(TEXTS), None),
        (pd.DataFrame({"id": [1, 2], "text": TEXTS}), None),
        (pd.DataFrame({"message": TEXTS}), None),
        (pl.DataFrame({"id": [1, 2], "message": TEXTS}), "message"),
    ],
)
def test_texts_come_in_any_container(client: evenkeel.Client, texts: Any, column: str | None) -> None:
    assert client.toxicity(texts, column=column) == client.toxicity(TEXTS)


def test_a_string_is_one_text_and_an_empty_list_none(client: evenkeel.Client) -> None:
    assert client.toxicity(TEXTS[0]) == client.toxicity(TEXTS[:1])
    assert client.toxicity([]) == []
    assert client.toxicity("cut \ud83d") == client.toxicity("cut \ufffd")


def test_a_long_list_is_cut_to_the_servers_limit_and_keeps_its_order(client: evenkeel.Client) -> None:
    alone = [client.similarity([pair], metrics=["chrf"])[0] for pair in PAIRS]
    frame = pd.DataFrame(PAIRS, columns=["source", "rewrite"]).assign(note="not sent")
    together = client.similarity(frame, metrics=["chrf"])
    assert together == alone
    assert together[3]["scores"]["chrf"] == 1 > together[4]["scores"]["chrf"]
    assert len(together.responses) == 5


def test_pairs_that_share_their_weights_are_never_cut(client: evenkeel.Client) -> None:
    with pytest.raises(evenkeel.Error, match="pairs has 23 entries and the limit is 5"):
        client.similarity(PAIRS, metrics=["bertscore"], idf=True)


def test_a_refusal_says_where_and_keeps_what_was_done(client: evenkeel.Client) -> None:
    with pytest.raises(evenkeel.Error, match=r"(?s)pairs\[0\].source has 300 bytes.*starts at input 13") as refusal:
        client.similarity([*PAIRS[:13], ("a" * 300, "a"), *PAIRS[13:]], metrics=["chrf"])
    assert (refusal.value.status, len(refusal.value.results)) == (413, 13)


def test_the_server_checks_options_and_missing_values(client: evenkeel.Client) -> None:
    with pytest.raises(evenkeel.Error, match="treshold"):
        client.toxicity(TEXTS, treshold=0.5)
    for missing in (np.nan, pd.NA):
        with pytest.raises(evenkeel.Error, match=r"texts\[1\]"):
            client.toxicity(["hello", missing])
    with pytest.raises(ValueError, match=r"no column named 'text'; it has \['a', 'b'\]"):
        client.toxicity(pd.DataFrame({"a": TEXTS, "b": TEXTS}))


def test_a_detoxifier_and_a_metric_are_evaluated(client: evenkeel.Client) -> None:
    rows = client.evaluate_detox(pd.Series(TEXTS), TEXTS)["rows"]
    assert rows[0]["sta"] > 0.5 > rows[1]["sta"]
    judged = [(source, rewrite, float(source == rewrite)) for source, rewrite in PAIRS]
    assert client.evaluate_metrics(judged, ["chrf"])["metrics"][0]["spearman"] > 0


def test_the_classifier_is_measured_on_booleans(client: evenkeel.Client) -> None:
    assert client.evaluate_toxicity(TEXTS, pd.Series([False, True]))["auc"] == 1


def test_policies_are_listed(client: evenkeel.Client) -> None:
    assert {"games", "support"} <= {policy["name"] for policy in client.policies()}
