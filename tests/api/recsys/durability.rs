//! What a failure in the midst of an upload leaves, and what an older version left.

use serde_json::json;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};

use super::{
    append, assert_reference_report, fixture, fixture_path, on_each_database, report, run_sql, serve, serve_films,
    sqlite_in, turn,
};
use crate::raw::Connection;
use crate::{TestApp, until};

on_each_database!(a_cut_or_killed_upload_leaves_the_log_as_it_was, small_chunks_are_merged_under_a_reader);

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
#[ignore = "needs EVENKEEL_TEST_SMALL_DISK, a folder on a disk of 12 MB"]
async fn small_disk_has_its_space_back_after_failed_uploads() {
    let disk = std::env::var("EVENKEEL_TEST_SMALL_DISK").expect("set EVENKEEL_TEST_SMALL_DISK");
    let folder = tempfile::tempdir_in(disk).unwrap();
    let database = sqlite_in(folder.path());
    let used_bytes = || -> u64 {
        let files = std::fs::read_dir(folder.path().join("new folder")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    };
    let app = serve_films(&database).await;
    append(&app, fixture("log.jsonl")).await.ok();

    let large = |megabytes: usize| turn(1, json!({"model": "m".repeat(1000)})).repeat(1000 * megabytes);
    let catalog: String = (0..200_000).map(|item| format!("film{item},1\n")).collect();
    assert!(app.put("/v1/catalogs/large", format!("id,count\n{catalog}")).await.problem(503).contains("out of space"));
    for refused in futures_util::future::join_all([(); 2].map(|()| append(&app, large(13)))).await {
        assert!(refused.problem(503).contains("out of space"));
    }
    assert!(used_bytes() < 1 << 20, "{} bytes are in use", used_bytes());
    assert_reference_report(&app).await;

    // A log that has filled the disk little by little can still be deleted.
    while append(&app, large(1)).await.status == 200 {}
    assert!(used_bytes() > 4 << 20);
    app.delete("/v1/logs/chat").await.ok();
    assert!(used_bytes() < 1 << 20, "{} bytes are in use", used_bytes());
    append(&app, fixture("log.jsonl")).await.ok();
    assert_reference_report(&app).await;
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
    assert_opens_whole(&format!("sqlite://{}", path.display())).await;
}

/// The dump is of the same catalog and log, as the first release stored them. Never write it anew.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_database_in_the_first_format_still_opens() {
    let database = crate::replicas::new_database().await;
    let packed = std::fs::File::open(fixture_path("format-1.postgres.sql.gz")).unwrap();
    let dump = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let mut connection = PgConnection::connect(database.as_str()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(dump)).execute(&mut connection).await.unwrap();
    assert_opens_whole(database.as_str()).await;
}

async fn assert_opens_whole(database: &str) {
    let app = serve(database).await;
    assert_reference_report(&app).await;
    let catalog = app.get("/v1/catalogs/films").await.ok();
    assert_eq!([&catalog["items"], &catalog["ordered_items"]], [14, 2]);
    assert_eq!(catalog["versions"], json!([{"from": null, "items": 14, "updated_at": catalog["updated_at"]}]));
    assert_eq!(append(&app, turn(1, json!({"id": "t3"}))).await.ok()["skipped"], 1);
    app.put("/v1/catalogs/films?from=now", r#"{"other": 1}"#).await.ok();
    assert_reference_report(&app).await;
}
