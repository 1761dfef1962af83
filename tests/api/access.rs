//! Keys, scopes, rates, and other sites' pages.

use reqwest::Method;
use serde_json::json;

use crate::{Reply, TestApp, support, until};

async fn call(app: &TestApp, method: Method, path: &str, key: &str) -> Reply {
    let body = if method == Method::PUT { json!({"a": 1}) } else { json!({"texts": ["hello"]}) };
    let request = app.request(method.clone(), path).bearer_auth(key);
    Reply::of(if method == Method::GET { request } else { request.json(&body) }).await
}

async fn refusal_to_start(flags: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let flags = [&["--enable", "bias"], flags].concat();
    TestApp::spawn(support::isolated_binary(home.path()), &flags).await.err().expect("the server started")
}

#[tokio::test]
async fn every_documented_route_but_the_open_ones_needs_a_key() {
    let app = TestApp::start(&["--enable", "bias", "--api-key", "secret"]).await;
    let document = app.get("/openapi.yaml").await.text;
    let paths: Vec<_> = document.lines().filter_map(|line| line.strip_prefix("  /")?.strip_suffix(':')).collect();
    assert!(paths.len() > 15, "{paths:?}");
    // The keys of a batch are in its calls, and have a test of their own.
    for path in paths.into_iter().filter(|path| !["health", "ready", "$discovery/rest", "batch"].contains(path)) {
        for method in [Method::GET, Method::POST, Method::PUT, Method::DELETE] {
            let reply = Reply::of(app.request(method.clone(), &format!("/{path}"))).await;
            assert_eq!(reply.status, 401, "{method} {path}");
            assert_eq!(reply.headers["www-authenticate"], r#"Bearer realm="evenkeel""#);
        }
    }
    for open in ["/health", "/ready", "/", "/docs", "/web/main.js", "/swagger-ui/swagger-ui.css"] {
        let response = app.request(Method::GET, open).send().await.unwrap();
        assert_eq!(response.status(), 200, "{open}");
    }
    call(&app, Method::GET, "/v1/logs", "secre").await.problem(401);
    call(&app, Method::GET, "/v1/logs", "secret").await.ok();
    app.get("/v1/logs?key=secret").await.problem(401);
}

#[tokio::test]
async fn a_key_opens_only_its_scopes() {
    let keys = ["--api-key", "s:score,r:read", "--api-key", "w:write", "--api-key", "rw:read+write,all"];
    let app = TestApp::start(&[&["--enable", "toxicity,bias"], &keys[..]].concat()).await;
    for (method, path, allowed) in [
        (Method::POST, "/v1/toxicity", &["s", "all"][..]),
        (Method::PUT, "/v1/catalogs/films", &["w", "rw", "all"]),
        (Method::GET, "/v1/catalogs/films", &["r", "rw", "all"]),
        (Method::GET, "/metrics", &["r", "rw", "all"]),
        (Method::GET, "/v1/models", &["s", "r", "w", "rw", "all"]),
    ] {
        for key in ["s", "r", "w", "rw", "all"] {
            let reply = call(&app, method.clone(), path, key).await;
            if allowed.contains(&key) {
                assert!(reply.status < 300, "{method} {path} with {key}: {}", reply.text);
            } else {
                assert!(reply.problem(403).contains("scope"));
            }
        }
    }
}

#[tokio::test]
async fn a_key_over_its_rate_waits_and_others_go_on() {
    let app = TestApp::start(&["--enable", "bias", "--api-key", "slow:read:2/h,other"]).await;
    for _ in 0..2 {
        call(&app, Method::GET, "/v1/logs", "slow").await.ok();
    }
    let refused = call(&app, Method::GET, "/v1/logs", "slow").await;
    assert!(refused.problem(429).contains("rate limit"));
    assert!(refused.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 1000);
    call(&app, Method::GET, "/v1/logs", "other").await.ok();
}

#[tokio::test]
async fn neither_keys_nor_messages_reach_the_log_or_the_metrics() {
    let app = TestApp::start(&["--enable", "toxicity", "--api-key", "hush-right", "--log", "trace"]).await;
    let comment = json!({"comment": {"text": "hush-text"}, "requestedAttributes": {"TOXICITY": {}}});
    app.post("/v1alpha1/comments:analyze?key=hush-right", comment.clone()).await.ok();
    assert_eq!(app.post("/v1alpha1/comments:analyze?key=hush-wrong", comment).await.status, 401);
    let wrong_type = app.request(Method::POST, "/v1/toxicity").json(&json!({"texts": "hush-text"}));
    Reply::of(wrong_type.bearer_auth("hush-right")).await.problem(422);
    call(&app, Method::GET, "/hush-path", "hush-right").await.problem(404);

    until("the last request is logged", async || app.log().contains(r#""status":404"#)).await;
    assert!(!app.log().contains("hush"), "{}", app.log());
    assert!(!call(&app, Method::GET, "/metrics", "hush-right").await.text.contains("hush"));
}

#[tokio::test]
async fn without_keys_another_sites_page_can_neither_read_nor_write() {
    let app = TestApp::start(&["--enable", "bias", "--allow-host", "keel.test"]).await;
    let put = async |name: &str, value: &str| {
        Reply::of(app.request(Method::PUT, "/v1/catalogs/films").header(name, value).json(&json!({"a": 1}))).await
    };
    for origin in ["https://other.test", "http://127.0.0.1:1", "null"] {
        assert!(put("origin", origin).await.problem(403).contains("another origin"));
    }
    for host in ["other.test:8080", "localhost.other.test", "127.0.0.1.other.test"] {
        assert!(put("host", host).await.problem(403).contains("--allow-host"));
        Reply::of(app.request(Method::GET, "/v1/catalogs").header("host", host)).await.problem(403);
    }
    app.get("/v1/catalogs/films").await.problem(404);

    put("origin", &format!("http://{}", app.address)).await.ok();
    for host in ["localhost:8080", "[::1]:8080", "Keel.test"] {
        assert!(!put("host", host).await.headers.contains_key("access-control-allow-origin"));
        put("host", host).await.ok();
    }
}

#[tokio::test]
async fn beyond_loopback_the_server_starts_only_with_a_key_or_when_told() {
    assert!(refusal_to_start(&["--listen", "0.0.0.0:0"]).await.contains("--api-key"));
    TestApp::start(&["--enable", "bias", "--listen", "0.0.0.0:0", "--api-key", "secret"]).await;
    let open = TestApp::start(&["--enable", "bias", "--listen", "0.0.0.0:0", "--allow-unauthenticated"]).await;
    open.get("/v1/logs").await.ok();
}

#[tokio::test]
async fn a_wrong_key_setting_stops_the_start_without_showing_the_key() {
    for keys in ["", "hush:admin", "hush:read:fast", "hush,hush:read", "hush,"] {
        let refusal = refusal_to_start(&["--api-key", keys]).await;
        assert!(refusal.contains("--api-key number") && !refusal.contains("hush"), "{refusal}");
    }
}
