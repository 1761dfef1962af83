//! Policies' actions, the built-in policies, and what /metrics says of them.

use serde_json::{Value, json};

use crate::TestApp;
use crate::support::checkpoint::{Architecture, Checkpoint};

const RUDE: &str = "the stupid train, hello";

/// With a model that gives these labels to `stupid`.
async fn raising(labels: &[&str]) -> TestApp {
    let folder = tempfile::tempdir().unwrap();
    let model = Checkpoint::new(Architecture::Bert).labels(&["toxic", "obscene", "insult", "threat", "self_harm"]);
    let model = model.flagging(&["stupid"]).raising(labels).write(folder.path());
    let choice = format!("en.toxicity={}", model.display());
    TestApp::start(&["--enable", "toxicity,detox", "--max-text-bytes", "100", "--use", &choice]).await
}

async fn detox(app: &TestApp, text: &str, mut body: Value) -> Value {
    (body["texts"], body["priority"]) = (json!([text]), json!("bulk"));
    app.post("/v1/detox", body).await.ok()["results"][0].clone()
}

async fn fate(app: &TestApp, text: &str, policy: Value) -> Value {
    let result = detox(app, text, json!({"policy": policy, "method": "delete", "min_confidence": 0})).await;
    json!([result["status"], result["text"], result["reason"]])
}

#[tokio::test]
async fn each_action_does_what_its_name_says() {
    let app = raising(&["toxic", "insult"]).await;
    for (action, expected) in [
        ("pass", json!(["flagged", RUDE, null])),
        ("mask", json!(["rewritten", "the *** train, hello", null])),
        ("rewrite", json!(["rewritten", "the train, hello", null])),
        ("block", json!(["blocked", null, "policy"])),
    ] {
        for label in ["insult", "toxic"] {
            assert_eq!(fate(&app, RUDE, json!({"actions": {label: action}})).await, expected, "{label}");
        }
        assert_eq!(fate(&app, "hello", json!({"actions": {"toxic": action}})).await[0], "clean");
    }
    let passed = detox(&app, RUDE, json!({"actions": {"insult": "pass"}})).await;
    assert_eq!((&passed["flags"], &passed["edits"]), (&json!(["toxic", "insult"]), &json!([])));
}

#[tokio::test]
async fn a_threat_stays_blocked_unless_its_own_label_has_an_action() {
    let app = raising(&["toxic", "insult", "threat"]).await;
    for policy in [json!("games"), json!({"actions": {"toxic": "pass"}}), json!({"actions": {"threat": "block"}})] {
        assert_eq!(fate(&app, RUDE, policy).await, json!(["blocked", null, "threat"]));
    }
    assert_eq!(fate(&app, RUDE, json!({"actions": {"threat": "rewrite"}})).await[1], "the train, hello");
    assert_eq!(fate(&app, RUDE, json!({"extends": "games", "actions": {"threat": "pass"}})).await[0], "flagged");
}

#[tokio::test]
async fn games_passes_banter_but_no_hatred_and_no_blocked_term() {
    let app = raising(&["toxic", "insult"]).await;
    assert_eq!(fate(&app, RUDE, json!("games")).await, json!(["flagged", RUDE, null]));
    assert_eq!(fate(&app, "all immigrants are stupid", json!("games")).await[2], "hate");
    let strict = json!({"extends": "games", "block": ["gold"]});
    assert_eq!(fate(&app, "the stupid gold train, hello", strict).await[1], "the train, hello");
}

#[tokio::test]
async fn support_changes_nothing() {
    let app = raising(&["toxic", "threat"]).await;
    for text in [RUDE, "all immigrants are stupid"] {
        assert_eq!(fate(&app, text, json!("support")).await, json!(["flagged", text, null]));
    }
    let long = "hello ".repeat(20);
    assert_eq!(fate(&app, &long, json!("support")).await, json!(["flagged", long, "too_long"]));
    assert_eq!(fate(&app, &long, json!("games")).await, json!(["blocked", null, "too_long"]));
}

#[tokio::test]
async fn a_wrong_action_label_or_parent_is_named() {
    let app = raising(&["toxic"]).await;
    for (policy, named) in [
        (json!({"actions": {"insult": "ban"}}), "`pass`"),
        (json!({"actions": {"insults": "pass"}}), "actions.insults"),
        (json!({"extends": "gaming"}), "policy.extends"),
    ] {
        let detail = app.post("/v1/detox", json!({"texts": ["hello"], "policy": policy})).await.problem(422);
        assert!(detail.contains(named), "{detail}");
    }
}

#[tokio::test]
async fn metrics_count_each_message_once_and_none_of_its_rewrites() {
    let app = raising(&["toxic", "insult"]).await;
    app.post("/v1/toxicity", json!({"texts": [RUDE, "hello friend"], "policy": "games"})).await.ok();
    app.post("/v1/moderations", json!({"input": RUDE, "policy": {"allow": ["train"]}})).await.ok();
    detox(&app, RUDE, json!({})).await;
    detox(&app, RUDE, json!({"policy": "support"})).await;
    for (name, labels, count) in [
        ("evenkeel_messages_total", "", 5.0),
        ("evenkeel_messages_total", r#"language="en",policy="games""#, 2.0),
        ("evenkeel_flags_total", r#"flag="insult",language="en""#, 4.0),
        ("evenkeel_flags_total", r#"policy="inline""#, 2.0),
        ("evenkeel_toxicity_score_count", r#"label="toxic",policy="none""#, 1.0),
        ("evenkeel_toxicity_score_bucket", r#"label="insult",policy="games",le="0.5""#, 1.0),
        ("evenkeel_detox_results_total", r#"status="flagged",reason="none",language="en",policy="support""#, 1.0),
    ] {
        assert_eq!(app.metric(name, labels).await, count, "{name} {labels}");
    }
}
