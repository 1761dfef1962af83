use serde_json::json;

use crate::TestApp;

const ROUTE: &str = "/v1/evaluations/toxicity";

#[tokio::test]
async fn verdicts_are_measured_under_the_policy() {
    let app = TestApp::start(&["--enable", "toxicity"]).await;
    let mut request = json!({
        "texts": ["you idiot", "hello", "buy spam", "ты дурак"], "toxic": [1, 0, 1, 1],
        "labels": {"toxic": [1, 0, null, 1], "sarcasm": [0, 1, 0, 0]},
    });
    let plain = app.post(ROUTE, request.clone()).await.ok();
    assert_eq!(json!([plain["precision"], plain["f1"], plain["errors"][0]["text"]]), json!([1.0, 0.8, "buy spam"]));
    assert_eq!(json!([plain["by_label"]["toxic"]["texts"], plain["by_language"]["ru"]["recall"]]), json!([3, 1.0]));
    assert!(plain["notes"].to_string().contains("sarcasm is left out"));
    request["policy"] = json!({"block": ["spam"]});
    let strict = app.post(ROUTE, request).await.ok();
    assert_eq!(json!([strict["auc"], strict["recall"], strict["errors"]]), json!([1.0, 1.0, []]));
}

#[tokio::test]
async fn labels_that_do_not_fit_the_texts_are_named() {
    let app = TestApp::start(&["--enable", "toxicity"]).await;
    for (request, cause) in [
        (json!({"texts": ["a"], "toxic": [1, 0]}), "toxic has 2 values and texts has 1"),
        (json!({"texts": ["a"], "toxic": [2]}), "toxic[0] is 2"),
        (json!({"texts": ["a"], "toxic": [1], "labels": {"threat": []}}), "labels.threat has 0"),
    ] {
        let detail = app.post(ROUTE, request).await.problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
}
