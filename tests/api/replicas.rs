//! Replicas on one PostgreSQL, and a database that goes away.

use std::net::SocketAddr;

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

/// Relays connections to `target` while the switch is on. Turning it off cuts them all, and refuses new ones.
async fn relay(target: SocketAddr) -> (u16, watch::Sender<bool>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let (switch, on) = watch::channel(true);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut on = on.clone();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(target).await.unwrap();
                tokio::select! {
                    biased;
                    _ = on.wait_for(|on| !on) => {}
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                }
            });
        }
    });
    (port, switch)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_going_away_stops_only_the_logs_and_only_until_it_is_back() {
    let mut database = new_database().await;
    let (port, switch) = relay(database.socket_addrs(|| Some(5432)).unwrap()[0]).await;
    database.set_port(Some(port)).unwrap();
    let app = TestApp::start(&["--enable", "toxicity,bias", "--database", database.as_str()]).await;
    create_log(&app).await;

    switch.send(false).unwrap();
    let refused = app.get("/v1/logs/chat/bias").await;
    assert!(refused.problem(503).contains("database"));
    assert!(refused.headers.contains_key("retry-after"));
    app.get("/ready").await.ok();
    app.post("/v1/toxicity", json!({"texts": ["hello"]})).await.ok();

    switch.send(true).unwrap();
    until("the logs are back", async || app.get("/v1/logs").await.status == 200).await;
    append(&app, 1).await;
    assert_eq!(reported_turns(&app).await, 2);
}
