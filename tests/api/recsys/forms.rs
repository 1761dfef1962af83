//! Logs as people have them, and selecting their turns by user and segment.

use reqwest::Method;
use serde_json::{Value, json};

use super::{fixture, fixture_path, report};
use crate::{Reply, TestApp};

const MAPPING: &str = "conversation_id=session.id,recommended=response.items,targets=feedback.clicked";

async fn with_catalog(name: &str) -> TestApp {
    let app = TestApp::start(&["--enable", "bias"]).await;
    app.put("/v1/catalogs/films", std::fs::read(fixture_path(name)).unwrap()).await.ok();
    app
}

#[tokio::test]
async fn every_form_of_one_log_gives_its_figures() {
    let app = with_catalog("forms/catalog.csv").await;
    let upload = async |name: &str, query: &str| {
        app.put(&format!("/v1/logs/chat?catalog=films{query}"), fixture(&format!("forms/{name}"))).await.ok();
        report(&app, "k=10").await
    };
    let plain = upload("plain.jsonl", "").await;
    assert_eq!((&plain["turns"], &plain["metrics"]["hit"]["value"]), (&json!(40), &json!(0.125)));
    for (name, query) in
        [("nested.jsonl", &*format!("&map={MAPPING}")), ("scored_items.jsonl", ""), ("titles.jsonl", "")]
    {
        assert_eq!(upload(name, query).await, plain, "{name}");
    }
    for (name, metrics) in
        [("is_target.csv", ["pop_bias", "hit", "map"]), ("scores_no_rank.csv", ["pop_bias", "cep", "gini"])]
    {
        let found = upload(name, "").await;
        assert_eq!(metrics.map(|at| &found["metrics"][at]), metrics.map(|at| &plain["metrics"][at]), "{name}");
    }
}

#[tokio::test]
async fn titles_that_match_nothing_are_listed() {
    let app = with_catalog("forms/catalog.csv").await;
    let log = r#"{"conversation_id": 1, "recommended": ["DEADPOOL", "Made Up (2031)"]}"#;
    assert_eq!(app.put("/v1/logs/chat?catalog=films", log).await.ok()["matched_titles"], 1);
    let found = report(&app, "").await;
    assert_eq!(found["unknown"], json!([{"item": "Made Up (2031)", "turns": 1}]));
    assert!(found["warnings"][0].as_str().unwrap().contains("\"Made Up (2031)\""));
    let rows = app.get("/v1/logs/chat/bias/rows?by=item&unknown=true").await.ok();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["item"]), (1, &json!("Made Up (2031)")));
    assert!(app.put("/v1/logs/chat?titles=false", log).await.problem(422).contains("hardly matches"));
}

#[tokio::test]
async fn parquet_is_stored_with_its_scores_users_and_segments() {
    let app = with_catalog("parquet/catalog.parquet").await;
    let file = |name: &str| std::fs::read(fixture_path(&format!("parquet/{name}.parquet"))).unwrap();
    app.put("/v1/logs/chat?catalog=films", file("log-rows")).await.ok();
    let path = "/v1/logs/chat/turns?map=conversation_id=session.key,recommended=answer.list,item_id=sku";
    assert_eq!(Reply::of(app.request(Method::POST, path).body(file("nested"))).await.ok()["turns"], 6);
    assert!(app.put("/v1/logs/chat", file("log-rows")[..900].to_vec()).await.problem(400).contains("cut short"));
    let first: Value = app.get("/v1/logs/chat/turns").await.text.lines().next().unwrap().parse().unwrap();
    assert_eq!(first["recommended"][1], json!({"id": "8", "score": 0.25}));

    assert_eq!(app.get("/v1/logs/chat/segments").await.ok(), json!({"plan": ["pro"]}));
    for (query, turns) in [("user_id=5", 4), ("segment=plan:pro", 2), ("segment=plan%3Dpro&segment=plan:&segment=", 6)]
    {
        assert_eq!(report(&app, query).await["turns"], turns, "{query}");
    }
    let rows = app.get("/v1/logs/chat/bias/rows?by=user,plan&metrics=recall&format=csv").await.text;
    assert_eq!(rows, "user,plan,turns,conversations,recall\n5,pro,2,1,0.5\n5,,2,1,\n,,2,1,\n");
    assert!(app.get("/v1/logs/chat/bias?segment=plan").await.problem(422).contains("like country=de"));
}
