//! The tiny meaning model finds a contradiction in any pair that has the word `never`.

use serde_json::{Value, json};

use crate::TestApp;
use crate::support::checkpoint::{Architecture, Checkpoint};

async fn start() -> TestApp {
    start_with(&["--use", "grader=none"]).await
}

async fn start_with(flags: &[&str]) -> TestApp {
    let usual = ["--enable", "similarity", "--use", "preservation=none", "--use", "embedding=none"];
    TestApp::start(&[&usual, flags].concat()).await
}

async fn compare(app: &TestApp, source: &str, rewrite: &str) -> Value {
    let pairs = [json!({"source": source, "rewrite": rewrite})];
    let request = json!({"pairs": pairs, "metrics": ["preservation", "entailment"], "verdict": true});
    app.post("/v1/similarity", request).await.ok()["results"][0].take()
}

fn score(result: &Value, metric: &str) -> f64 {
    result["scores"][metric].as_f64().unwrap()
}

/// Each reason's kind and texts.
fn reasons(result: &Value) -> Vec<[&str; 3]> {
    let reasons = result["verdict"]["reasons"].as_array().unwrap();
    assert_eq!(result["verdict"]["kept"], reasons.is_empty(), "{result}");
    let parts = reasons.iter().map(|it| [&it["kind"], &it["source"]["text"], &it["rewrite"]["text"]]);
    parts.map(|parts| parts.map(|part| part.as_str().unwrap_or_default())).collect()
}

fn paragraph(verb: &str) -> Vec<String> {
    let names = ["Anna", "Boris", "Carla", "Dmitri", "Elena", "Farid", "Greta", "Hugo", "Irene", "Jamal"];
    names.map(|name| format!("{name} {verb} here.")).into()
}

#[tokio::test]
async fn the_verdict_comes_by_default_and_points_at_code_points() {
    let (app, pairs) = (start().await, json!([{"source": "🚀 We always pay", "rewrite": "🚀 We never pay"}]));
    let verdict = app.post("/v1/similarity", json!({"pairs": pairs})).await.ok()["results"][0]["verdict"].take();
    assert!(verdict["kept"] == false && verdict["confidence"].as_f64().unwrap() > 0.9, "{verdict}");
    let (source, rewrite) =
        (json!({"text": "always", "start": 5, "end": 11}), json!({"text": "never", "start": 5, "end": 10}));
    assert_eq!(verdict["reasons"], json!([{"kind": "contradicted", "source": source, "rewrite": rewrite}]));

    let named = app.post("/v1/similarity", json!({"pairs": pairs, "metrics": ["entailment"]})).await.ok();
    assert!(named["results"][0].get("verdict").is_none() && score(&named["results"][0], "entailment") < 0.1);
    let alone = app.post("/v1/similarity", json!({"pairs": pairs, "metrics": [], "verdict": true})).await.ok();
    assert_eq!(alone["results"][0]["verdict"], verdict);
}

#[tokio::test]
async fn a_changed_value_is_a_reason_and_a_respelled_one_is_not() {
    let app = start().await;
    assert_eq!(reasons(&compare(&app, "Come at 7 pm", "Come at 8 pm").await), [["value", "7 pm", "8 pm"]]);
    assert!(reasons(&compare(&app, "Come at 7 pm", "Come at 19:00").await).is_empty());
}

#[tokio::test]
async fn one_false_sentence_decides_and_length_costs_nothing() {
    let (app, source) = (start().await, paragraph("lives").join(" "));
    let mut moved = paragraph("dwells");
    moved.swap(1, 4);
    let (short, faithful) =
        (compare(&app, "Anna lives here.", "Anna dwells here.").await, compare(&app, &source, &moved.join(" ")).await);
    assert!(reasons(&faithful).is_empty());
    assert!((score(&faithful, "preservation") - score(&short, "preservation")).abs() < 0.01);

    let reversed = compare(&app, &source, &source.replace("Greta lives", "Greta never lived")).await;
    assert_eq!(reasons(&reversed), [["contradicted", "lives", "never lived"]]);
    assert!(score(&reversed, "preservation") < 0.5 && score(&reversed, "entailment") < 0.1);
}

#[tokio::test]
async fn a_last_full_stop_costs_nothing_in_a_text_of_any_length() {
    let app = start().await;
    for text in ["Never.".to_owned(), paragraph("never lives").join(" "), "never ever ".repeat(300) + "again."] {
        let result = compare(&app, &text, text.trim_end_matches('.')).await;
        assert_eq!([score(&result, "preservation"), score(&result, "entailment")], [1.0, 1.0]);
    }
}

#[tokio::test]
async fn an_empty_side_omits_or_adds_everything() {
    let app = start().await;
    let (omitted, added) = (compare(&app, "Pay now. ", "").await, compare(&app, " ", "Pay now.").await);
    assert_eq!([reasons(&omitted), reasons(&added)], [[["omitted", "Pay now.", ""]], [["added", "", "Pay now."]]]);
    assert_eq!([score(&omitted, "preservation"), score(&added, "entailment")], [0.0, 0.0]);
    assert!(reasons(&compare(&app, "", " ").await).is_empty());
}

#[tokio::test]
async fn with_references_the_verdict_is_still_about_the_source() {
    let pairs = json!([{"source": "We never pay", "rewrite": "We pay", "references": ["We never do", "We do pay"]}]);
    let result = start().await.post("/v1/similarity", json!({"pairs": pairs})).await.ok()["results"][0].take();
    assert!(score(&result, "preservation") > 0.9 && result["verdict"]["kept"] == false, "{result}");
}

#[tokio::test]
async fn a_grader_has_half_the_say_in_preservation_and_none_in_equal_passages() {
    let folder = tempfile::tempdir().unwrap();
    let harsh = Checkpoint::new(Architecture::Bert).labels(&["LABEL_0"]).flagging(&["fine"]).write(folder.path());
    let app = start_with(&["--use", &format!("grader={}", harsh.display())]).await;
    // The meaning model gives this 0.98, and the grader 0.02.
    let result = compare(&app, "We will pay", "We shall pay").await;
    assert!((0.1..0.2).contains(&score(&result, "preservation")) && reasons(&result).is_empty(), "{result}");
    assert_eq!(score(&compare(&app, "We will pay.", "We will pay").await, "preservation"), 1.0);
}
