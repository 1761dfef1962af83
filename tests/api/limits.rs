//! Wrong and oversized requests.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream;
use reqwest::{Body, Method};
use serde_json::json;

use crate::raw::Connection;
use crate::{Reply, TestApp};

const MIB: usize = 1 << 20;

async fn post(app: &TestApp, path: &str, body: impl Into<Body>) -> Reply {
    Reply::of(app.request(Method::POST, path).body(body)).await
}

#[tokio::test]
async fn a_wrong_request_is_told_what_to_change() {
    let app = TestApp::start(&["--enable", "toxicity"]).await;
    for (body, status, detail) in [
        ("", 400, "not valid JSON"),
        (r#"{"texts": ["a",]}"#, 400, "line 1 column 16"),
        (r#"{"texts": 7, "#, 400, "not valid JSON"),
        (r#"{"texts": ["a"]} {}"#, 400, "trailing characters"),
        (r#"{"text": "a"}"#, 422, "unknown field `text`, expected one of `texts`"),
        ("{}", 422, "missing field `texts`"),
        (r#"{"texts": ["a", 5]}"#, 422, "texts[1]: invalid type"),
        (r#"{"texts": ["a"], "threshold": 1e99}"#, 422, "threshold: number out of range"),
        (r#"{"texts": []}"#, 422, "texts is empty; send at least one"),
        (r#"{"texts": ["a"], "timeout_ms": 0}"#, 422, "timeout_ms: give from 1 to"),
        (r#"{"texts": ["a"], "priority": "urgent"}"#, 422, "expected `interactive` or `bulk`"),
    ] {
        let problem = post(&app, "/v1/toxicity", body).await.problem(status);
        assert!(problem.contains(detail), "{body}: {problem}");
    }
    post(&app, "/v1/toxicity", b"{\"texts\": [\"\xff\"]}".to_vec()).await.problem(400);
    post(&app, "/v1/toxicity", "\u{feff}{\"texts\": [\"a\"]}").await.ok();
}

#[tokio::test]
async fn a_request_at_a_limit_is_served_and_one_past_it_is_not() {
    let app = TestApp::start(&["--enable", "toxicity", "--max-texts", "2", "--max-text-bytes", "4"]).await;
    app.post("/v1/toxicity", json!({"texts": ["да", "good"]})).await.ok();
    assert!(
        app.post("/v1/toxicity", json!({"texts": ["a", "нет"]})).await.problem(413).contains("texts[1] has 6 bytes")
    );
    assert!(app.post("/v1/toxicity", json!({"texts": ["a", "b", "c"]})).await.problem(413).contains("--max-texts"));
}

#[tokio::test]
async fn only_a_refusal_that_leaves_the_body_unread_closes_the_connection_and_it_says_so() {
    let app = TestApp::start(&["--enable", "toxicity", "--max-body-bytes", "100"]).await;
    assert_eq!(post(&app, "/v1/toxicity", " ".repeat(MIB)).await.headers["connection"], "close");
    assert!(!post(&app, "/v1/toxicity", "{}").await.headers.contains_key("connection"));
}

#[tokio::test]
async fn each_default_limit_is_refused_in_little_memory() {
    let app = TestApp::start(&[]).await;
    let before = peak_memory(&app);
    let pair = |source: String| json!({"pairs": [{"source": source, "rewrite": "a"}]}).to_string();
    let rows = vec!["a"; 100_001];
    for (path, body, flag) in [
        ("/v1/toxicity", json!({"texts": ["a".repeat(64 * 1024 + 1)]}).to_string(), "--max-text-bytes"),
        ("/v1/similarity", pair("a".repeat(64 * 1024 + 1)), "--max-text-bytes"),
        ("/v1/detox", json!({"texts": vec!["a"; 1025]}).to_string(), "--max-texts"),
        ("/v1/evaluations/detox", json!({"inputs": rows, "outputs": rows}).to_string(), "--max-evaluation-rows"),
        ("/v1/evaluations/detox", " ".repeat(64 * MIB + 1), "--max-evaluation-bytes"),
        ("/v1/toxicity", " ".repeat(16 * MIB + 1), "--max-body-bytes"),
        ("/v1/toxicity", format!(r#"{{"texts": [{}""]}}"#, r#""","#.repeat(5 * MIB)), "JSON values"),
    ] {
        let problem = post(&app, path, body).await.problem(413);
        assert!(problem.contains(flag), "{path}: {problem}");
    }
    let unannounced = stream::iter((0..17).map(|_| std::io::Result::Ok(vec![b' '; MIB])));
    post(&app, "/v1/toxicity", Body::wrap_stream(unannounced)).await.problem(413);

    app.put("/v1/catalogs/films", r#"{"a": 1}"#).await.ok();
    let log = "/v1/logs/chat?catalog=films";
    let long_record = json!({"conversation_id": "a".repeat(4 * MIB), "recommended": ["a"]});
    let long_list = json!({"conversation_id": "c", "recommended": vec!["a"; 1001]});
    assert!(app.put(log, long_record.to_string()).await.problem(413).contains("--max-record-bytes"));
    assert!(app.put(log, long_list.to_string()).await.problem(413).contains("--max-list-items"));
    let mut huge = Connection::start(&app, "PUT", log, (8 << 30) + 1).await;
    assert_eq!(huge.status().await, Some(413));

    assert!(app.put(log, gzip_bomb()).await.problem(413).contains("--max-"));
    let compressed = app.request(Method::POST, "/v1/toxicity").header("content-encoding", "gzip").body(gzip_bomb());
    Reply::of(compressed).await.problem(415);

    assert!(peak_memory(&app) - before < 160 * MIB, "{} bytes more", peak_memory(&app) - before);
    app.post("/v1/toxicity", json!({"texts": ["hello"]})).await.ok();
}

/// 10 GiB in about 10 MB.
fn gzip_bomb() -> Vec<u8> {
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(&[b'a'; MIB]).unwrap();
    member.finish().unwrap().repeat(10 << 10)
}

/// The most resident memory so far, or 0 where the system doesn't tell.
fn peak_memory(app: &TestApp) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", app.pid())).unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    kib.unwrap_or(0) << 10
}

#[tokio::test]
async fn large_bodies_share_a_budget_and_chat_needs_none_of_it() {
    let limit = MIB.to_string();
    let app =
        TestApp::start(&["--enable", "toxicity", "--max-body-bytes", &limit, "--max-evaluation-bytes", &limit]).await;
    let mut arriving = Vec::new();
    for _ in 0..5 {
        arriving.push(Connection::start(&app, "POST", "/v1/toxicity", MIB).await);
        arriving.last_mut().unwrap().send(&vec![b' '; MIB - 1]).await;
    }
    let (first_answer, ..) = futures_util::future::select_all(arriving.iter_mut().map(|c| Box::pin(c.status()))).await;
    assert_eq!(first_answer, Some(429));
    app.post("/v1/toxicity", json!({"texts": ["hello"]})).await.ok();
}
