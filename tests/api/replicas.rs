//! Replicas on one PostgreSQL, a pooler before it, and a database that goes away.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::{Method, Url};
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection as _, PgConnection};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::raw::Connection;
use crate::{Reply, TestApp, until};

const TURN: &str = "{\"conversation_id\": \"c\", \"recommended\": [\"a\", \"b\"]}\n";

/// A new database on the server that `EVENKEEL_TEST_POSTGRES` names.
pub async fn new_database() -> Url {
    let mut url: Url = std::env::var("EVENKEEL_TEST_POSTGRES").expect("set EVENKEEL_TEST_POSTGRES").parse().unwrap();
    let name = format!("evenkeel_{}", rand::random::<u64>());
    let mut server = PgConnection::connect(url.as_str()).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut server).await.unwrap();
    url.set_path(&name);
    url
}

async fn create_log(app: &TestApp) {
    app.put("/v1/catalogs/films", r#"{"a": 3, "b": 1}"#).await.ok();
    app.put("/v1/logs/chat?catalog=films", TURN).await.ok();
}

async fn append(app: &TestApp, turns: usize) {
    Reply::of(app.request(Method::POST, "/v1/logs/chat/turns").body(TURN.repeat(turns))).await.ok();
}

async fn reported_turns(app: &TestApp) -> u64 {
    app.get("/v1/logs/chat/bias").await.ok()["turns"].as_u64().unwrap()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_replicas_start_together_share_their_data_and_outlive_one_that_is_killed() {
    let database = new_database().await;
    let flags = ["--enable", "bias", "--database", database.as_str()];
    let (doomed, survivor) = tokio::join!(TestApp::start(&flags), TestApp::start(&flags));
    create_log(&doomed).await;
    assert_eq!(reported_turns(&survivor).await, 1);
    tokio::join!(append(&doomed, 2), append(&survivor, 3));
    assert_eq!((reported_turns(&doomed).await, reported_turns(&survivor).await), (6, 6));

    let first_half = TURN.repeat(200_000);
    let mut upload = Connection::start(&doomed, "POST", "/v1/logs/chat/turns", 2 * first_half.len()).await;
    upload.send(first_half.as_bytes()).await;
    drop(doomed);

    assert_eq!(reported_turns(&survivor).await, 6);
    append(&survivor, 1).await;
    assert_eq!(reported_turns(&TestApp::start(&flags).await).await, 7);
}

/// `EVENKEEL_TEST_PGBOUNCER` is the port of a PgBouncer for all the databases of `EVENKEEL_TEST_POSTGRES`.
#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn pgbouncer_serves_replicas_that_migrate_write_and_read_together() {
    let mut database = new_database().await;
    let port = std::env::var("EVENKEEL_TEST_PGBOUNCER").expect("set EVENKEEL_TEST_PGBOUNCER");
    database.set_port(Some(port.parse().unwrap())).unwrap();
    let flags = ["--enable", "bias", "--database", database.as_str(), "--upkeep-interval", "50ms"];
    let apps = join_all([(); 2].map(|()| TestApp::start(&flags))).await;
    create_log(&apps[0]).await;
    let client = async |app| {
        for _ in 0..5 {
            append(app, 1).await;
            reported_turns(app).await;
        }
    };
    join_all(apps.iter().cycle().take(8).map(client)).await;
    assert_eq!(reported_turns(&apps[1]).await, 41);
    assert_eq!(apps[0].get("/v1/logs/chat/turns").await.text.lines().count(), 41);
    assert_eq!(apps[1].delete("/v1/logs/chat/turns?before=2100-01-01").await.ok()["deleted"], 40);
    apps[0].delete("/v1/logs/chat").await.ok();
    apps[1].delete("/v1/catalogs/films").await.ok();
    assert!(apps.iter().all(|app| !app.log().contains("the database failed")));
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    /// Connections stay open, and nothing passes.
    Frozen,
    /// Connections are closed, new ones too.
    Cut,
}

/// Puts a relay before the database, and gives the URL through it.
async fn relay(database: &Url) -> (Url, watch::Sender<Link>) {
    let target = database.socket_addrs(|| Some(5432)).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut url = database.clone();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let (switch, link) = watch::channel(Link::Up);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay_connection(client, target, link.clone()));
        }
    });
    (url, switch)
}

async fn relay_connection(mut client: TcpStream, target: SocketAddr, mut link: watch::Receiver<Link>) {
    let mut server = TcpStream::connect(target).await.unwrap();
    let mut copying = std::pin::pin!(tokio::io::copy_bidirectional(&mut client, &mut server));
    loop {
        let state = *link.borrow_and_update();
        if state == Link::Cut {
            return;
        }
        tokio::select! {
            biased;
            Ok(()) = link.changed() => {}
            _ = &mut copying, if state == Link::Up => return,
            else => return,
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_going_away_stops_only_the_logs_and_only_until_it_is_back() {
    let (database, switch) = relay(&new_database().await).await;
    let app = TestApp::start(&["--enable", "toxicity,bias", "--database", database.as_str()]).await;
    create_log(&app).await;

    switch.send(Link::Cut).unwrap();
    let refused = app.get("/v1/logs/chat/bias").await;
    assert!(refused.problem(503).contains("database"));
    assert!(refused.headers.contains_key("retry-after"));
    app.get("/ready").await.ok();
    app.post("/v1/toxicity", json!({"texts": ["hello"]})).await.ok();

    switch.send(Link::Up).unwrap();
    until("the logs are back", async || app.get("/v1/logs").await.status == 200).await;
    append(&app, 1).await;
    assert_eq!(reported_turns(&app).await, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_freezing_fails_appends_in_flight_and_waiting_reports_together() {
    let direct = new_database().await;
    let (database, switch) = relay(&direct).await;
    // Reports that failed one after another would run into this limit, which gives another error.
    let app = TestApp::start(&["--enable", "bias", "--database", database.as_str(), "--request-timeout", "60s"]).await;
    create_log(&app).await;
    let mut other_writer = PgConnection::connect(direct.as_str()).await.unwrap();
    sqlx::raw_sql("BEGIN; UPDATE logs SET turns = turns").execute(&mut other_writer).await.unwrap();

    let appends = join_all([(); 4].map(|()| Reply::of(app.request(Method::POST, "/v1/logs/chat/turns").body(TURN))));
    let reports = async {
        until("an append waits for the log's lock", async || {
            let sql = "SELECT COUNT(*) > 0 FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))";
            sqlx::query_scalar(sql).fetch_one(&mut other_writer).await.unwrap()
        })
        .await;
        switch.send(Link::Frozen).unwrap();
        join_all([(); 30].map(|()| app.get("/v1/logs/chat/bias"))).await
    };
    let both = tokio::time::timeout(Duration::from_secs(120), async { tokio::join!(appends, reports) });
    let (appends, reports) = both.await.expect("every request is answered");
    for reply in appends.into_iter().chain(reports) {
        assert!(reply.problem(503).contains("the database is away"), "{}", reply.text);
    }

    drop(other_writer);
    switch.send(Link::Up).unwrap();
    until("the logs are back", async || app.get("/v1/logs").await.status == 200).await;
    append(&app, 1).await;
    assert_eq!(reported_turns(&app).await, 2);
}
