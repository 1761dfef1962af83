//! The forms of an upload, and the uploads that are refused.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use super::{assert_reference_report, fixture, report, turn};
use crate::{Reply, TestApp};

async fn with_films(flags: &[&str]) -> TestApp {
    let app = TestApp::start(&[&["--enable", "bias"], flags].concat()).await;
    app.put("/v1/catalogs/films", fixture("catalog.tsv")).await.ok();
    app
}

async fn put_form(app: &TestApp, files: Vec<Vec<u8>>) -> Reply {
    let form = files.into_iter().fold(Form::new(), |form, bytes| form.part("log", Part::bytes(bytes).file_name("log")));
    Reply::of(app.request(Method::PUT, "/v1/logs/chat?catalog=films").multipart(form)).await
}

#[tokio::test]
async fn a_gzipped_file_in_a_form_is_the_same_log() {
    let app = with_films(&[]).await;
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(fixture("log.jsonl").as_bytes()).unwrap();
    put_form(&app, vec![gzip.finish().unwrap()]).await.ok();
    assert!(put_form(&app, vec![turn(1, json!({})).into(); 2]).await.problem(422).contains("one file"));
    assert_reference_report(&app).await;
}

#[tokio::test]
async fn a_bias_crs_log_is_read_through_the_item_order() {
    let app = with_films(&[]).await;
    let log = ",conv_id,Prediction,target_item_index\n0,1,\"[1, 0]\",m1\n";
    assert!(app.put("/v1/logs/chat?catalog=films", log).await.problem(422).contains("/order"));
    assert_eq!(app.put("/v1/catalogs/films/order", r#"["m1", "m2"]"#).await.ok()["ordered_items"], 2);
    app.put("/v1/catalogs/films", fixture("catalog.tsv")).await.ok();
    app.put("/v1/logs/chat?catalog=films", log).await.ok();
    assert_eq!(report(&app, "").await["metrics"]["mrr"]["value"], 0.5);
}

#[tokio::test]
async fn a_refused_upload_says_why_and_changes_nothing() {
    let app = with_films(&["--max-upload-bytes", "20000"]).await;
    app.put("/v1/logs/chat?catalog=films", fixture("log.jsonl")).await.ok();
    let good = turn(1, json!({}));
    for (path, body, status, cause) in [
        ("/v1/logs/chat", turn(1, json!({"recommended": [1, 2]})), 422, "hardly matches its catalog"),
        ("/v1/logs/chat", format!("{good}{{\"conversation_id\": "), 400, "line 2"),
        ("/v1/logs/chat", String::new(), 422, "has no turns"),
        ("/v1/logs/chat?format=csv", good.clone(), 422, "no column named conversation_id"),
        ("/v1/logs/chat?catalog=books", good.clone(), 404, "PUT /v1/catalogs/books"),
        ("/v1/logs/other", good.clone(), 422, "?catalog="),
        ("/v1/logs/a,b?catalog=films", good.clone(), 422, "a name has"),
        ("/v1/catalogs/films", "item_id,count\nm1,lots\n".into(), 422, "line 2, column count"),
    ] {
        let problem = app.put(path, body).await.problem(status);
        assert!(problem.contains(cause), "{path}: {problem}");
    }
    let unannounced = reqwest::Body::wrap_stream(futures_util::stream::iter([std::io::Result::Ok(good.repeat(1000))]));
    assert!(app.put("/v1/logs/chat", unannounced).await.problem(413).contains("--max-upload-bytes"));
    assert_reference_report(&app).await;
    assert_eq!(app.get("/v1/logs").await.ok().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_turn_with_no_row_marked_as_its_target_is_a_miss_also_after_an_export() {
    let app = with_films(&[]).await;
    let log = "conversation_id,item_id,rank,is_target\na,m1,1,0\na,m2,2,1\nb,m1,1,0\nc,m1,1,\nd,,,\n";
    app.put("/v1/logs/chat?catalog=films", log).await.ok();
    let metrics = report(&app, "").await["metrics"].take();
    assert_eq!([&metrics["hit"]["value"], &metrics["mrr"]["value"]], [0.25, 0.125]);
    assert_eq!([&metrics["uiop"]["count"], &metrics["uiop"]["undefined"]], [1, 3]);
    for format in ["csv", "tsv", "jsonl"] {
        let exported = app.get(&format!("/v1/logs/chat/turns?format={format}")).await.text;
        app.put("/v1/logs/chat", exported).await.ok();
        assert_eq!(report(&app, "").await["metrics"], metrics, "{format}");
    }
}
