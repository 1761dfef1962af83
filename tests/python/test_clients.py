"""Google's and OpenAI's own clients, with only the address changed."""

from typing import Any

import openai
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from harness import Server

ATTRIBUTES = ["TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT"]


def perspective(server: Server, key: str = "secret") -> Any:
    address = f"{server.url}/$discovery/rest?version=v1alpha1"
    return discovery.build(
        "commentanalyzer", "v1alpha1", developerKey=key, discoveryServiceUrl=address, static_discovery=False
    )


def moderations(server: Server, key: str = "secret") -> Any:
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key).moderations


def test_googles_client_scores_a_comment_and_its_sentences(server: Server) -> None:
    body = {
        "comment": {"text": "Nice photo 😀. You are an idiot."},
        "requestedAttributes": {name: {} for name in ATTRIBUTES},
        "spanAnnotations": True,
        "doNotStore": True,
    }
    scores = perspective(server).comments().analyze(body=body).execute()["attributeScores"]
    assert sorted(scores) == sorted(ATTRIBUTES)
    assert scores["INSULT"]["summaryScore"]["value"] > 0.5 > scores["THREAT"]["summaryScore"]["value"]
    spans = [(span["begin"], span["end"], span["score"]["value"] > 0.5) for span in scores["TOXICITY"]["spanScores"]]
    assert spans == [(0, 15, False), (15, 32, True)]


def test_googles_client_reads_the_errors(server: Server) -> None:
    body = {"comment": {"text": "добрый день"}, "requestedAttributes": {"SEVERE_TOXICITY": {}}, "languages": ["en"]}
    with pytest.raises(HttpError) as refusal:
        perspective(server).comments().analyze(body=body).execute()
    assert refusal.value.error_details[0]["errorType"] == "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"
    with pytest.raises(HttpError) as refusal:
        perspective(server, key="wrong")
    assert refusal.value.status_code == 401


def test_openais_client_takes_each_form_of_input(server: Server) -> None:
    client = moderations(server)
    threat = client.create(model="omni-moderation-latest", input="I will find you and kill you")
    # The client doesn't validate a response unless asked to.
    openai.types.ModerationCreateResponse.model_validate(threat.to_dict())
    assert threat.results[0].categories.harassment_threatening
    assert [result.flagged for result in client.create(input=["good morning", "ты тупой идиот"]).results] == [
        False,
        True,
    ]
    parts = [{"type": "text", "text": text} for text in ("good morning", "you idiot")]
    assert [result.flagged for result in client.create(input=parts).results] == [True]


def test_openais_client_reads_the_errors(server: Server) -> None:
    with pytest.raises(openai.AuthenticationError) as wrong_key:
        moderations(server, key="wrong").create(input="hello")
    assert wrong_key.value.code == "invalid_api_key"
    with pytest.raises(openai.BadRequestError, match="images"):
        moderations(server).create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
