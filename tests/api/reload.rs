//! New policies and keys on SIGHUP.
#![cfg(unix)]

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{Reply, TestApp, until};

const FIRST: &str = "api_key = ['old', 'slow:score:1/h']\n[policies.chess]\nblock = ['checkers']";

async fn start(config: &str, flags: &[&str]) -> (TestApp, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, config).unwrap();
    let flags = [&["--enable", "toxicity", "--config", file.path().to_str().unwrap()], flags].concat();
    (TestApp::start(&flags).await, file)
}

/// Gives the log's line about it.
async fn reload(app: &TestApp, file: &NamedTempFile, config: &str) -> String {
    std::fs::write(file, config).unwrap();
    let lines = || app.log().lines().filter(|line| line.contains("reload")).map(str::to_owned).collect::<Vec<_>>();
    let before = lines().len();
    app.signal("HUP");
    until("the server reloads", async || lines().len() > before).await;
    lines().remove(before)
}

/// Whether the text is toxic under `chess`, or else the status.
async fn judged(app: &TestApp, key: &str, text: &str) -> Value {
    let body = json!({"texts": [text], "policy": "chess"});
    let reply = Reply::of(app.request(Method::POST, "/v1/toxicity").bearer_auth(key).json(&body)).await;
    if reply.status == 200 { reply.json()["results"][0]["toxic"].clone() } else { reply.status.into() }
}

#[tokio::test]
async fn policies_and_keys_change_together() {
    let (app, file) = start(FIRST, &[]).await;
    assert_eq!(judged(&app, "slow", "checkers").await, true);
    let second = "api_key = ['new', 'slow:score:1/h']\n[policies.chess]\nextends = 'games'\nblock = ['ludo']";
    assert!(reload(&app, &file, second).await.contains("reloaded"));
    assert_eq!([judged(&app, "new", "checkers").await, judged(&app, "new", "ludo").await], [false, true]);
    assert_eq!([judged(&app, "old", "ludo").await, judged(&app, "slow", "ludo").await], [401, 429]);

    let listed = Reply::of(app.request(Method::GET, "/v1/policies").bearer_auth("new")).await;
    let names =
        listed.ok()["policies"].as_array().unwrap().iter().map(|it| json!([it["name"], it["built_in"]])).collect();
    assert_eq!(Value::Array(names), json!([["chess", false], ["games", true], ["support", true]]));
    assert!(!listed.text.contains("ludo"));
}

#[tokio::test]
async fn a_bad_file_leaves_the_old_ones_running() {
    let (app, file) = start(FIRST, &[]).await;
    for (config, cause) in [
        ("api_key = ['s3cret'", "not valid TOML"),
        ("api_key = ['s3cret']\nthreshhold = 1", "is not a setting"),
        ("api_key = ['s3cret']\n[policies.chess]\nextends = 'chess'", "circle"),
        ("api_key = ['s3cret']\n[policies.chess]\nactions.insults = 'pass'", "actions.insults"),
        ("api_key = ['s3cret:all']\n[policies.chess]", "--api-key number 1"),
        ("", "no key is left"),
    ] {
        let line = reload(&app, &file, config).await;
        assert!(line.contains("failed") && line.contains(cause) && !line.contains("s3cret"), "{line}");
        assert_eq!(
            [judged(&app, "old", "checkers").await, judged(&app, "s3cret", "hi").await],
            [json!(true), json!(401)]
        );
    }
}

#[tokio::test]
async fn a_flag_still_beats_the_file() {
    let (app, file) = start(FIRST, &["--api-key", "flag"]).await;
    assert!(reload(&app, &file, "api_key = ['new']\n[policies.chess]").await.contains("reloaded"));
    assert_eq!([judged(&app, "flag", "checkers").await, judged(&app, "new", "hi").await], [json!(false), json!(401)]);
}
