//! Perspective's protocol. `tests/python` and `tests/clients` drive it with Google's own clients.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support;
use crate::support::checkpoint::{Architecture, Checkpoint};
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
async fn the_discovery_document_needs_no_key_and_points_back_at_the_server() {
    let app = TestApp::start(&["--enable", "toxicity", "--api-key", "secret"]).await;
    assert_eq!(app.post(ANALYZE, json!({})).await.json()["error"]["status"], "UNAUTHENTICATED");
    let path = "/$discovery/rest?version=v1alpha1";
    assert_eq!(app.get(path).await.ok()["rootUrl"], format!("http://{}/", app.address));
    let proxied = app.request(Method::GET, path).header("host", "keel.test").header("x-forwarded-proto", "https");
    assert_eq!(Reply::of(proxied).await.ok()["rootUrl"], "https://keel.test/");
}

#[tokio::test]
async fn a_named_language_may_be_refused_but_a_detected_one_never_is() {
    let app = start().await;
    let ask = async |text, languages: Value| {
        let mut request = comment(text, json!({"TOXICITY": {}}));
        request["languages"] = languages;
        app.post(ANALYZE, request).await
    };
    let refusal = ask("hello", json!(["en", "fi"])).await.json();
    assert_eq!(refusal["error"]["message"], "Attribute TOXICITY does not support request languages: fi");
    assert_eq!(refusal["error"]["details"][0]["errorType"], "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE");
    for (text, languages, detected) in [
        ("dónde dejaste las llaves del coche", json!(["en-US", "hi-Latn", "PT_br"]), "es"),
        ("mihin sinä jätit auton avaimet", Value::Null, "fi"),
        ("πού άφησες τα κλειδιά", json!([]), "und"),
        ("42 :)", Value::Null, "und"),
    ] {
        let response = ask(text, languages).await.ok();
        assert_eq!(response["detectedLanguages"], json!([detected]));
        assert!(response["attributeScores"]["TOXICITY"].is_object());
    }
}

#[tokio::test]
async fn a_community_gets_its_configured_policy_and_never_a_built_in_one() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[policies.chess]\nblock = ['checkers']").unwrap();
    let app = TestApp::start(&["--enable", "toxicity", "--config", config.path().to_str().unwrap()]).await;
    let ask = async |community: Value| {
        let mut request = comment("hello checkers", json!({"TOXICITY": {}}));
        request["communityId"] = community;
        app.post(ANALYZE, request).await.ok()
    };
    assert_eq!(value(&ask(json!("chess")).await["attributeScores"]["TOXICITY"]["summaryScore"]), 1.0);
    for community in ["games", "support", "nowhere"] {
        assert_eq!(ask(json!(community)).await, ask(Value::Null).await);
    }
}

#[tokio::test]
async fn a_fitted_scale_moves_the_scores_of_this_route_alone() {
    let home = tempfile::tempdir().unwrap();
    let model = Checkpoint::new(Architecture::Bert).labels(&["toxic", "sexual"]).flagging(&["idiot"]);
    let (model, table) = (model.write(home.path().join("model")), home.path().join("scores.csv"));
    // Every fifth row is 0.1 higher, which only the held-out error may show.
    let row = |number: usize| {
        let (text, score) = if number.is_multiple_of(2) { ("idiot", 0.7) } else { ("a", 0.2) };
        format!("{text},{},0.4\n", score + if number.is_multiple_of(5) { 0.1 } else { 0.0 })
    };
    std::fs::write(&table, format!("text,toxicity,flirtation\n{}", (1..=100).map(row).collect::<String>())).unwrap();
    let run =
        support::isolated_binary(home.path()).args(["train", "perspective"]).args([&model, &table]).output().unwrap();
    assert!(run.status.success(), "{run:?}");
    let report = String::from_utf8(run.stdout).unwrap();
    let line = report.lines().find(|line| line.starts_with("TOXICITY")).unwrap();
    assert_eq!(line.split_whitespace().take(3).collect::<Vec<_>>(), ["TOXICITY", "20", "0.100"], "{report}");

    let app = TestApp::start(&["--enable", "toxicity", "--use", &format!("en.toxicity={}", model.display())]).await;
    let attributes = json!({"TOXICITY": {}, "FLIRTATION": {}, "SEXUALLY_EXPLICIT": {}});
    let scores = &app.post(ANALYZE, comment("idiot", attributes)).await.ok()["attributeScores"];
    let native = &app.post("/v1/toxicity", json!({"texts": ["idiot"]})).await.ok()["results"][0]["labels"];
    assert!(native["toxic"].as_f64() > Some(0.9));
    for (attribute, expected) in
        [("TOXICITY", 0.7), ("FLIRTATION", 0.4), ("SEXUALLY_EXPLICIT", native["sexual"].as_f64().unwrap())]
    {
        assert!((value(&scores[attribute]["summaryScore"]) - expected).abs() < 0.01, "{attribute}: {scores}");
    }
}

/// Posts each call to its target, and gives each answer's id, status and body.
async fn batch(app: &TestApp, path: &str, calls: &[(&str, Value)]) -> Result<Vec<(String, u16, Value)>, Reply> {
    let part = |(id, (target, body)): (usize, &(&str, Value))| {
        format!("--b=\r\nContent-ID: <{id}>\r\n\r\nPOST {target} HTTP/1.1\r\n\r\n{body}\r\n")
    };
    let body = calls.iter().enumerate().map(part).collect::<String>() + "--b=--";
    let request = app.request(Method::POST, path).header("content-type", r#"multipart/mixed; boundary="b=""#);
    let reply = Reply::of(request.body(body)).await;
    if reply.status != 200 {
        return Err(reply);
    }
    let answer = |part: &str| {
        let lines: Vec<_> = part.split("\r\n").collect();
        (lines[0].to_owned(), lines[2][9..12].parse().unwrap(), serde_json::from_str(lines[6]).unwrap())
    };
    Ok(reply.text.split("Content-ID: ").skip(1).map(answer).collect())
}

#[tokio::test]
async fn each_call_of_a_batch_has_its_own_answer() {
    let app = TestApp::start(&["--enable", "toxicity", "--max-texts", "5"]).await;
    let ask = |text| comment(text, json!({"TOXICITY": {}}));
    let calls = [
        (ANALYZE, ask("you idiot")),
        (ANALYZE, ask("")),
        ("/batch", ask("hi")),
        (ANALYZE, json!(1)),
        (ANALYZE, ask("hello")),
    ];
    let answers = batch(&app, "/batch", &calls).await.unwrap();
    assert_eq!(answers.iter().map(|answer| answer.1).collect::<Vec<_>>(), [200, 400, 404, 400, 200]);
    for at in [0, 1, 4] {
        assert_eq!(answers[at].0, format!("<response-{at}>"));
        assert_eq!(answers[at].2, app.post(ANALYZE, calls[at].1.clone()).await.json());
    }
    assert_eq!(batch(&app, "/batch", &vec![calls[0].clone(); 6]).await.unwrap_err().status, 413);
    assert_eq!(batch(&app, "/batch", &[]).await.unwrap_err().status, 400);
    assert!(app.post("/batch", json!([])).await.text.contains("multipart/mixed"));
}

#[tokio::test]
async fn each_call_of_a_batch_needs_a_key_and_counts_towards_its_rate() {
    let app = TestApp::start(&["--enable", "toxicity", "--api-key", "all,reader:read,slow:score:1/h"]).await;
    let statuses = async |path, queries: &[&str]| {
        let targets: Vec<_> = queries.iter().map(|query| format!("{ANALYZE}{query}")).collect();
        let calls: Vec<_> = targets.iter().map(|it| (it.as_str(), comment("hi", json!({"TOXICITY": {}})))).collect();
        let answers = batch(&app, path, &calls).await.map_err(|reply| reply.status)?;
        Ok(answers.into_iter().map(|answer| answer.1).collect::<Vec<_>>())
    };
    let queries = ["?key=all", "", "?key=wrong", "?key=reader", "?key=slow", "?key=slow"];
    assert_eq!(statuses("/batch", &queries).await, Ok(vec![200, 401, 401, 403, 200, 429]));
    assert_eq!(statuses("/batch?key=all", &["", "?key=wrong"]).await, Ok(vec![200, 401]));
    assert_eq!(statuses("/batch", &["", "?key=wrong"]).await, Err(401));
}
