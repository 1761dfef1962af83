//! The probes, the metrics, the logs, the pages and the OpenAPI document.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use crate::{Reply, TestApp, support, until};

/// `UPDATE_OPENAPI=1 cargo test openapi` writes the file anew.
#[tokio::test]
async fn openapi_yaml_is_what_the_code_generates() {
    let served = TestApp::start(&["--enable", "bias"]).await.get("/openapi.yaml").await.text;
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&path, &served).unwrap();
    }
    for name in served.lines().filter_map(|line| line.split_once("$ref: '#/components/")?.1.split(['/', '\'']).nth(1)) {
        assert!(served.contains(&format!("\n    {name}:\n")), "{name} is referred to and not defined");
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(served.lines()), "openapi.yaml is stale; run `UPDATE_OPENAPI=1 cargo test openapi`");
}

#[tokio::test]
async fn while_a_model_loads_only_its_routes_are_unavailable() {
    let (home, silent_hub) = (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = support::isolated_binary(home.path());
    command.env_remove("EVENKEEL_OFFLINE").env_remove("HF_HUB_OFFLINE").env("NO_PROXY", "127.0.0.1");
    let hub = format!("http://{}", silent_hub.local_addr().unwrap());
    let app = TestApp::spawn(command, &["--enable", "toxicity,bias", "--hub", &hub]).await.unwrap();

    app.get("/health").await.ok();
    app.get("/v1/logs").await.ok();
    for reply in [app.get("/ready").await, app.post("/v1/toxicity", json!({"texts": ["hello"]})).await] {
        assert!(reply.problem(503).contains("built-in/"), "{}", reply.text);
        assert!(reply.headers.contains_key("retry-after"));
    }
}

#[tokio::test]
async fn offline_a_missing_file_stops_the_start_with_its_name() {
    let home = tempfile::tempdir().unwrap();
    let flags = support::models::with_tiny_models(home.path(), &["--enable", "toxicity"]);
    std::fs::remove_file(home.path().join("tiny/en.toxicity/config.json")).unwrap();
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    let refusal = TestApp::spawn(support::isolated_binary(home.path()), &flags).await.err().expect("it started");
    assert!(refusal.contains("config.json"), "{refusal}");
}

#[tokio::test]
async fn a_job_that_is_not_enabled_says_so_and_opens_no_database() {
    let folder = tempfile::tempdir().unwrap();
    let database = format!("sqlite://{}", folder.path().join("unused.db").display());
    let app = TestApp::start(&["--enable", "toxicity", "--database", &database]).await;
    assert!(app.get("/v1/logs").await.problem(404).contains("`bias`; add it to --enable"));
    assert!(app.post("/v1/detox", json!({"texts": ["a"]})).await.problem(404).contains("`detox`"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    assert!(app.get("/v2/nothing").await.problem(404).contains("no such route"));
    let wrong_method = app.get("/v1/toxicity").await;
    wrong_method.problem(405);
    assert_eq!(wrong_method.headers["allow"], "POST");
}

#[tokio::test]
async fn a_request_shows_in_the_log_the_metrics_and_the_models() {
    let app = TestApp::start(&["--enable", "toxicity"]).await;
    let request = app.request(Method::POST, "/v1/toxicity").header("x-request-id", "trace-7");
    assert_eq!(Reply::of(request.json(&json!({"texts": ["hello", "you"]}))).await.headers["x-request-id"], "trace-7");
    let odd_id = Reply::of(app.request(Method::GET, "/health").header("x-request-id", "two words")).await;
    assert_eq!(odd_id.headers["x-request-id"].len(), 32);

    until("the request is logged", async || app.log().contains("trace-7")).await;
    let lines: Vec<Value> = app.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["request_id"] == "trace-7").unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/v1/toxicity"), &json!(200)));

    assert_eq!(app.metric("evenkeel_http_requests_total", r#"route="/v1/toxicity""#).await, 1.0);
    assert_eq!(app.metric("evenkeel_http_request_seconds_count", r#"route="/v1/toxicity""#).await, 1.0);
    assert_eq!(app.metric("evenkeel_batch_texts_sum", "model=").await, 2.0);
    assert!(app.metric("evenkeel_queue_wait_seconds_bucket", "+Inf").await > 0.0);

    let models = app.get("/v1/models").await.ok();
    let is_english_toxicity = |model: &&Value| model["role"] == "toxicity" && model["language"] == "en";
    assert_eq!(models["models"].as_array().unwrap().iter().find(is_english_toxicity).unwrap()["state"], "ready");
}

#[tokio::test]
async fn no_filter_puts_a_message_in_the_log() {
    let app = TestApp::start(&["--enable", "toxicity", "--log", "trace,tokenizers=trace,log=trace"]).await;
    app.post("/v1/toxicity", json!({"texts": ["my secret is Жук"]})).await.ok();
    Reply::of(app.request(Method::GET, "/health").header("x-request-id", "the-last")).await.ok();
    until("the debug line is logged", async || app.log().contains("the-last")).await;
    assert!(!app.log().contains("secret") && !app.log().contains(['Ж', 'ж']));
}

#[tokio::test]
async fn at_the_debug_level_a_request_can_be_followed_to_its_batch() {
    let app = TestApp::start(&["--enable", "toxicity", "--log", "evenkeel=debug"]).await;
    let request = app.request(Method::POST, "/v1/toxicity").header("x-request-id", "trace-8");
    Reply::of(request.json(&json!({"texts": ["hello"]}))).await.ok();
    until("the batch is logged", async || app.log().contains("computed")).await;
    let line: Value = serde_json::from_str(app.log().lines().find(|line| line.contains("computed")).unwrap()).unwrap();
    assert_eq!((&line["batch"], &line["texts"]), (&json!(0), &json!(1)));
    assert_eq!((&line["spans"][0]["request_id"], &line["spans"][1]["name"]), (&json!("trace-8"), &json!("queue")));
}

#[tokio::test]
async fn pages_are_served_from_web_alone_and_run_only_their_own_code() {
    let app = TestApp::start(&["--enable", "bias"]).await;
    let page = app.get("/").await;
    assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'self'"));
    assert_eq!(app.get("/web/main.js").await.headers["content-type"], "text/javascript; charset=utf-8");
    app.get("/web/..%2FCargo.toml").await.problem(404);
}

#[tokio::test]
async fn the_health_command_follows_the_server() {
    let app = TestApp::start(&["--enable", "bias", "--api-key", "secret"]).await;
    let mut check = support::binary();
    check.args(["health", "--ready", "--listen", &app.address]);
    assert!(check.output().unwrap().status.success());
    drop(app);
    assert_eq!(check.output().unwrap().status.code(), Some(1));
}
