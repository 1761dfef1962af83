//! Slow and vanished clients, overload, deadlines and stopping.

use serde_json::json;

use crate::raw::Connection;
use crate::{TestApp, until};

const ROUTE: &str = "/v1/toxicity";
const HELLO: &[u8] = br#"{"texts": ["hello"]}"#;

/// Distinct texts of about 2,500 bytes.
fn long_texts(count: usize) -> Vec<String> {
    (0..count).map(|text| (0..100).map(|line| format!("Hello friend {text} number {line}. ")).collect()).collect()
}

/// Sends a bulk request, and returns once the model is at work on it.
async fn keep_busy(app: &TestApp, texts: usize) -> Connection {
    let body = json!({"texts": long_texts(texts), "priority": "bulk"}).to_string();
    let before = windows_scored(app).await;
    let mut connection = Connection::start(app, "POST", ROUTE, body.len()).await;
    connection.send(body.as_bytes()).await;
    until("the model starts", async || windows_scored(app).await > before).await;
    connection
}

async fn windows_scored(app: &TestApp) -> f64 {
    app.metric("evenkeel_batch_texts_sum", "").await
}

/// Counts the request for the metrics too.
async fn in_flight(app: &TestApp) -> f64 {
    app.metric("evenkeel_http_requests_in_flight", "").await
}

#[tokio::test]
async fn a_client_that_stalls_or_trickles_is_cut_off() {
    let app = TestApp::start(&["--enable", "toxicity,bias", "--header-timeout", "1s", "--body-timeout", "1s"]).await;
    let mut silent = Connection::open(&app).await;
    let mut half_a_head = Connection::open(&app).await;
    half_a_head.send(b"POST /v1/toxicity HTTP/1.1\r\nHost: loc").await;
    let mut half_a_body = Connection::start(&app, "POST", ROUTE, HELLO.len()).await;
    half_a_body.send(&HELLO[..5]).await;
    let mut half_an_upload = Connection::start(&app, "PUT", "/v1/catalogs/films", 100).await;
    half_an_upload.send(b"item_id,count\na,1\n").await;

    let mut trickle = Connection::start(&app, "POST", ROUTE, 1 << 20).await;
    until("the trickle is cut off", async || !trickle.send(b" ").await).await;
    assert_eq!(silent.status().await, None);
    assert_eq!(half_a_head.status().await, None);
    assert_eq!(half_a_body.status().await, Some(408));
    assert!(matches!(half_an_upload.status().await, Some(400 | 408)));
    app.get("/v1/catalogs/films").await.problem(404);
}

#[tokio::test]
async fn a_client_that_never_reads_is_cut_off() {
    let app = TestApp::start(&["--enable", "bias", "--body-timeout", "200ms", "--header-timeout", "1h"]).await;
    let mut deaf = Connection::open(&app).await;
    let request = b"GET /swagger-ui/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n";
    until("the server gives up on writing", async || !deaf.send(request).await).await;
}

#[tokio::test]
async fn bulk_work_past_the_backlog_is_refused_while_chat_goes_on_and_a_vanished_client_frees_it() {
    let app = TestApp::start(&["--enable", "toxicity", "--bulk-backlog", "1ms"]).await;
    let bulk = json!({"texts": long_texts(1), "priority": "bulk"});
    app.post(ROUTE, bulk.clone()).await.ok();
    let windows_a_text = windows_scored(&app).await;
    let busy = keep_busy(&app, 128).await;
    let refused = app.post(ROUTE, bulk.clone()).await;
    assert!(refused.problem(429).contains("retry later"));
    assert!(refused.headers.contains_key("retry-after"));
    app.post(ROUTE, json!({"texts": ["hello"], "timeout_ms": 120_000})).await.ok();

    drop(busy);
    until("bulk work is admitted again", async || app.post(ROUTE, bulk.clone()).await.status == 200).await;
    assert_eq!(app.metric("evenkeel_http_requests_total", r#"status="499""#).await, 1.0);
    assert!(windows_scored(&app).await < 128.0 * windows_a_text, "the abandoned texts were still scored");
}

#[tokio::test]
async fn a_request_that_passes_its_deadline_gets_504() {
    let app = TestApp::start(&["--enable", "toxicity"]).await;
    let late = app.post(ROUTE, json!({"texts": long_texts(64), "timeout_ms": 1})).await;
    assert!(late.problem(504).contains("timeout_ms"));
}

/// Each request is many minutes' work, and keeps others out until that ends.
#[tokio::test]
async fn comparing_with_many_long_references_ends_with_the_deadline() {
    let app = TestApp::start(&["--enable", "similarity", "--bulk-backlog", "1ms", "--max-text-bytes", "4000000"]).await;
    let small = json!({"pairs": [{"source": "hello ".repeat(10), "rewrite": "hello"}], "metrics": ["chrf"]});
    for (metric, pairs, reference) in [("rougeL", 1, "a b ".repeat(40_000)), ("preservation", 100, "hello".into())] {
        let pair =
            json!({"source": "a", "rewrite": "a. b. ".repeat(600_000 / pairs), "references": vec![reference; 64]});
        let request = json!({"pairs": vec![pair; pairs], "metrics": [metric], "timeout_ms": 500});
        app.post("/v1/similarity", request).await.problem(504);
        until("the work ends", async || app.post("/v1/similarity", small.clone()).await.status == 200).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_answers_the_requests_in_flight_and_takes_no_more() {
    let mut app = TestApp::start(&["--enable", "toxicity", "--drain-timeout", "10m"]).await;
    let mut arriving = Connection::start(&app, "POST", ROUTE, HELLO.len()).await;
    until("the request is in flight", async || in_flight(&app).await == 2.0).await;
    let mut running = keep_busy(&app, 2).await;
    let mut idle = Connection::open(&app).await;

    app.terminate();
    until("the port closes", async || tokio::net::TcpStream::connect(&app.address).await.is_err()).await;
    arriving.send(HELLO).await;
    assert_eq!(arriving.status().await, Some(200));
    assert_eq!(running.status().await, Some(200));
    assert_eq!(idle.status().await, None);
    assert_eq!(app.exit_code().await, Some(0));
}

#[cfg(unix)]
#[tokio::test]
async fn a_request_that_never_ends_holds_up_stopping_only_for_the_drain_timeout() {
    let mut app = TestApp::start(&["--enable", "toxicity", "--drain-timeout", "100ms", "--body-timeout", "1h"]).await;
    let _stuck = Connection::start(&app, "POST", ROUTE, HELLO.len()).await;
    until("the request is in flight", async || in_flight(&app).await == 2.0).await;
    app.terminate();
    assert_eq!(app.exit_code().await, Some(0));
    until("it says why", async || app.log().contains("--drain-timeout passed")).await;
}
