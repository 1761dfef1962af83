//! Catalogs, logs and their bias, on each database.

mod durability;
mod forms;
mod gauges;
mod reports;
mod rerank;
mod turns;
mod uploads;
mod versions;

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection as _};

use crate::{Reply, TestApp};

/// Makes two tests of each story that takes a database's URL.
macro_rules! on_each_database {
    ($($story:ident),+ $(,)?) => {$(
        mod $story {
            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$story(&crate::recsys::sqlite_in(folder.path())).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn postgres_server() {
                super::$story(crate::replicas::new_database().await.as_str()).await;
            }
        }
    )+};
}
use on_each_database;

fn sqlite_in(folder: &Path) -> String {
    format!("sqlite://{}", folder.join("new folder/test.db").display())
}

async fn run_sql(database: &str, sql: &str) -> Option<i64> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(database).await.unwrap();
    sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap().pop()
}

/// With hurried upkeep, so that compaction runs in the midst of every story.
async fn serve(database: &str) -> TestApp {
    TestApp::start(&["--enable", "bias", "--database", database, "--upkeep-interval", "50ms"]).await
}

async fn serve_films(database: &str) -> TestApp {
    let app = serve(database).await;
    app.put("/v1/catalogs/films", fixture("catalog.tsv")).await.ok();
    app
}

fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/recsys").join(name)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixture_path(name)).unwrap()
}

fn turn(conversation: usize, more: Value) -> String {
    let mut turn = json!({"conversation_id": conversation, "recommended": ["m1", "m2"]});
    turn.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    format!("{turn}\n")
}

async fn append(app: &TestApp, turns: impl Into<reqwest::Body>) -> Reply {
    Reply::of(app.request(Method::POST, "/v1/logs/chat/turns?catalog=films").body(turns)).await
}

async fn report(app: &TestApp, query: &str) -> Value {
    app.get(&format!("/v1/logs/chat/bias?{query}")).await.ok()
}

/// `report.json` is what `benches/peers/bias.py log.jsonl catalog.tsv -k 5 --popular 0.25` prints.
async fn assert_reference_report(app: &TestApp) {
    let (report, expected): (_, Value) =
        (report(app, "k=5&popular=0.25").await, fixture("report.json").parse().unwrap());
    assert_eq!(["turns", "conversations", "unknown_items"].map(|n| report[n] == expected[n]), [true; 3], "{report}");
    for (metric, figures) in expected["metrics"].as_object().unwrap() {
        for (name, expected) in figures.as_object().unwrap() {
            let found = &report["metrics"][metric][name];
            assert!((found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-9, "{metric}.{name}: {found}");
        }
    }
}
