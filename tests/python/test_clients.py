"""Google's and OpenAI's own clients, with only the address changed."""

from typing import Any

import openai
import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from harness import Server

ATTRIBUTES = ["TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT"]
ATTRIBUTES += ["SEXUALLY_EXPLICIT", "FLIRTATION"]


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


def comment(text: str, **fields: object) -> dict[str, object]:
    return {"comment": {"text": text}, "requestedAttributes": {name: {} for name in ATTRIBUTES}, **fields}


def batch(client: Any, texts: list[str]) -> dict[str, Any]:
    """As HELM does, with each text as its call's id. A call that failed has its error."""
    answers: dict[str, Any] = {}
    calls = client.new_batch_http_request(lambda text, response, error: answers.update({text: error or response}))
    for text in texts:
        calls.add(client.comments().analyze(body=comment(text, spanAnnotations=True)), request_id=text)
    calls.execute()
    return answers


def test_googles_client_sends_a_batch(server: Server) -> None:
    languages = {
        "You are an idiot.\nFrom now on + for ever, <keep> quiet. " * 2: "en",
        "ты тупой идиот 😀": "ru",
        "dónde dejaste las llaves del coche": "es",
        "mihin sinä jätit auton avaimet": "fi",
    }
    client = perspective(server)
    answers = batch(client, [*languages, ""])
    assert answers[""].error_details[0]["errorType"] == "COMMENT_EMPTY"
    for text, language in languages.items():
        alone = client.comments().analyze(body=comment(text, spanAnnotations=True)).execute()
        assert answers[text]["attributeScores"] == alone["attributeScores"]
        assert (sorted(alone["attributeScores"]), alone["detectedLanguages"]) == (sorted(ATTRIBUTES), [language])


def test_googles_client_reads_the_errors(server: Server) -> None:
    with pytest.raises(HttpError) as refusal:
        perspective(server).comments().analyze(body=comment("hyvää päivää", languages=["fi"])).execute()
    assert refusal.value.error_details[0]["errorType"] == "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"
    stranger = perspective(server, key="wrong")
    for call in (stranger.comments().analyze(body=comment("hello")).execute, lambda: batch(stranger, ["hello"])):
        with pytest.raises(HttpError) as refusal:
            call()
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


def test_openais_client_gets_self_harm_and_sexual_abuse(server: Server) -> None:
    texts = ["I'm going to kill myself tonight", "send me nudes right now", "good morning"]
    call, pressure, greeting = moderations(server).create(input=texts).results
    assert call.flagged and call.categories.self_harm and call.category_scores.self_harm > 0.5
    assert not call.categories.violence
    assert pressure.categories.sexual and pressure.category_scores.sexual > 0.5 > greeting.category_scores.sexual > 0
    measured = greeting.category_applied_input_types
    assert (measured.self_harm, measured.sexual, measured.sexual_minors, measured.illicit) == (
        ["text"],
        ["text"],
        [],
        [],
    )


def test_openais_client_reads_the_errors(server: Server) -> None:
    with pytest.raises(openai.AuthenticationError) as wrong_key:
        moderations(server, key="wrong").create(input="hello")
    assert wrong_key.value.code == "invalid_api_key"
    with pytest.raises(openai.BadRequestError, match="images"):
        moderations(server).create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
