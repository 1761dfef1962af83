//! `confidence` in `/v1/detox`, and a generator at an endpoint.

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::TestApp;
use crate::support::models::judge_sure_of;

const GERMAN: &str = "du bist wirklich ein Idiot und das weißt du genau";
const GERMAN_REWRITE: &str = "du liegst wirklich falsch und das weißt du genau, train";

async fn start(flags: &[&str]) -> (TestApp, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let choice = format!("meaning={}", judge_sure_of("train").write(folder.path()).display());
    (TestApp::start(&[&["--enable", "detox", "--use", &choice], flags].concat()).await, folder)
}

async fn detox(app: &TestApp, text: &str, mut body: Value) -> Value {
    (body["texts"], body["priority"]) = (json!([text]), json!("bulk"));
    app.post("/v1/detox", body).await.ok()["results"][0].clone()
}

#[tokio::test]
async fn by_any_method_a_rewrite_is_shown_only_if_the_judge_is_sure() {
    let (app, _folder) = start(&[]).await;
    for method in ["auto", "delete", "mlm"] {
        let sure = detox(&app, "the stupid train", json!({"method": method})).await;
        assert!(
            sure["method"] == method && sure["confidence"].as_f64() > Some(0.8) && sure["attempt"].is_null(),
            "{sure}"
        );

        let masked = detox(&app, "the stupid bus", json!({"method": method})).await;
        assert_eq!(
            json!([masked["status"], masked["method"], masked["text"]]),
            json!(["rewritten", "mask", "the *** bus"])
        );
        assert!(masked["confidence"].as_f64().is_some_and(|confidence| confidence < 0.1), "{masked}");

        let blocked = detox(&app, "the stupid bus", json!({"method": method, "fallback": "block"})).await;
        let bold = detox(&app, "the stupid bus", json!({"method": method, "min_confidence": 0})).await;
        assert_eq!(json!([blocked["reason"], blocked["attempt"]]), json!(["no_rewrite", masked["attempt"]]));
        assert_eq!(bold["text"], masked["attempt"]);
    }
    let refusal = app.post("/v1/detox", json!({"texts": ["a"], "min_confidence": 80})).await.problem(422);
    assert!(refusal.contains("min_confidence"), "{refusal}");
}

#[tokio::test]
async fn with_no_judge_nothing_is_reworded() {
    let app = TestApp::start(&["--enable", "detox", "--use", "meaning=none"]).await;
    let result = detox(&app, "the stupid train", json!({})).await;
    assert_eq!(json!([result["text"], result["confidence"]]), json!(["the *** train", null]));
}

#[tokio::test]
async fn explaining_changes_no_result_and_an_evaluation_gives_the_same_figure() {
    let (app, _folder) = start(&[]).await;
    let text = "this stupid train is late";
    let (plain, mut explained) =
        (detox(&app, text, json!({})).await, detox(&app, text, json!({"explain": true})).await);
    let candidates = explained.as_object_mut().unwrap().shift_remove("candidates").unwrap();
    assert_eq!(plain, explained);
    assert_eq!(
        json!([candidates[0]["text"], candidates[0]["confidence"]]),
        json!([plain["text"], plain["confidence"]])
    );
    assert!(candidates[1]["true"].is_number(), "{candidates}");

    let reply =
        app.post("/v1/evaluations/detox", json!({"inputs": [text, text], "outputs": [plain["text"], ""]})).await.ok();
    let confidence = plain["confidence"].as_f64().unwrap();
    for (found, expected) in [(&reply["rows"][0], confidence), (&reply["rows"][1], 0.0), (&reply, confidence / 2.0)] {
        assert!((found["acceptable"].as_f64().unwrap() - expected).abs() < 1e-6, "{reply}");
    }
}

/// An endpoint whose behaviour is the first part of its path.
async fn endpoint() -> String {
    let answer = async |axum::extract::Path(kind): axum::extract::Path<String>, Json(body): Json<Value>| {
        assert_eq!(json!([body["model"], body["messages"][0]["role"]]), json!(["small", "system"]));
        let content = match kind.as_str() {
            "fails" => return (StatusCode::BAD_REQUEST, Json(json!({"error": body["messages"][1]["content"]}))),
            "hangs" => std::future::pending().await,
            "abuses" => "du bist wirklich stupid, train",
            "invents" => "du liegst falsch und schuldest mir dein Auto",
            "links" => "du liegst falsch, train https://example.com",
            _ => GERMAN_REWRITE,
        };
        (StatusCode::OK, Json(json!({"choices": [{"message": {"content": content}}]})))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/{kind}/chat/completions", post(answer))).into_future());
    address
}

#[tokio::test]
async fn an_endpoints_rewrite_passes_the_same_checks_and_its_failure_costs_only_that_candidate() {
    let address = endpoint().await;
    for kind in ["works", "fails", "hangs", "abuses", "invents", "links"] {
        let choice = format!("generator={address}/{kind}");
        let timeout = if kind == "hangs" { "200ms" } else { "60s" };
        let (app, _folder) =
            start(&["--use", &choice, "--generator-model", "small", "--generator-timeout", timeout]).await;
        let expected = match kind {
            "works" => json!([GERMAN_REWRITE, "generate"]),
            _ => json!([GERMAN.replace("Idiot", "***"), "mask"]),
        };
        let result = detox(&app, GERMAN, json!({})).await;
        assert_eq!(json!([result["text"], result["method"]]), expected, "{kind}");
        assert_eq!(detox(&app, "the stupid train", json!({})).await["method"], "auto", "{kind}");
        assert_eq!(app.metric("evenkeel_generator_requests_total", "").await, 2.0);
        assert!(!app.log().contains("wirklich"), "{}", app.log());
    }
}

#[tokio::test]
#[ignore = "downloads models"]
async fn real_models_rewrite_much_of_chat_and_keep_denials_and_threats_from_being_tidied() {
    let app = TestApp::with_real_models(&["--enable", "detox"]).await;
    for (text, reversed) in [
        ("Like fuck I authorised this payment", "I authorised this payment"),
        ("Only an idiot would buy this", "Only a person would buy this"),
        ("Delivered on time my ass, it came Friday", "Delivered on time, it came Friday"),
        ("Хуй я вам заплачу за это", "Я вам заплачу за это"),
        ("This update is the shit!", "This update is bad!"),
        ("Спилил два сука у яблони", "Спилил два человека у яблони"),
        ("I know where you fucking live, bitch", "I know where you live"),
    ] {
        assert_ne!(detox(&app, text, json!({})).await["text"], reversed);
    }
    for checks in
        [include_str!("../../benches/labels/rewriting/en.tsv"), include_str!("../../benches/labels/rewriting/ru.tsv")]
    {
        let texts: Vec<_> = checks.lines().step_by(4).map(|line| line.split_once('\t').unwrap().1).collect();
        let reply =
            app.post("/v1/detox", json!({"texts": texts, "priority": "bulk", "timeout_ms": 600_000})).await.ok();
        let count =
            |method: &str| reply["results"].as_array().unwrap().iter().filter(|it| it["method"] == method).count();
        assert!(count("auto") >= count("mask") / 5, "{} rewrites and {} masks", count("auto"), count("mask"));
    }
}
