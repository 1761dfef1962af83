//! Perspective's and OpenAI's protocols. `tests/python` drives them with those services' own clients.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{Reply, TestApp};

const ANALYZE: &str = "/v1alpha1/comments:analyze";

async fn start() -> TestApp {
    TestApp::start(&["--enable", "toxicity"]).await
}

fn comment(text: &str, attributes: Value) -> Value {
    json!({"comment": {"text": text}, "requestedAttributes": attributes})
}

fn value(score: &Value) -> f64 {
    score["value"].as_f64().unwrap()
}

#[tokio::test]
async fn perspective_gives_the_native_scores_and_sentences_in_utf16_units() {
    let app = start().await;
    let text = "Hello 😀 friend. You idiot.";
    let mut request = comment(text, json!({"TOXICITY": {}, "INSULT": null}));
    request["spanAnnotations"] = true.into();
    request["clientToken"] = "abc".into();
    request["doNotStore"] = "true".into();
    let response = app.post(ANALYZE, request).await.ok();

    let native = &app.post("/v1/toxicity", json!({"texts": [text]})).await.ok()["results"][0];
    let scores = &response["attributeScores"];
    assert_eq!(scores["TOXICITY"]["summaryScore"], json!({"value": native["toxicity"], "type": "PROBABILITY"}));
    assert_eq!(scores["INSULT"]["summaryScore"]["value"], native["labels"]["insult"]);
    let spans = scores["TOXICITY"]["spanScores"].as_array().unwrap();
    let spans: Vec<_> = spans.iter().map(|s| json!([s["begin"], s["end"], value(&s["score"]) > 0.5])).collect();
    assert_eq!(spans, [json!([0, 17, false]), json!([17, 27, true])]);
    assert_eq!((&response["clientToken"], &response["languages"]), (&json!("abc"), &json!(["en"])));
}

#[tokio::test]
async fn perspective_leaves_out_scores_below_the_threshold() {
    let app = start().await;
    let attributes = json!({"TOXICITY": {"scoreThreshold": 0.5}});
    let polite = app.post(ANALYZE, comment("hello friend", attributes.clone())).await.ok();
    assert_eq!(polite["attributeScores"], json!({}));
    let rude = app.post(ANALYZE, comment("you idiot", attributes)).await.ok();
    assert!(value(&rude["attributeScores"]["TOXICITY"]["summaryScore"]) > 0.5);
}

#[tokio::test]
async fn perspective_goes_by_script_and_names_an_attribute_that_the_language_lacks() {
    let app = start().await;
    let mut request = comment("ты дурак", json!({"TOXICITY": {}, "SEVERE_TOXICITY": {}}));
    request["languages"] = json!(["en"]);
    let refusal = app.post(ANALYZE, request.clone()).await;
    assert_eq!(refusal.status, 400);
    assert_eq!(
        refusal.json()["error"]["details"][0]["languageNotSupportedByAttributeError"],
        json!({"detectedLanguages": ["ru"], "attribute": "SEVERE_TOXICITY"})
    );

    request["dropUnsupportedAttributes"] = true.into();
    let response = app.post(ANALYZE, request).await.ok();
    assert_eq!(response["detectedLanguages"], json!(["ru"]));
    assert_eq!(response["attributeScores"].as_object().unwrap().len(), 1);
    assert!(value(&response["attributeScores"]["TOXICITY"]["summaryScore"]) > 0.5);
}

#[tokio::test]
async fn perspectives_errors_have_googles_shape() {
    let app = start().await;
    for (request, error_type, message) in [
        (comment("", json!({"TOXICITY": {}})), "COMMENT_EMPTY", "non-empty"),
        (comment(&"a".repeat(70_000), json!({"TOXICITY": {}})), "COMMENT_TOO_LONG", "--max-text-bytes"),
        (json!({"comment": {"text": "hi"}}), "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        (comment("hi", json!({"SARCASM": {}})), "INVALID_REQUEST", "Unknown requested attribute: SARCASM"),
        (json!({"comment": "hi"}), "INVALID_REQUEST", "comment: invalid type"),
    ] {
        let reply = app.post(ANALYZE, request).await;
        let error = &reply.json()["error"];
        assert_eq!((reply.status, &error["code"], &error["status"]), (400, &json!(400), &json!("INVALID_ARGUMENT")));
        assert_eq!(reply.headers["content-type"], "application/json");
        assert_eq!(error["details"][0]["errorType"], error_type);
        assert!(error["message"].as_str().unwrap().contains(message), "{error}");
    }
}

#[tokio::test]
async fn the_discovery_document_points_back_at_the_server() {
    let app = TestApp::start(&["--enable", "toxicity", "--api-key", "secret"]).await;
    assert_eq!(app.get("/$discovery/rest").await.json()["error"]["status"], "UNAUTHENTICATED");
    let path = "/$discovery/rest?version=v1alpha1&key=secret";
    assert_eq!(app.get(path).await.ok()["rootUrl"], format!("http://{}/", app.address));
    let proxied = app.request(Method::GET, path).header("host", "keel.test").header("x-forwarded-proto", "https");
    assert_eq!(Reply::of(proxied).await.ok()["rootUrl"], "https://keel.test/");
}

#[tokio::test]
async fn moderations_take_each_form_of_input() {
    let app = start().await;
    let part = |text| json!({"type": "text", "text": text});
    for (input, flagged) in [
        (json!("you idiot"), json!([true])),
        (json!(["hello", "ты дурак", ""]), json!([false, true, false])),
        (json!([part("hello"), part("you idiot")]), json!([true])),
    ] {
        let response =
            app.post("/v1/moderations", json!({"input": input, "model": "omni-moderation-latest"})).await.ok();
        let results = response["results"].as_array().unwrap();
        assert_eq!(results.iter().map(|result| result["flagged"].clone()).collect::<Value>(), flagged);
        for result in results {
            assert_eq!(result["categories"].as_object().unwrap().len(), 13);
            assert_eq!(result["categories"]["harassment"], result["flagged"]);
            assert_eq!(result["category_applied_input_types"]["harassment"], json!(["text"]));
            assert_eq!(result["category_applied_input_types"]["self-harm"], json!([]));
        }
    }
}

#[tokio::test]
async fn a_moderation_category_follows_the_policys_threshold_for_its_label() {
    let request = json!({"input": "hello", "policy": {"thresholds": {"threat": 0.0}}});
    let response = start().await.post("/v1/moderations", request).await.ok();
    let categories = &response["results"][0]["categories"];
    assert_eq!(categories["violence"], true);
    assert_eq!(categories["hate/threatening"], false);
}

#[tokio::test]
async fn an_image_is_refused_and_not_passed_as_clean() {
    let input = json!([{"type": "text", "text": "hello"}, {"type": "image_url", "image_url": {"url": "data:,"}}]);
    let reply = start().await.post("/v1/moderations", json!({"input": input})).await;
    assert_eq!((reply.status, &reply.json()["error"]["type"]), (400, &json!("invalid_request_error")));
    assert!(reply.text.contains("images can't be scored"));
}
