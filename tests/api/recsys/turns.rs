//! Appending, exporting and deleting turns.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{append, assert_reference_report, fixture, on_each_database, report, serve, serve_films, turn};
use crate::{Reply, TestApp, until};

on_each_database!(
    a_retried_append_stores_nothing_twice,
    replicas_that_append_the_same_ids_store_each_once,
    an_export_uploads_to_the_same_report,
    turns_are_deleted_by_user_and_by_age,
);

async fn append_with_key(app: &TestApp, key: &str, turns: String) -> Reply {
    Reply::of(app.request(Method::POST, "/v1/logs/chat/turns?catalog=films").header("idempotency-key", key).body(turns))
        .await
}

async fn a_retried_append_stores_nothing_twice(database: &str) {
    let (app, replica) = (serve_films(database).await, serve(database).await);
    let tries = join_all([&app, &replica, &app].map(|app| append_with_key(app, "k1", turn(1, json!({}))))).await;
    assert_eq!(tries.iter().filter(|reply| reply.ok()["repeated"] == false).count(), 1);
    assert!(append_with_key(&app, "k1", turn(2, json!({}))).await.problem(409).contains("another body"));

    append(&app, turn(1, json!({"id": 7}))).await.ok();
    let mixed = [json!({"id": "7"}), json!({"id": 8, "recommended": ["new"]}), json!({"id": 8}), json!({})];
    let stored = append(&replica, mixed.map(|more| turn(1, more)).concat()).await.ok();
    assert_eq!(["added", "skipped", "turns", "unknown_items"].map(|name| stored[name].as_u64().unwrap()), [2, 2, 4, 1]);
    assert_eq!(report(&app, "from=now-1h").await["turns"], 4);
}

async fn replicas_that_append_the_same_ids_store_each_once(database: &str) {
    let apps = [serve_films(database).await, serve(database).await];
    let overlapping = |start: usize| (start..start + 3).map(|id| turn(id % 5, json!({"id": id}))).collect::<String>();
    let replies = join_all((0..40).map(|start| append(&apps[start % 2], overlapping(start)))).await;
    assert_eq!(replies.iter().map(|reply| reply.ok()["added"].as_u64().unwrap()).sum::<u64>(), 42);
    assert_eq!(report(&apps[0], "").await, report(&apps[1], "").await);
    assert_eq!(apps[0].get("/v1/logs/chat/turns").await.text.lines().count(), 42);
}

async fn an_export_uploads_to_the_same_report(database: &str) {
    let app = serve_films(database).await;
    app.put("/v1/logs/chat?catalog=films", fixture("log.jsonl")).await.ok();
    for format in ["csv", "tsv", "jsonl"] {
        let exported = app.get(&format!("/v1/logs/chat/turns?format={format}")).await.text;
        app.put("/v1/logs/chat", exported).await.ok();
        assert_reference_report(&app).await;
    }
    append(&app, turn(1, json!({"conversation_id": "=1+1", "user_id": "u9"}))).await.ok();
    let of_user =
        Reply::of(app.request(Method::GET, "/v1/logs/chat/turns?user_id=u9").header("accept", "text/csv")).await;
    assert_eq!(of_user.text.lines().map(|line| &line[..6]).collect::<Vec<_>>(), ["conver", "'=1+1,"]);

    let marked = json!({"conversation_id": "'=1+1", "user_id": "@anna", "model": "-b", "id": "+a\t\t\t\t\t\t\t\nb"});
    append(&app, turn(1, marked)).await.ok();
    let stored = app.get("/v1/logs/chat/turns").await.text;
    for format in ["csv", "tsv"] {
        app.put("/v1/logs/chat", app.get(&format!("/v1/logs/chat/turns?format={format}")).await.text).await.ok();
        assert_eq!(app.get("/v1/logs/chat/turns").await.text, stored);
    }
}

async fn turns_are_deleted_by_user_and_by_age(database: &str) {
    let (app, replica) = (serve_films(database).await, serve(database).await);
    let dated = |user: &str, year: u32| turn(1, json!({"user_id": user, "timestamp": format!("{year}-01-01")}));
    let timeless = turn(2, json!({"user_id": "bo"}));
    app.put("/v1/logs/chat?catalog=films", [dated("ann", 2001), dated("bo", 2001), timeless].concat()).await.ok();
    append(&app, [dated("ann", 2002), dated("bo", 2003), dated("bo", 2999)].concat()).await.ok();
    assert_eq!(report(&replica, "").await["turns"], 6);

    for query in ["", "user_id=", "user_id=&before=now", "user=ann"] {
        app.delete(&format!("/v1/logs/chat/turns?{query}")).await.problem(422);
    }
    assert_eq!(app.delete("/v1/logs/chat/turns?user_id=ann").await.ok(), json!({"deleted": 2, "turns": 4}));
    assert!(!replica.get("/v1/logs/chat/turns").await.text.contains("ann"));
    assert_eq!(app.delete("/v1/logs/chat/turns?before=2003-01-01").await.ok(), json!({"deleted": 1, "turns": 3}));
    assert_eq!(report(&replica, "").await["turns"], 3);

    let kept = app.put("/v1/logs/chat/retention", r#"{"retention": "30d"}"#).await.ok();
    assert_eq!((&kept["turns"], &kept["retention"]), (&json!(2), &json!("30days")));
    assert_eq!(append(&app, dated("cy", 2004)).await.ok()["turns"], 3);
    until("the old turn has expired", async || report(&replica, "").await["turns"] == 2).await;
}
