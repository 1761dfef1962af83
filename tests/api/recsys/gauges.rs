//! The gauges of each log's recent bias.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{append, run_sql, serve_films, sqlite_in, turn};
use crate::{TestApp, until};

async fn until_turns(app: &TestApp, log: &str, turns: f64) {
    let label = format!(r#"log="{log}""#);
    until("the gauge follows", async || app.metric("evenkeel_bias_turns", &label).await == turns).await;
}

fn turn_aged(age: Duration) -> String {
    turn(1, json!({"timestamp": (SystemTime::UNIX_EPOCH.elapsed().unwrap() - age).as_secs()}))
}

#[tokio::test]
async fn gauges_follow_this_replicas_writes_without_waiting_for_the_upkeep() {
    let app = TestApp::start(&["--enable", "bias", "--upkeep-interval", "1h"]).await;
    let pop_bias = async || app.metric("evenkeel_bias", r#"metric="pop_bias""#).await;
    app.put("/v1/catalogs/films", r#"{"a": 3, "b": 1}"#).await.ok();
    append(&app, turn(1, json!({"recommended": ["a"]}))).await.ok();
    until("the gauge is set", async || pop_bias().await == 1.0).await;
    until_turns(&app, "chat", 1.0).await;
    app.put("/v1/catalogs/films", r#"{"a": 1, "b": 3}"#).await.ok();
    until("the gauge follows the catalog", async || pop_bias().await == 0.0).await;
    app.delete("/v1/logs/chat").await.ok();
    until_turns(&app, "chat", 0.0).await;
}

#[tokio::test]
async fn gauges_follow_another_replica_and_drop_turns_that_leave_the_window() {
    let folder = tempfile::tempdir().unwrap();
    let database = sqlite_in(folder.path());
    let (writer, watcher) = (serve_films(&database).await, serve_films(&database).await);
    append(&writer, turn(1, json!({}))).await.ok();
    until_turns(&watcher, "chat", 1.0).await;
    let almost_old = turn_aged(Duration::from_secs(15 * 60 - 3));
    append(&writer, almost_old.repeat(2) + &turn_aged(Duration::ZERO)).await.ok();
    until_turns(&watcher, "chat", 2.0).await;
}

#[tokio::test]
async fn gauges_do_not_read_a_log_that_has_not_changed() {
    let folder = tempfile::tempdir().unwrap();
    let database = sqlite_in(folder.path());
    let flags = ["--enable", "bias", "--database", &database, "--upkeep-interval", "50ms", "--log-cache-bytes", "1"];
    let app = TestApp::start(&flags).await;
    app.put("/v1/catalogs/films", r#"{"m1": 3, "m2": 1}"#).await.ok();
    app.put("/v1/logs/idle?catalog=films", turn_aged(Duration::ZERO)).await.ok();
    until_turns(&app, "idle", 1.0).await;

    // Reading the idle log again would now fail, and clear its gauges.
    run_sql(&database, "DELETE FROM chunk_data").await;
    for turns in 1..=3 {
        append(&app, turn(1, json!({}))).await.ok();
        until_turns(&app, "chat", turns.into()).await;
    }
    assert_eq!(app.metric("evenkeel_bias_turns", r#"log="idle""#).await, 1.0);
}
