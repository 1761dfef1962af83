//! What a failure in the midst of an upload leaves, and what an older version left.

use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection as _};

use super::{
    append, assert_reference_report, fixture, fixture_path, on_each_database, report, serve, serve_films, sqlite_in,
    turn,
};
use crate::raw::Connection;
use crate::{TestApp, until};

on_each_database!(a_cut_or_killed_upload_leaves_the_log_as_it_was, small_chunks_are_merged_under_a_reader);

async fn run_sql(database: &str, sql: &str) -> Option<i64> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(database).await.unwrap();
    sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap().pop()
}

async fn staged_chunks(database: &str) -> i64 {
    run_sql(database, "SELECT COUNT(*) FROM chunks WHERE leased_until > 0").await.unwrap()
}

/// Sends turns, without ending the body, until some of them are in the database.
async fn upload_in_part(app: &TestApp, database: &str, method: &str, path: &str) -> Connection {
    let mut upload = Connection::start(app, method, path, 1 << 30).await;
    let piece = format!("{}{}", turn(1, json!({})), "\t".repeat(4 << 20));
    while staged_chunks(database).await == 0 {
        assert!(upload.send(piece.as_bytes()).await);
    }
    upload
}

async fn a_cut_or_killed_upload_leaves_the_log_as_it_was(database: &str) {
    let app = serve_films(database).await;
    append(&app, fixture("log.jsonl")).await.ok();
    let upload = upload_in_part(&app, database, "POST", "/v1/logs/chat/turns").await;
    assert_reference_report(&app).await;
    drop(upload);
    until("the cut upload is cleared away", async || staged_chunks(database).await == 0).await;
    assert_reference_report(&app).await;

    let _upload = upload_in_part(&app, database, "PUT", "/v1/logs/chat").await;
    drop(app);
    let app = serve(database).await;
    assert_reference_report(&app).await;
    run_sql(database, "UPDATE chunks SET leased_until = 1 WHERE leased_until > 0").await;
    until("the killed upload is swept", async || staged_chunks(database).await == 0).await;
    assert_reference_report(&app).await;
}

async fn small_chunks_are_merged_under_a_reader(database: &str) {
    let app = serve_films(database).await;
    for (at, line) in fixture("log.jsonl").lines().enumerate() {
        append(&app, line.to_owned()).await.ok();
        if at == 2 {
            report(&app, "k=5&popular=0.25&to=1970-01-02").await;
        }
    }
    until("the chunks are merged", async || run_sql(database, "SELECT COUNT(*) FROM chunks").await < Some(8)).await;
    assert_reference_report(&app).await;
}

/// A limit on the size of files fails a write as a full disk does.
#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_refuses_the_upload_and_keeps_what_was_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let database = sqlite_in(folder.path());
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 4096; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_evenkeel")]);
    let app = TestApp::spawn(limited, &["--enable", "bias", "--database", &database]).await.unwrap();
    app.put("/v1/catalogs/films", fixture("catalog.tsv")).await.ok();
    append(&app, fixture("log.jsonl")).await.ok();

    let large = turn(1, json!({"model": "m".repeat(1000)})).repeat(6000);
    assert!(append(&app, large).await.problem(503).contains("out of space"));
    assert_reference_report(&app).await;
    drop(app);
    assert_reference_report(&serve(&database).await).await;
}

#[tokio::test]
async fn replicas_migrate_one_new_sqlite_file_together() {
    let folder = tempfile::tempdir().unwrap();
    let database = sqlite_in(folder.path());
    for app in futures_util::future::join_all([(); 4].map(|()| serve(&database))).await {
        app.get("/v1/logs").await.ok();
    }
}

/// The file holds `catalog.tsv` and `log.jsonl`, as the first release stored them. Never write it anew.
#[tokio::test]
async fn a_database_in_the_first_format_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.db");
    let packed = std::fs::File::open(fixture_path("format-1.db.gz")).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut std::fs::File::create(&path).unwrap()).unwrap();
    let app = serve(&format!("sqlite://{}", path.display())).await;
    assert_reference_report(&app).await;
    assert_eq!(app.get("/v1/catalogs/films").await.ok()["ordered_items"], 2);
    assert_eq!(append(&app, turn(1, json!({"id": "t3"}))).await.ok()["skipped"], 1);
}
