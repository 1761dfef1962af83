//! Re-ranking live lists, and replaying a log under it.

use serde_json::json;

use super::{fixture, report};
use crate::TestApp;

#[tokio::test]
async fn lists_come_back_reordered_with_their_ids_as_they_were_written() {
    let app = TestApp::start(&["--enable", "bias"]).await;
    app.put("/v1/catalogs/films", r#"{"1": 9, "2": 8, "3": 1, "4": 0}"#).await.ok();
    let rerank = async |request| app.post("/v1/catalogs/films/rerank", request).await;
    let lists = json!([[1, "2", 3], [{"id": 1, "score": 0.9}, {"id": "4", "score": 0.1}], []]);
    let unchanged = rerank(json!({"lists": lists, "strength": 0})).await.ok();
    assert_eq!(unchanged, json!({"lists": [[1, "2", 3], [1, "4"], []], "warnings": []}));
    let strong = rerank(json!({"lists": lists, "strength": 1, "k": 2, "popular": 0.5})).await.ok();
    assert_eq!(strong["lists"], json!([[3, 1], ["4", 1], []]));
    let calibrated = json!({"lists": [[1, 3], [1, 3]], "histories": [[1, 1], [4]], "strength": 1});
    assert_eq!(rerank(calibrated).await.ok()["lists"], json!([[1, 3], [3, 1]]));

    for (request, cause) in [
        (json!({"lists": [[1]], "strength": 40}), "from 0 to 1"),
        (json!({"lists": [[1]], "strength": 1, "k": 0}), "at least 1"),
        (json!({"lists": [[1], [2, 0.5]], "strength": 1}), "lists[1]: entry 2: 0.5 is not an id"),
        (json!({"lists": [[{"id": 1, "score": "high"}]], "strength": 1}), "lists[0][0].score"),
        (json!({"lists": [[null]], "strength": 1}), "an id, or an object"),
        (json!({"lists": [[1]], "histories": [], "strength": 1}), "0 histories for 1 lists"),
    ] {
        let problem = rerank(request).await.problem(422);
        assert!(problem.contains(cause), "{problem}");
    }
    app.post("/v1/catalogs/books/rerank", json!({"lists": [], "strength": 1})).await.problem(404);
}

#[tokio::test]
async fn a_tradeoff_starts_at_the_report_and_the_bias_falls() {
    let app = TestApp::start(&["--enable", "bias"]).await;
    app.put("/v1/catalogs/films", fixture("catalog.tsv")).await.ok();
    app.put("/v1/logs/chat?catalog=films", fixture("log.jsonl")).await.ok();
    let tradeoff = app.get("/v1/logs/chat/tradeoff?k=3&popular=0.25").await.ok();
    let points = tradeoff["points"].as_array().unwrap();
    let bias: Vec<f64> = points.iter().map(|point| point["metrics"]["pop_bias"]["value"].as_f64().unwrap()).collect();
    assert!(bias.len() == 11 && bias.is_sorted_by(|a, b| a >= b) && bias[10] < bias[5], "{bias:?}");
    let (hit, reported) = (&points[0]["metrics"]["hit"], &report(&app, "k=3&popular=0.25").await["metrics"]["hit"]);
    assert_eq!([&hit["value"], &hit["interval"]], [&reported["value"], &reported["interval"]]);
    assert!(app.get("/v1/logs/chat/tradeoff?strengths=0.1,much").await.problem(422).contains("much is not a number"));
}
